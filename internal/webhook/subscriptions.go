package webhook

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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

// Import takes over the subscriptions in Hermes Agent's file, each name once, so that one
// that is removed here does not come back.
func Import(db *store.DB, path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var file map[string]json.RawMessage
	if err != nil || json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &file) != nil {
		return fmt.Errorf("%s cannot be read as JSON, so its routes are not imported; mend or remove it", path)
	}
	return db.Update(func(tx *store.Tx) {
		for name, entry := range file {
			if _, done := imported.Get(tx, name); done || name == "" || len(name) > maxName {
				continue
			}
			imported.Put(tx, name, true)
			if _, taken := subscriptions.Get(tx, name); !taken {
				subscriptions.Put(tx, name, importRoute(name, entry))
			}
		}
	})
}

func importRoute(name string, entry json.RawMessage) Route {
	var theirs struct {
		Route
		Filters json.RawMessage            `json:"filters"` // in place of the Route's, so that they are checked
		Extra   map[string]json.RawMessage `json:"deliver_extra"`
		Enabled *bool
		Script  string
		CronJob string `json:"cron_job"`
		Profile string
	}
	err := json.Unmarshal(entry, &theirs)
	extra := func(key string) string {
		value, _ := parseJSON(theirs.Extra[key]) // a missing one is nil
		text, _ := scalarText(value)
		return text
	}
	r := theirs.Route
	r.Name, r.ChatID, r.ThreadID = name, extra("chat_id"), cmp.Or(extra("message_thread_id"), extra("thread_id"))
	switch {
	case err != nil:
		err = errors.New("its entry in Hermes Agent's file is malformed")
	case theirs.Enabled != nil && !*theirs.Enabled:
		err = errors.New("it was disabled in Hermes Agent")
	case theirs.Script != "" || theirs.CronJob != "" || cmp.Or(theirs.Profile, "default") != "default":
		err = errors.New("script, cron_job and profile are not supported")
	default:
		r.Filters, err = ParseFilters(theirs.Filters)
	}
	if err != nil {
		r.Problem = err.Error() + "; subscribe again to replace it"
	}
	return r
}
