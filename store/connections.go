package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// ConnectionRef is the number by which rows refer to a Stripe connection. Zero is none in particular.
type ConnectionRef int32

// The connections that stand for the relay's settings. Every other has a greater number.
const (
	liveSettings ConnectionRef = 1
	testSettings ConnectionRef = 2
)

// AlertEndpoints says that a check of a connection found why events may not arrive.
const AlertEndpoints AlertCause = "stripe_endpoints"

// NoConnection stands for an address that is no connection's.
const NoConnection ConnectionRef = 0

// NewConnection stands for a connection that is not stored yet.
const NewConnection ConnectionRef = 0

// Connection is one Stripe platform account or sandbox, in one mode.
type Connection struct {
	Ref  ConnectionRef
	Mode tenants.Mode
}

// SettingsConnection gives the connection that stands for the relay's settings in a mode.
func SettingsConnection(mode tenants.Mode) Connection {
	if mode == tenants.Live {
		return Connection{liveSettings, mode}
	}
	return Connection{testSettings, mode}
}

// FromSettings reports whether the connection's key and secrets are in the relay's settings.
func (c Connection) FromSettings() bool { return c.Ref == liveSettings || c.Ref == testSettings }

// StripeSetup is the encrypted part of a connection. Its JSON is a stored format.
type StripeSetup struct {
	APIKey   string   `json:"api_key,omitempty"`
	Platform string   `json:"platform,omitempty"` // the key's own account, if the key may read that
	Secrets  []string `json:"secrets,omitempty"`  // given by hand

	Managed    bool             `json:"managed,omitempty"` // the relay makes its endpoints, as these fields say
	URL        string           `json:"url,omitempty"`
	APIVersion string           `json:"api_version,omitempty"`
	Thin       bool             `json:"thin,omitempty"`
	Endpoints  []StripeEndpoint `json:"endpoints,omitempty"`
	Unoffered  []string         `json:"unoffered,omitempty"`  // types that webhooks ask for and Stripe refuses
	Missed     bool             `json:"missed,omitempty"`     // the unfinished change may have cost events
	Unfinished bool             `json:"unfinished,omitempty"` // a change has begun, which any replica may finish
}

// StripeEndpoint is an endpoint that the relay has made at Stripe, or is about to.
type StripeEndpoint struct {
	Scope      model.EndpointScope `json:"scope"`
	Request    string              `json:"request"` // the idempotency key that makes it
	ID         string              `json:"id,omitempty"`
	Secret     string              `json:"secret,omitempty"`
	APIVersion string              `json:"api_version,omitempty"`
	Retired    bool                `json:"retired,omitempty"` // to be deleted once its successor works
}

// SigningSecrets lists every secret that vouches for the connection's events.
func (s *StripeSetup) SigningSecrets() []string {
	var secrets []string
	for _, e := range s.Endpoints {
		if e.Secret != "" {
			secrets = append(secrets, e.Secret)
		}
	}
	return append(secrets, s.Secrets...)
}

// StoredConnection is all that is kept of a connection, apart from its use of Stripe's API.
type StoredConnection struct {
	Connection
	Name       string
	Mark       string
	HasKey     bool
	CreatedAt  time.Time
	CheckedAt  *time.Time
	CheckedFor []string
	CheckIsDue bool
	Problems   []string
	Notes      []string

	Setup      StripeSetup
	Secrets    []string // Setup's SigningSecrets
	Unreadable error    // why Setup is empty, if it should not be
}

const connectionColumns = `ref, mode, name, mark::text, has_key, created_at, checked_at, checked_for,
	check_at <= relay_now(), problems, notes, private`

// connectionOwner is what a connection's encrypted part is bound to.
func connectionOwner(mark string) string { return "connection " + mark }

