package relay

import "github.com/payezz/connect-relay/relay/reconcile"

// addReconcile reads Stripe's API in each mode that has a key.
func (p *parts) addReconcile() error {
	for mode, key := range p.config.StripeAPIKeys {
		p.run(reconcile.New(reconcile.Config{
			Store: p.store, Ingest: p.ingest, Log: p.log,
			Mode: mode, APIKey: key, APIURL: p.config.StripeAPIURL,
			ReadsPerSecond: p.config.StripeReadsPerSecond, MonthlyReads: p.config.StripeMonthlyReads, Retention: p.config.Retention,
		}).Run)
	}
	return nil
}
