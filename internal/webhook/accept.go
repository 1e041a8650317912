package webhook

import (
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
)

// take commits a delivery, unless it is a repeat or there is no room.
func (s *Server) take(d delivery, settings Settings) (got receipt, refusal *httpd.Refusal) {
	got = receipt{Route: d.route.Name, Event: d.event.name, DeliveryID: d.id}
	if got.DeliveryID == "" {
		got.DeliveryID = rand.Text()
	}
	unwanted := d.route.ignores(d.event)
	record := func(tx *store.Tx) { d.remember(tx, sighting{Ignored: d.event.name}) }
	if unwanted == "" {
		if record, refusal = s.prepare(d); refusal != nil {
			return got, refusal
		}
	}
	// judge reports whether there is something to record.
	judge := func(tx *store.Tx) bool {
		before, repeat := d.seen(tx)
		got.Status, got.Reason, refusal = accepted, "", nil
		switch {
		case repeat && unwanted == "" && d.mayBeNew(tx): // a 200 would tell its sender that it had been dealt with
			refusal = httpd.Refuse(http.StatusConflict,
				"this body came before, and only the body is signed, so it counts as a replay; put an id or a time in it, or sign with X-Webhook-Signature-V2")
			return false
		case repeat:
			got.Status, got.Reason = duplicate, "this delivery id, or these signed bytes, came before"
			return false
		case unwanted != "":
			got.Status, got.Reason = ignored, unwanted
			return !before && len(d.marks) > 0
		}
		refusal = s.room(tx, d.route, settings)
		return refusal == nil
	}
	// The first look spares a flood of repeats the disk. Only the second one counts.
	var isNew bool
	err := s.DB.View(func(tx *store.Tx) { isNew = judge(tx) })
	if err == nil && isNew {
		err = s.DB.Update(func(tx *store.Tx) {
			if judge(tx) {
				record(tx)
			}
		})
	}
	if err != nil {
		return got, s.fault(d.route.Name, err)
	}
	return got, refusal
}

// prepare does a delivery's slow work, and gives the change that accepts it.
func (s *Server) prepare(d delivery) (func(*store.Tx), *httpd.Refusal) {
	r := d.route
	var to []platforms.Chat
	if r.Delivers() {
		target, refusal := r.target(d.event)
		if refusal != nil {
			return nil, refusal
		}
		var err error
		if to, err = s.Queue.Locate(target); err != nil {
			return nil, s.fault(r.Name, err)
		}
	}
	count := func(tx *store.Tx, waiting int) {
		l := loadOf(tx, r.Name)
		l.Taken, l.Waiting = l.Taken+1, l.Waiting+waiting
		loads.Put(tx, r.Name, l)
		d.remember(tx, sighting{})
	}
	if !r.DeliverOnly {
		t := r.task(d.event)
		t.To = to
		return func(tx *store.Tx) {
			count(tx, 1)
			s.Queue.Submit(tx, t)
		}, nil
	}
	text := message(r, d.event)
	if strings.TrimSpace(text.String()) == "" {
		return nil, httpd.Refuse(http.StatusBadRequest, "the message would be empty; fill in the fields that the route's prompt names")
	}
	return func(tx *store.Tx) {
		count(tx, 0)
		for _, chat := range to {
			s.Post(tx, task.Webhook, r.Name, chat, text)
		}
	}, nil
}
