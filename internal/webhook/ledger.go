package webhook

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"time"

	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	rateWindow = time.Minute
	// idWindow is how long a delivery id is remembered, and a signature that expires sooner.
	idWindow = time.Hour
)

// A sighting is a delivery that has been seen.
type sighting struct {
	// Ignored is its event's name, if the route did not want it.
	Ignored string `json:"ignored,omitempty"`
}

// A load is what a route has taken on.
type load struct {
	Since   time.Time `json:"since"`
	Taken   int       `json:"taken"` // in the rateWindow from Since
	Waiting int       `json:"waiting"`
}

var (
	sightings = store.NewExpiring[sighting]("webhook.seen")
	loads     = store.NewTable[load]("webhook.load")
)

// A delivery is an authenticated request.
type delivery struct {
	route Route
	event event
	id    string
	// marks are the keys by which it is known again, and for how long.
	marks map[string]time.Duration
	// retry, if set, is the mark that tells a sender's retry from another event with the same body.
	retry string
}

func newDelivery(r Route, e event, p proof) delivery {
	h := e.header
	d := delivery{route: r, event: e, marks: map[string]time.Duration{}}
	d.id = cmp.Or(h.Get("X-GitHub-Delivery"), h.Get("Webhook-Id"), h.Get("Svix-Id"), h.Get("Idempotency-Key"), h.Get("X-Request-Id"))
	mark := func(kind, value string, keep time.Duration) (key string) {
		if value != "" {
			sum := sha256.Sum256([]byte(r.Name + "\x00" + kind + value))
			key = base64.RawStdEncoding.EncodeToString(sum[:16])
			d.marks[key] = keep
		}
		return key
	}
	if id := mark("i", d.id, idWindow); p.bodyOnly && id != "" {
		d.retry = id
	} else if p.bodyOnly {
		d.retry = mark("r", p.signed, min(idWindow, r.replayWindow()))
	}
	if p.expires {
		mark("s", p.signed, idWindow)
	} else {
		mark("s", p.signed, r.replayWindow())
	}
	return d
}

// seen reports whether the delivery came before, and whether it must not be taken now. One that
// was ignored may come again, since the route may have changed, but not under another event's
// name: no scheme signs that header.
func (d delivery) seen(tx *store.Tx) (before, duplicate bool) {
	for key := range d.marks {
		if s, found := sightings.Get(tx, key); found {
			before, duplicate = true, duplicate || s.Ignored == "" || s.Ignored != d.event.name
		}
	}
	return before, duplicate
}

// mayBeNew reports a duplicate that is no retry: a replay, or a new event that cannot be told from one.
func (d delivery) mayBeNew(tx *store.Tx) bool {
	_, retried := sightings.Get(tx, d.retry)
	return d.retry != "" && !retried
}

func (d delivery) remember(tx *store.Tx, s sighting) {
	for key, keep := range d.marks {
		sightings.Put(tx, key, s, keep)
	}
}

func loadOf(tx *store.Tx, route string) load {
	l, _ := loads.Get(tx, route)
	if now := time.Now(); now.Sub(l.Since).Abs() >= rateWindow {
		l.Since, l.Taken = now, 0
	}
	return l
}

// room refuses a delivery that would take its route past a limit.
func (s *Server) room(tx *store.Tx, r Route, limits Settings) *httpd.Refusal {
	l := loadOf(tx, r.Name)
	if l.Taken >= limits.RateLimit {
		return httpd.Refuse(http.StatusTooManyRequests, "the route takes %d events a minute; send it later, or raise webhook.rate_limit", limits.RateLimit)
	}
	if r.DeliverOnly {
		l.Waiting = s.Unsent(tx)
	}
	if l.Waiting >= limits.MaxBacklog {
		return httpd.Refuse(http.StatusServiceUnavailable, "%d events are waiting; send it later, or raise webhook.max_backlog", l.Waiting)
	}
	return nil
}
