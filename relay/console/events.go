package console

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/payezz/connect-relay/relay/manage"
	"github.com/payezz/connect-relay/store"
)

var storyActions = merged(deliveryActions, upstreamActions)

func merged(sets ...actions) actions {
	all := actions{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

type storyPage struct {
	manage.Story
	Events  []store.EventRow // the related ones
	Tenants []manage.Tenant  // to choose an owner from
}

func showStory(v *visit) (content, error) {
	story, err := v.manage.Story(v.ctx, v.Caller, v.id())
	if err != nil {
		return content{}, err
	}
	page := storyPage{Story: story, Events: story.Related}
	if story.Event == nil {
		v.shown = story.Upstream.Mode
		page.Tenants, err = v.someTenants()
		return content{story.Upstream.Type, "upstream", page}, err
	}
	v.shown = story.Event.Mode
	for _, d := range story.Deliveries {
		v.Live = v.Live || !d.Paused && v.underWay(d.Delivery)
	}
	return content{string(story.Event.Type), "deliveries", page}, nil
}

func showSearch(v *visit) (content, error) {
	hits, err := v.manage.Search(v.ctx, v.Caller, v.Query("q"))
	if err != nil {
		return content{}, err
	}
	var found []string
	for _, e := range hits.Events {
		found = append(found, "/events/"+e.ID)
	}
	for _, u := range hits.Upstream {
		found = append(found, "/events/"+url.PathEscape(u.ID))
	}
	for _, t := range hits.Tenants {
		found = append(found, "/tenants/"+t.ID)
	}
	if hits.Webhook != nil {
		found = append(found, "/webhooks/"+hits.Webhook.ID)
	}
	if len(found) == 1 {
		return content{}, redirect(home + found[0])
	}
	return content{"Search", "search", struct {
		manage.Hits
		Found, Limit int
	}{hits, len(found), manage.MaxHits}}, nil
}

func showLedger(v *visit) (content, error) {
	if v.Operator() && v.Query("tenant") == "" {
		return content{}, redirect(v.To("/tenants"))
	}
	entries, err := v.manage.LatestEntries(v.ctx, v.scoped(), v.paging(pageSize))
	return content{"Ledger", "ledger", entries}, err
}

// family is the event types whose names begin alike.
type family struct {
	Name  string
	Types []manage.EventType
}

func (v *visit) catalog() ([]family, error) {
	types, err := v.manage.EventTypes(v.ctx, v.Caller, manage.Paging{Limit: manage.MaxLimit})
	var families []family
	for _, t := range types.Data {
		name, _, _ := strings.Cut(string(t.Name), ".")
		i := slices.IndexFunc(families, func(f family) bool { return f.Name == name })
		if i < 0 {
			i, families = len(families), append(families, family{Name: name})
		}
		families[i].Types = append(families[i].Types, t)
	}
	return families, err
}

func showCatalog(v *visit) (content, error) {
	families, err := v.catalog()
	return content{"Event catalog", "catalog", families}, err
}
