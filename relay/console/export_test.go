package console

import (
	"maps"
	"slices"
)

// Route is a page as tests may know it.
type Route struct {
	Path                 string
	Public, ForOperators bool
	Actions              []string
}

// Routes lists every page, so that a new one is tested without being named.
func Routes() (all []Route) {
	for _, r := range routes {
		all = append(all, Route{r.path, r.audience == anyone, r.audience == operators, slices.Sorted(maps.Keys(r.actions))})
	}
	return all
}
