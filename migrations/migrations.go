// Package migrations embeds the relay's schema. A released file never changes:
// a later change is a new, higher number.
package migrations

import "embed"

// Files holds the numbered migrations.
//
//go:embed *.sql
var Files embed.FS
