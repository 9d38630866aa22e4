// Package config reads and checks the relay's settings.
package config

import (
	"net/url"
	"time"

	"github.com/payezz/connect-relay/tenants"
)

// Config is the relay's settings, checked. docs/settings.md describes each.
type Config struct {
	DatabaseURL   string // a PostgreSQL URL, or the word "embedded"
	DataDir       string
	Listen        string
	MetricsListen string
	PublicURL     string // with no trailing slash

	StripeWebhookSecrets     []string
	StripeTestWebhookSecrets []string // vouch for test events only
	StripeAPIKeys            map[tenants.Mode]string
	StripeAPIURL             string // empty is Stripe's

	OperatorKeys   []string
	EncryptionKeys [][]byte // the first encrypts

	SMTPURL       *url.URL // nil writes alerts to the log
	AlertTo       []string
	AlertFrom     string
	AlertInterval time.Duration
	AlertModes    []tenants.Mode

	RetryLadder     tenants.Ladder
	DeliveryTimeout time.Duration
	ReferenceKeys   [2]string // the metadata keys of a reference's kind and id
	Retention       time.Duration

	Hold bool // accept events but send nothing
}