func (q Queries) scanConnection(row pgx.CollectableRow) (c StoredConnection, err error) {
	var private []byte
	err = row.Scan(&c.Ref, &c.Mode, &c.Name, &c.Mark, &c.HasKey, &c.CreatedAt, &c.CheckedAt, &c.CheckedFor,
		&c.CheckIsDue, &c.Problems, &c.Notes, &private)
	if err != nil || len(private) == 0 {
		return c, err
	}
	private, c.Unreadable = q.ring.Open(private, connectionOwner(c.Mark))
	if c.Unreadable == nil && json.Unmarshal(private, &c.Setup) != nil {
		c.Unreadable = errors.New("damaged")
	}
	c.Secrets = c.Setup.SigningSecrets()
	return c, nil
}

// ReadConnections lists every connection, oldest first.
func (q Queries) ReadConnections(ctx context.Context) ([]StoredConnection, error) {
	return many(ctx, q.db, "read the Stripe connections", q.scanConnection,
		`SELECT `+connectionColumns+` FROM stripe_connections ORDER BY ref`)
}

const (
	// ConnectionsTrustedFor is how long a replica may act on connections that it has read, counted from before it
	// asked. So a change that waits this long after its commit is obeyed by every replica, even by one that is cut
	// off, and Stripe's requests need not ask the database.
	ConnectionsTrustedFor = 1500 * time.Millisecond
	// rereadGap bounds the reads that strangers' requests can cause.
	rereadGap = 20 * time.Millisecond
)

// connectionCache is a replica's copy of the connections.
type connectionCache struct {
	latest  atomic.Pointer[connectionsRead]
	reading chan struct{} // held by the one that reads
}

type connectionsRead struct {
	asked time.Time
	all   []StoredConnection
}

// Connections gives the connections as they were at some time since notBefore, and asks the database only if the
// replica's copy is older. The result is shared: do not change it.
func (s *Store) Connections(ctx context.Context, notBefore time.Time) ([]StoredConnection, error) {
	cache := &s.connections
	if all, ok := s.CachedConnections(notBefore); ok {
		return all, nil
	}
	select {
	case cache.reading <- struct{}{}:
		defer func() { <-cache.reading }()
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the Stripe connections: %w", ctx.Err())
	}
	if latest := cache.latest.Load(); latest != nil {
		if !latest.asked.Before(notBefore) {
			return latest.all, nil
		}
		time.Sleep(rereadGap - time.Since(latest.asked))
	}
	asked := time.Now()
	all, err := Queries{db: s.hot, ring: s.ring}.ReadConnections(ctx)
	if err == nil {
		cache.latest.Store(&connectionsRead{asked, all})
	}
	return all, err
}

// CachedConnections is Connections where that need not ask the database.
func (s *Store) CachedConnections(notBefore time.Time) (_ []StoredConnection, ok bool) {
	if latest := s.connections.latest.Load(); latest != nil && !latest.asked.Before(notBefore) {
		return latest.all, true
	}
	return nil, false
}

// HasStripeKey reports whether any connection of a mode had an API key when this replica last looked.
func (s *Store) HasStripeKey(mode tenants.Mode) bool {
	all, _ := s.CachedConnections(time.Time{})
	return slices.ContainsFunc(all, func(c StoredConnection) bool { return c.Mode == mode && c.HasKey })
}

// NoteSettingsKeys records in which modes a starting replica's settings have an API key. What a key that has gone
// was reading passes to the other connections.
func (s *Store) NoteSettingsKeys(ctx context.Context, keys map[tenants.Mode]string) error {
	ctx, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	all, err := s.Connections(ctx, time.Now())
	for _, c := range all {
		has := keys[c.Mode] != ""
		if err == nil && c.FromSettings() && c.HasKey != has {
			err = perform(ctx, s.db, "note the API key in the settings", `
				WITH changed AS (UPDATE stripe_connections SET has_key = $2 WHERE ref = $1)
				UPDATE stripe_accounts SET connection = NULL WHERE connection = $1`, c.Ref, has)
		}
	}
	return err
}
