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
	if current, err := s.schemaIsCurrent(ctx); current || err != nil {
		return nil, err
	}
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

// StartTimeout bounds each check of a replica's start, so that one whose connection
// goes silent exits and is started again. A migration itself may take any time.
const StartTimeout = 10 * time.Second

func (s *Store) schemaIsCurrent(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	facts, err := s.ServerFacts(ctx)
	if err != nil || !facts.Migrated {
		return false, err
	}
	stored, wanted, err := s.SchemaVersions(ctx)
	return err == nil && stored >= wanted, err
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
