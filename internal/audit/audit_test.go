package audit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/store/storetest"
)

func keeping(r Retention) *Trail { return &Trail{Retention: func() Retention { return r }} }

func add(tx *store.Tx, trail *Trail, kind Kind, n int) {
	for i := range n {
		trail.Add(tx, Event{Kind: kind, User: "telegram:1", Subject: fmt.Sprint("echo ", i), Outcome: "started"})
	}
}

type fataler interface{ Fatal(...any) }

func collect(t fataler, tx *store.Tx, f Filter, limit int) (events []Event) {
	for e, err := range Select(tx, f, limit).Events(func(s Selection) (Page, error) { return Read(tx, s), nil }) {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, e)
	}
	return events
}

func stored(tx *store.Tx, seq uint64) []byte {
	for _, r := range acts.log.After(tx, seq-1) {
		return bytes.Clone(r)
	}
	return nil
}

// clearAll lets one database serve many cases.
func clearAll(tx *store.Tx) {
	acts.log.Drop(tx)
	refusals.log.Drop(tx)
	bounds.Drop(tx)
}

func TestTamperingFailsVerify(t *testing.T) {
	// Acts 3 to 10 are kept, and refusals 11 to 13.
	for name, tamper := range map[string]func(*store.Tx){
		"changed": func(tx *store.Tx) {
			acts.log.Put(tx, 5, bytes.Replace(stored(tx, 5), []byte("echo"), []byte("true"), 1))
		},
		"backdated": func(tx *store.Tx) {
			r := stored(tx, 3)
			clear(r[hashSize:flagsAt])
			acts.log.Put(tx, 3, r)
		},
		"emptied":        func(tx *store.Tx) { acts.log.Put(tx, 5, nil) },
		"first removed":  func(tx *store.Tx) { acts.log.Delete(tx, 3) },
		"middle removed": func(tx *store.Tx) { acts.log.Delete(tx, 6) },
		"last removed":   func(tx *store.Tx) { acts.log.Delete(tx, 10) },
		"refusal":        func(tx *store.Tx) { refusals.log.Delete(tx, 13) },
		"all acts":       acts.log.Drop,
		"all refusals":   refusals.log.Drop,
		"all records":    func(tx *store.Tx) { acts.log.Drop(tx); refusals.log.Drop(tx) },
		"bounds":         bounds.Drop,
		"inserted":       func(tx *store.Tx) { acts.log.Put(tx, 1, stored(tx, 3)) },
		"swapped": func(tx *store.Tx) {
			a, b := stored(tx, 5), stored(tx, 6)
			acts.log.Put(tx, 5, b)
			acts.log.Put(tx, 6, a)
		},
	} {
		db := storetest.New(t)
		db.Do(func(tx *store.Tx) {
			add(tx, keeping(Retention{Acts: 8}), Command, 10)
			add(tx, &Trail{}, Refusal, 3)
			if r := Verify(tx, Pin{}); len(r.Problems) > 0 || r.Records != 11 || r.Pruned != 2 {
				t.Errorf("untouched: %+v", r)
			}
			tamper(tx)
		})
		db.Do(func(tx *store.Tx) {
			before := Verify(tx, Pin{})
			add(tx, keeping(Retention{Age: time.Hour}), Command, 20)
			if after := Verify(tx, Pin{}); len(before.Problems) == 0 || len(after.Problems) == 0 {
				t.Errorf("%s: %q, and after more events %q", name, before.Problems, after.Problems)
			}
		})
	}
}

func TestAPinExposesARewrittenTrail(t *testing.T) {
	storetest.New(t).Do(func(tx *store.Tx) {
		trail := keeping(Retention{Acts: 10, Refusals: 2})
		add(tx, trail, Command, 5)
		add(tx, trail, Refusal, 1)
		text, _ := Verify(tx, Pin{}).Pin.MarshalText()
		var pin Pin
		if err := pin.UnmarshalText(text); err != nil || new(Pin).UnmarshalText(text[:40]) == nil {
			t.Errorf("%s: %v, or a part of it passes", text, err)
		}
		expect := func(want string) {
			if got := strings.Join(Verify(tx, pin).Problems, " "); !strings.Contains(got, want) || (want == "") != (got == "") {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		add(tx, trail, Command, 8)
		add(tx, trail, Refusal, 50)
		expect("")
		add(tx, trail, Command, 2)
		expect("no longer kept")
		clearAll(tx)
		expect("rewritten")
		add(tx, trail, Write, 7)
		expect("rewritten")
	})
}

func TestRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, trail := storetest.New(t), keeping(Retention{Age: 48 * time.Hour, Acts: 300, Refusals: 10})
		expect := func(commands, refused int) {
			t.Helper()
			db.Do(func(tx *store.Tx) {
				c, r := len(collect(t, tx, Filter{Kinds: []Kind{Command}}, 0)), len(collect(t, tx, Filter{Kinds: []Kind{Refusal}}, 0))
				if problems := Verify(tx, Pin{}).Problems; c != commands || r != refused || len(problems) > 0 {
					t.Errorf("%d commands, %d refusals, %q", c, r, problems)
				}
			})
		}
		db.Do(func(tx *store.Tx) { add(tx, trail, Command, 400); add(tx, trail, Refusal, 2000) })
		expect(300, 10)
		time.Sleep(47 * time.Hour)
		db.Do(func(tx *store.Tx) { add(tx, trail, Command, 1) })
		expect(300, 10)
		time.Sleep(3 * time.Hour)
		db.Do(func(tx *store.Tx) { add(tx, trail, Command, 3) })
		expect(4, 0)
	})
}

