package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/payezz/connect-relay/migrations"
)

// Migrate brings the schema up to date and names the migrations that it applied.
// Replicas may call it together. Each migration is one transaction, and the lock
// of a replica that dies midway runs out after a few seconds.
func (s *Store) Migrate(ctx context.Context) ([]string, error) {
	migrator, err := s.migrator()
	if err != nil {
		return nil, err
	}
	defer func() { _ = migrator.Close() }() // closes only its handle on the pool

	results, err := migrator.Up(ctx)
	applied := make([]string, len(results))
	for i, result := range results {
		applied[i] = result.Source.Path
	}
	return applied, while("migrate", err)
}

func (s *Store) migrator() (*goose.Provider, error) {
	// A table, because a session's lock would be lost in PgBouncer.
	locker, err := lock.NewPostgresTableLocker(
		lock.WithTableLeaseDuration(6*time.Second),
		lock.WithTableHeartbeatInterval(time.Second),
		lock.WithTableLockTimeout(200*time.Millisecond, 3000),
	)
	if err != nil {
		return nil, while("prepare the migration lock", err)
	}
	migrator, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(s.pool), migrations.Files, goose.WithLocker(locker))
	return migrator, while("read the migrations", err)
}
