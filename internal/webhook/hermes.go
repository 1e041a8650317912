package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hermesgw/hermes/internal/store"
)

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