func TestLongTextsAreMaskedThenCutOpenly(t *testing.T) {
	trail := &Trail{Redact: strings.NewReplacer("secret-value", "***").Replace}
	long := "echo " + strings.Repeat("é secret-value ", 100_000) + "; rm -rf data"
	storetest.New(t).Do(func(tx *store.Tx) {
		trail.Add(tx, Event{Kind: Command, Subject: long, Detail: long, User: strings.Repeat("9", 9000)})
		e := collect(t, tx, Filter{}, 0)[0]
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte(trail.Redact(long))))
		for text, limit := range map[string]int{e.Subject: maxSubject, e.Detail: maxText} {
			if !e.Cut || len(text) > limit || !utf8.ValidString(text) || strings.Contains(text, "secret") || len(e.User) > maxText ||
				!strings.HasPrefix(text, "echo é") || !strings.HasSuffix(text, "rm -rf data") || !strings.Contains(text, sum) {
				t.Errorf("kept %d bytes: %s", len(text), text)
			}
		}
	})
}

func TestQueriesAgreeWithAPlainSearch(t *testing.T) {
	kinds, people := rapid.SampledFrom([]Kind{Refusal, Command, Approval}), rapid.SampledFrom([]string{"", "telegram:1", "slack:1", "slack:11"})
	day := func(t *rapid.T) time.Time {
		return time.Date(2026, 1, rapid.IntRange(1, 5).Draw(t, "day"), 0, 0, 0, 0, time.UTC)
	}
	storetest.New(t).Do(func(tx *store.Tx) {
		rapid.Check(t, func(t *rapid.T) {
			clearAll(tx)
			f := Filter{User: rapid.SampledFrom([]string{"", "1", "slack:1"}).Draw(t, "user"), Kinds: rapid.SliceOfN(kinds, 0, 2).Draw(t, "kinds"), Since: day(t)}
			is := func(person string) bool {
				return f.User == "" || person == f.User || strings.HasSuffix(person, ":"+f.User)
			}
			var want []Event
			for i := range rapid.SampledFrom([]int{0, 1, 10, 400}).Draw(t, "events") {
				e := Event{
					Seq: uint64(i + 1), At: day(t), Kind: kinds.Draw(t, "kind"), User: people.Draw(t, "about"), By: people.Draw(t, "by"),
					Subject: strings.Repeat("\xff", maxSubject), Conversation: "c", Outcome: "o", Detail: "d", Dir: "/d", Home: "/h",
					Request: uint64(i), Unconfined: i%2 == 0,
				}
				new(Trail).Adopt(tx, e)
				if (is(e.User) || is(e.By)) && !e.At.Before(f.Since) && (len(f.Kinds) == 0 || slices.Contains(f.Kinds, e.Kind)) {
					want = append(want, e)
				}
			}
			limit := rapid.SampledFrom([]int{0, 1, 5, 200}).Draw(t, "limit")
			if older := Select(tx, f, limit).Older; older != (limit > 0 && len(want) > limit) {
				t.Fatalf("older ones: %v, of %d", older, len(want))
			} else if older {
				want = want[len(want)-limit:]
			}
			if got := collect(t, tx, f, limit); !slices.Equal(got, want) {
				t.Fatalf("got %d events, want %d", len(got), len(want))
			}
		})
	})
}

func FuzzPage(f *testing.F) {
	want := Page{Records: []Stored{{1, []byte("a")}, {300, []byte("\x00b")}}, Rest: Selection{Filter: Filter{User: "7"}, After: 300, Until: 400}}
	whole, _ := want.AppendBinary(nil)
	for end := range len(whole) + 1 {
		var got Page
		if err := got.UnmarshalBinary(whole[:end]); (err == nil) != (end == len(whole)) || err == nil && !reflect.DeepEqual(got, want) {
			f.Errorf("%d of %d bytes gave %+v, %v", end, len(whole), got, err)
		}
	}
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, again Page
		if got.UnmarshalBinary(data) != nil {
			return
		}
		if data, _ = got.AppendBinary(nil); again.UnmarshalBinary(data) != nil || !reflect.DeepEqual(again.Records, got.Records) {
			t.Errorf("%+v became %+v", got, again)
		}
	})
}

func FuzzPin(f *testing.F) {
	whole, _ := Pin{act: link{Seq: 7, Hash: hash{1}}}.MarshalText()
	f.Add(whole)
	f.Fuzz(func(t *testing.T, text []byte) {
		var got, again Pin
		if got.UnmarshalText(text) != nil {
			return
		}
		if text, _ = got.MarshalText(); again.UnmarshalText(text) != nil || again != got {
			t.Errorf("%+v became %+v", got, again)
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(encode(Event{Kind: Command, User: "telegram:1", Subject: "ls", Request: 300, Cut: true}, hash{})))
	f.Fuzz(func(t *testing.T, data []byte) {
		record(data).sum(hash{}, 1)
		if e, err := record(data).event(1); err == nil {
			if again, err := encode(e, hash{}).event(1); err != nil || again != e {
				t.Errorf("%+v became %+v: %v", e, again, err)
			}
		}
	})
}

// BenchmarkAdd is an event's share of a commit, without the fsync that it shares.
func BenchmarkAdd(b *testing.B) {
	db, trail := storetest.New(b), keeping(Retention{Age: time.Hour, Acts: 1_000_000, Refusals: 10})
	const batch = 2000
	for done := 0; done < b.N; done += batch {
		db.Do(func(tx *store.Tx) { add(tx, trail, Command, min(batch, b.N-done)) })
	}
}
