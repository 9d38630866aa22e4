package ingest

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/translate"
)

// signatureCounts keeps senders apart, so that one's events do not hide another's refusals.
type signatureCounts struct {
	mu       sync.Mutex
	accepted map[store.Sender]uint64
	refused  map[store.Sender]store.Refused
}

func (c *signatureCounts) accept(by store.ConnectionRef, u *translate.Upstream) {
	sender := store.Sender{Connection: by, Scope: model.OwnAccount}
	if u.Notice != nil {
		sender.Scope = model.AccountsV2
	} else if u.Account != "" {
		sender.Scope = model.ConnectedAccounts
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accepted[sender]++
	for _, cleared := range sender.Clears() {
		delete(c.refused, cleared)
	}
}

// accountPaths are where an event of each endpoint names its connected account.
var accountPaths = []struct {
	scope model.EndpointScope
	path  string
}{
	{model.ConnectedAccounts, "account"},
	{model.OwnAccount, "data.object.transfer_data.destination"},
	{model.OwnAccount, "data.object.on_behalf_of"},
	{model.OwnAccount, "data.object.destination"},
}

// claimedAccount gives the account that an unverified body names, and the endpoint that would send such an event.
func claimedAccount(body []byte) (string, model.EndpointScope) {
	for _, place := range accountPaths {
		if account := gjson.GetBytes(body, place.path).Str; account != "" {
			return account, place.scope
		}
	}
	return "", ""
}

func (c *signatureCounts) refuse(by store.ConnectionRef, body []byte) {
	sender, account := store.Sender{Connection: by}, ""
	if by != store.NoConnection {
		account, sender.Scope = claimedAccount(body)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused[sender] = store.Refused{Count: c.refused[sender].Count + 1, Account: fmt.Sprintf("%.255s", account)}
}

// Signatures counts the Stripe signatures that this replica has accepted of
// each sender, and those that it has refused since they were last cleared.
func (s *Service) Signatures() (accepted map[store.Sender]uint64, refused map[store.Sender]store.Refused) {
	s.signatures.mu.Lock()
	defer s.signatures.mu.Unlock()
	return maps.Clone(s.signatures.accepted), maps.Clone(s.signatures.refused)
}

// addressee gives the connection that a refused request was meant for. The two that
// stand for the settings share an address, so only the body's word tells them apart.
func (s *Service) addressee(name string, body []byte) store.ConnectionRef {
	switch {
	case name != "":
		all, _ := s.store.CachedConnections(time.Time{})
		for _, c := range all {
			if c.Name == name && !c.FromSettings() {
				return c.Ref
			}
		}
	case len(s.config.TestSecrets) > 0 && !gjson.GetBytes(body, "livemode").Bool():
		return store.SettingsConnection(tenants.Test).Ref
	case len(s.config.Secrets)+len(s.config.TestSecrets) > 0:
		return store.SettingsConnection(tenants.Live).Ref
	}
	return store.NoConnection
}
