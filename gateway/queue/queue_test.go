package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/store/storetest"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLanesKeepOrderLimitAndNothingIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inStep sync.Map
		var now, peak, steps atomic.Int32
		lanes := NewLanes(3, func(_ context.Context, lane string) time.Duration {
			if _, twice := inStep.LoadOrStore(lane, true); twice {
				t.Errorf("lane %s took two steps at once", lane)
			}
			defer inStep.Delete(lane)
			if n := now.Add(1); n > 3 {
				peak.Store(n)
			}
			defer now.Add(-1)
			steps.Add(1)
			time.Sleep(time.Second)
			return Idle
		})
		for range 3 { // the three that are working need one more step; the others are already due
			for i := range 9 {
				lanes.Wake(fmt.Sprint(i))
			}
			synctest.Wait()
		}
		time.Sleep(4*time.Second + time.Millisecond)
		if peak.Load() > 0 || steps.Load() != 12 || lanes.Working() > 0 || lanes.Active("0") {
			t.Errorf("peak %d, %d steps, %d working", peak.Load(), steps.Load(), lanes.Working())
		}
	})
}

func TestKeysAreRememberedForEightDaysAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := storetest.New(t)
		first := func(key string) (isNew bool) {
			db.Do(func(tx *store.Tx) { isNew = FirstSight(tx, "chat", key) })
			return isNew
		}
		first("early")
		time.Sleep(seenPeriod - time.Minute)
		first("key")
		for hour := range 9*24 + 1 {
			first(fmt.Sprint(hour))
			if hour <= 8*24 && first("key") {
				t.Fatalf("forgotten after %d hours", hour)
			}
			time.Sleep(time.Hour)
		}
		if !first("key") {
			t.Error("still remembered after nine days")
		}
	})
}

// A post records each request with the time since the test began, and fails as it is told.
type post struct {
	platforms.Adapter
	limits platforms.Limits
	began  time.Time

	mu         sync.Mutex
	errs       []error
	requests   []string
	keys       []string
	doubtSince time.Time // of the latest request
}

func (*post) Name() string               { return "post" }
func (p *post) Limits() platforms.Limits { return p.limits }

func (p *post) request(chat platforms.Chat, what string) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, fmt.Sprintf("%v %s %s", time.Since(p.began), chat.ID, what))
	if len(p.errs) > 0 {
		err, p.errs = p.errs[0], p.errs[1:]
	}
	return err
}

func (p *post) Send(_ context.Context, to platforms.Chat, out platforms.Outgoing) (platforms.Receipt, error) {
	p.mu.Lock()
	p.keys = append(p.keys, fmt.Sprint(out.Key, !out.DoubtSince.IsZero()))
	p.doubtSince = out.DoubtSince
	p.mu.Unlock()
	return platforms.Receipt{}, p.request(to, out.Text.String())
}

func (p *post) Edit(_ context.Context, in platforms.Chat, _ string, out platforms.Outgoing) error {
	return p.request(in, "edit "+out.Text.String())
}

func (p *post) Typing(_ context.Context, in platforms.Chat) error { return p.request(in, "typing") }

func (p *post) React(_ context.Context, in platforms.Chat, _ string, _ platforms.Reaction) error {
	return p.request(in, "reaction")
}

type office struct {
	*testing.T
	*post
	db     *storetest.DB
	outbox *Outbox
}

func inOffice(t *testing.T, limits platforms.Limits, errs []error, test func(*office)) {
	synctest.Test(t, func(t *testing.T) {
		o := &office{T: t, db: storetest.New(t), post: &post{limits: limits, errs: errs, began: time.Now()}}
		o.start()
		defer func() { o.outbox.Close(0) }()
		test(o)
	})
}

func (o *office) start() {
	var err error
	if o.outbox, err = NewOutbox(o.db.DB, o.TempDir(), slog.New(slog.DiscardHandler), nil, o.post); err == nil {
		err = o.outbox.Resume()
	}
	if err != nil {
		o.Fatal(err)
	}
}

func chat(id string) platforms.Chat { return platforms.Chat{Platform: "post", ID: id} }

