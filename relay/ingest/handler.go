package ingest

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"go.uber.org/zap"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

// badSignature is any reason not to believe that Stripe sent a request.
type badSignature struct{ error }

func (b *badSignature) Unwrap() error { return b.error }

// Handle serves Stripe's webhook. It answers 200 only once the event is committed.
// The route's parameter "connection" names the Stripe connection; with none, that is the relay's settings.
func (s *Service) Handle(c echo.Context) error {
	began := time.Now()
	var outcome string
	err := s.withBody(c.Response(), c.Request(), func(body []byte) (err error) {
		outcome, err = s.receive(c.Param("connection"), body, c.Request().Header.Get("Stripe-Signature"))
		// A scanner's request says nothing of the secret.
		if _, refused := errors.AsType[*badSignature](err); refused && !errors.Is(err, errNotSigned) {
			s.signatures.refuse(s.addressee(c.Param("connection"), body), body)
		}
		return err
	})
	status, contentType, body := http.StatusOK, echo.MIMEApplicationJSON, []byte(`{"status":"`+outcome+`"}`)
	if err != nil {
		status, outcome, body = s.refuse(err)
		contentType = "application/problem+json"
		if length := c.Request().ContentLength; length < 0 || length > smallBody {
			defer outlastBody(c.Response(), c.Request(), len(body))()
		}
	}
	s.metrics.Ingested.WithLabelValues(outcome).Inc()
	s.metrics.IngestSeconds.Observe(time.Since(began).Seconds())
	return c.Blob(status, contentType, body)
}

func (s *Service) receive(connection string, body []byte, signature string) (outcome string, err error) {
	signer, err := s.verify(connection, body, signature)
	if err != nil {
		return "", err
	}
	it, err := s.parse(body, "")
	if err != nil {
		return "", err
	}
	u := it.upstream
	if signer.Mode == tenants.Test && u.Mode == tenants.Live {
		return "", &badSignature{errTestSecret}
	}
	s.signatures.accept(signer.Ref, u)
	s.noteSource(it, signer)

	receipt, err := s.submit(it)
	if line := s.log.Check(zap.DebugLevel, "event received"); line != nil {
		line.Write(zap.String("stripe_event", u.ID), zap.String("type", u.Type), zap.String("account", u.Account),
			zap.String("status", string(receipt.Status)), zap.Bool("duplicate", receipt.Duplicate), zap.Error(err))
	}
	return receipt.outcome(), err
}

// noteSource records which connection an event came through, and what that shows.
func (s *Service) noteSource(it *item, signer store.Connection) {
	u := it.upstream
	if signer.FromSettings() {
		signer = store.SettingsConnection(u.Mode) // whose secrets may be any platform's, so they place no account
	} else {
		it.connection = signer.Ref
	}
	if signer.Mode != u.Mode {
		return
	}
	if u.Notice != nil {
		s.store.Hear(store.Heard{Connection: signer, Thin: true})
	}
	if account := u.StatedAccount(); it.connection != 0 && account != "" && u.Notice == nil {
		s.store.Hear(store.Heard{Connection: signer, Account: account})
	}
}

// refuse gives the answer to a request that failed, as RFC 9457 problem details.
func (s *Service) refuse(err error) (status int, outcome string, body []byte) {
	_, malformed := errors.AsType[*Malformed](err)
	_, unsigned := errors.AsType[*badSignature](err)
	switch {
	case malformed:
		status, outcome = http.StatusBadRequest, "malformed"
	case unsigned:
		status, outcome = http.StatusBadRequest, "bad_signature"
	case errors.Is(err, errTooLarge):
		status, outcome = http.StatusRequestEntityTooLarge, "too_large"
	default:
		// The cause is logged where the commit failed, and is not for strangers.
		status, outcome, err = http.StatusServiceUnavailable, "unavailable", ErrBusy
	}
	if status != http.StatusServiceUnavailable {
		s.refusals.Note(err)
	}
	body, _ = json.Marshal(struct { //nolint:errchkjson // strings and a number always encode
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{http.StatusText(status), status, err.Error()})
	return status, outcome, body
}
