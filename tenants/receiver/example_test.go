package receiver_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/tenants/receiver"
)

// A complete receiver, which activates each paid service once.
func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	inbox, err := receiver.Open(ctx, pool, receiver.Config{Secrets: []string{os.Getenv("WEBHOOK_SECRET")}})
	if err != nil {
		log.Fatal(err)
	}
	go inbox.Run(ctx, func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		if e.Type != event.PaymentIntentSucceeded {
			return nil
		}
		paid, err := receiver.Data[event.PaymentSucceeded](e)
		if err == nil && paid.Reference != nil {
			_, err = tx.Exec(ctx, `UPDATE services SET active = true WHERE id = $1`, paid.Reference.ID)
		}
		return err
	})
	server := http.Server{Addr: ":" + os.Getenv("PORT"), Handler: inbox, ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