func (o *office) say(to string, texts ...string) {
	for _, text := range texts {
		o.db.Do(func(tx *store.Tx) { o.outbox.Say(tx, chat(to), markup.Plain(text)) })
		synctest.Wait()
	}
}

func (o *office) after(d time.Duration) []string {
	time.Sleep(d)
	synctest.Wait()
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.requests)
}

func (o *office) expect(want ...string) {
	o.Helper()
	if got := o.after(time.Minute); !slices.Equal(got, want) {
		o.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAChatIsPacedAfterABurst(t *testing.T) {
	inOffice(t, platforms.Limits{ChatInterval: time.Second}, nil, func(o *office) {
		o.say("a", "1", "2", "3", "4", "5")
		o.say("b", "1")
		o.expect("0s a 1", "0s a 2", "0s a 3", "0s b 1", "1s a 4", "2s a 5")
	})
}

func TestAReactionLeavesARequestForTheAnswer(t *testing.T) {
	inOffice(t, platforms.Limits{ChatInterval: time.Second}, nil, func(o *office) {
		o.say("a", "1", "2")
		brief, cancel := context.WithTimeout(o.Context(), 450*time.Millisecond)
		defer cancel()
		if o.outbox.React(brief, chat("a"), "7", platforms.Working) || !o.outbox.React(o.Context(), chat("a"), "7", platforms.Done) {
			o.Error("only the reaction that can wait should be shown")
		}
		o.say("a", "3")
		o.expect("0s a 1", "0s a 2", "1.05s a reaction", "1.05s a 3")
	})
}

func TestAllChatsShareOnePace(t *testing.T) {
	inOffice(t, platforms.Limits{Interval: 100 * time.Millisecond}, nil, func(o *office) {
		o.say("a", "1")
		o.say("b", "1")
		o.outbox.Typing(o.Context(), chat("d"))
		o.say("c", "1")
		o.expect("0s a 1", "100ms b 1", "200ms c 1")
	})
}

func TestRetryAfterHoldsEveryRequestAcrossARestart(t *testing.T) {
	inOffice(t, platforms.Limits{}, []error{&platforms.RateLimitError{RetryAfter: 30 * time.Second}}, func(o *office) {
		if _, err := o.outbox.Show(o.Context(), chat("a"), "draft", platforms.Outgoing{Text: markup.Plain("par")}); !errors.Is(err, ErrBusy) {
			o.Errorf("a refused edit: %v", err)
		}
		o.outbox.Close(0)
		time.Sleep(time.Second)
		o.db.Reopen()
		o.start()
		o.outbox.Typing(o.Context(), chat("a"))
		o.outbox.Mention(o.Context(), chat("a"), "aside")
		o.db.Do(func(tx *store.Tx) {
			o.outbox.Post(tx, Letter{Chat: chat("a"), Replaces: "draft", Outgoing: platforms.Outgoing{Text: markup.Plain("whole")}})
		})
		o.say("b", "free")
		o.expect("0s a edit par", "1s b free", "30s a edit whole")
	})
}

func TestAFailedEditBecomesAMessageUnlessItIsACourtesy(t *testing.T) {
	inOffice(t, platforms.Limits{}, []error{platforms.ErrRejected, platforms.ErrRejected}, func(o *office) {
		o.db.Do(func(tx *store.Tx) {
			o.outbox.Post(tx, Letter{Chat: chat("a"), Replaces: "1", Courtesy: true, Outgoing: platforms.Outgoing{Text: markup.Plain("card")}})
			o.outbox.Post(tx, Letter{Chat: chat("a"), Replaces: "2", Outgoing: platforms.Outgoing{Text: markup.Plain("answer")}})
		})
		o.expect("0s a edit card", "0s a edit answer", "0s a answer")
	})
}

func TestAnIdempotentSendIsRepeatedWithItsKeyAndNoLabel(t *testing.T) {
	inOffice(t, platforms.Limits{Idempotent: true}, slices.Repeat([]error{platforms.ErrUnknownOutcome}, 3), func(o *office) {
		o.say("a", "text")
		requests, key := o.after(time.Minute), strings.TrimSuffix(o.keys[0], "false")
		if !slices.Equal(o.keys, []string{key + "false", key + "true", key + "true", key + "true"}) || !strings.HasSuffix(requests[3], " a text") {
			o.Errorf("requests %q with keys %q", requests, o.keys)
		}
	})
}

func TestAnOutageIsOutlastedInOrder(t *testing.T) {
	inOffice(t, platforms.Limits{}, slices.Repeat([]error{errors.New("no route")}, 50), func(o *office) {
		o.say("a", "first", "second")
		if n := len(o.after(time.Minute)); n > 12 {
			o.Errorf("%d attempts in a minute", n)
		}
		requests := o.after(time.Hour)
		if len(requests) != 52 || !strings.HasSuffix(requests[50], " a first") || !strings.HasSuffix(requests[51], " a second") {
			o.Errorf("got %q", requests)
		}
	})
}

func TestASpellOfCutConnectionsEndsInANotice(t *testing.T) {
	inOffice(t, platforms.Limits{}, slices.Repeat([]error{platforms.ErrUnknownOutcome}, 8), func(o *office) {
		o.say("a", "first", "second")
		if requests := o.after(time.Hour); len(requests) != 10 || !strings.HasSuffix(requests[8], doubtNotice) {
			o.Errorf("got %q", requests)
		}
	})
}

func TestTimeSpentOffDoesNotCountAgainstAMessage(t *testing.T) {
	inOffice(t, platforms.Limits{}, slices.Repeat([]error{errors.New("no route")}, 2), func(o *office) {
		o.say("a", "text")
		o.outbox.Close(0)
		time.Sleep(100 * time.Hour)
		o.db.Reopen()
		o.start()
		if requests := o.after(time.Minute); len(requests) != 3 {
			o.Errorf("got %q", requests)
		}
	})
}

func TestARefusedMessageLeavesANoticeInItsPlace(t *testing.T) {
	inOffice(t, platforms.Limits{}, slices.Repeat([]error{platforms.ErrRejected}, 2), func(o *office) {
		o.db.Do(func(tx *store.Tx) {
			o.outbox.Say(tx, chat("a"), markup.Plain("first"))
			o.outbox.Say(tx, chat("a"), markup.Plain("second"))
		})
		o.expect("0s a first", "0s a "+refusalNotice, "0s a second")
		o.db.Do(func(tx *store.Tx) {
			if lost := Failures(tx); len(lost) != 1 || lost[0].Text != "first" {
				o.Errorf("listed as undelivered: %+v", lost)
			}
		})
	})
}

func TestDoubtDatesFromTheFirstAttemptThatMayHaveArrived(t *testing.T) {
	limited := &platforms.RateLimitError{RetryAfter: time.Hour}
	inOffice(t, platforms.Limits{Idempotent: true}, []error{limited, platforms.ErrUnknownOutcome, limited}, func(o *office) {
		o.say("a", "text")
		if o.after(3 * time.Hour); o.doubtSince.Sub(o.began) != time.Hour {
			o.Errorf("the doubt dates from %v, after the requests %q", o.doubtSince.Sub(o.began), o.requests)
		}
	})
}

func TestAnEditThatMayHaveWorkedBecomesALabelledMessage(t *testing.T) {
	for _, idempotent := range []bool{false, true} { // a key keeps a message from repeating a message, but not an edit
		inOffice(t, platforms.Limits{Idempotent: idempotent}, slices.Repeat([]error{platforms.ErrUnknownOutcome}, editTries), func(o *office) {
			o.db.Do(func(tx *store.Tx) {
				o.outbox.Post(tx, Letter{Chat: chat("a"), Replaces: "draft", Outgoing: platforms.Outgoing{Text: markup.Plain("answer")}})
			})
			if requests := o.after(time.Minute); len(requests) != editTries+1 || !strings.HasSuffix(requests[editTries], platforms.RepeatLabel+"answer") {
				o.Errorf("idempotent %v: got %q", idempotent, requests)
			}
		})
	}
}
