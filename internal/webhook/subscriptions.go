package webhook

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/store"
)

// Subscriptions are the routes that the command line makes.
var (
	subscriptions = store.NewTable[Route]("webhook.subscriptions")
	imported      = store.NewTable[bool]("webhook.imported")
)

// Find gives the route of a name.
func (s Settings) Find(db *store.DB, name string) (r Route, found bool, err error) {
	if r, found = s.Routes[name]; !found {
		err = db.View(func(tx *store.Tx) { r, found = subscriptions.Get(tx, name) })
	}
	return r, found, err
}

// Subscriptions gives them by name.
func Subscriptions(tx *store.Tx) map[string]Route { return maps.Collect(subscriptions.Scan(tx, "")) }

// Withdraw makes each subscription of a backup's database what it has become since: removed, or
// changed, as by a new secret. It names those.
func Withdraw(tx *store.Tx, since map[string]Route) (names []string) {
	for _, name := range subscriptions.Keys(tx, "") {
		then, _ := subscriptions.Get(tx, name)
		switch now, stands := since[name]; {
		case !stands:
			subscriptions.Delete(tx, name)
		case !reflect.DeepEqual(now, then):
			subscriptions.Put(tx, name, now)
		default:
			continue
		}
		names = append(names, name)
	}
	return names
}

// All gives the routes in force, by name.
func (s Settings) All(tx *store.Tx) []Route {
	all := Subscriptions(tx)
	maps.Copy(all, s.Routes)
	return slices.SortedFunc(maps.Values(all), func(a, b Route) int { return strings.Compare(a.Name, b.Name) })
}

// Subscribe adds or replaces a subscription. Without a secret it keeps the old one, or gets a new one.
// then joins the commit.
func (s Settings) Subscribe(db *store.DB, wanted Route, then func(*store.Tx)) (r Route, err error) {
	if _, taken := s.Routes[wanted.Name]; taken {
		return r, fmt.Errorf("config.yaml has a route named %s; edit it there, or choose another name", wanted.Name)
	}
	var problem error
	err = db.Update(func(tx *store.Tx) {
		old, _ := subscriptions.Get(tx, wanted.Name)
		r = wanted
		r.Secret = cmp.Or(r.Secret, old.Secret, rand.Text())
		if problem = r.Check(s.Host); problem == nil {
			subscriptions.Put(tx, r.Name, r)
			then(tx)
		}
	})
	if problem != nil {
		return r, fmt.Errorf("the route was not saved: %w", problem)
	}
	return r, err
}

// Unsubscribe removes a subscription and its outcomes. Events that it has accepted are still answered.
// then joins the commit.
func (s Settings) Unsubscribe(db *store.DB, name string, then func(*store.Tx)) error {
	var found bool
	err := db.Update(func(tx *store.Tx) {
		if _, found = subscriptions.Get(tx, name); found {
			subscriptions.Delete(tx, name)
			then(tx)
			for _, key := range outcomes.Keys(tx, store.ListPrefix(name)) {
				outcomes.Delete(tx, key)
			}
		}
	})
	if err != nil || found {
		return err
	}
	if _, inSettings := s.Routes[name]; inSettings {
		return fmt.Errorf("the route %s is in config.yaml; remove it there", name)
	}
	return UnknownRoute(name)
}

// UnknownRoute is the error for a name that no route has.
func UnknownRoute(name string) error {
	return fmt.Errorf("no route is named %q; see `hermes webhook list`", name)
}
