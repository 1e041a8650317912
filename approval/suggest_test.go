package approval

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/store"
)

func history(texts ...string) (records []Record) {
	for _, text := range texts {
		records = append(records, Record{Command: text, Dir: project.Dir, Home: project.Home, Outcome: Once})
	}
	return records
}

func TestSuggestRanksWhatIsApprovedOften(t *testing.T) {
	got := policyWith(Settings{}).Suggest(history(
		"cd a && docker stop web", "docker ps; docker kill db",
		"systemctl restart a", "systemctl restart b", "systemctl restart c",
		inline, needsHost, needsHost,
	), 2)
	want := []Suggestion{
		{Entry: "systemctl restart *", Approved: 3},
		{Entry: "docker restart/stop/kill (container lifecycle)", Class: true, Approved: 2},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSuggestionsWorkAndAreNeverDestructive(t *testing.T) {
	p := policyWith(Settings{})
	for _, class := range shell.Classes() {
		if class.Lifecycle && class.Level == shell.Block { // raised under a service manager only
			continue
		}
		got := p.Suggest(history(class.Example), 1)
		if (len(got) == 0) != class.Destructive {
			t.Errorf("%q gives %+v", class.Example, got)
		}
		for _, s := range got {
			c, applied := owners(class.Example), policyWith(Settings{Allowlist: []string{s.Entry}})
			c.Sandbox = sandbox.Disabled
			expect(t, applied, c, Allow)
			c.Text = "bash -c 'rm -r a'"
			expect(t, applied, c, Ask)
		}
	}
}

func TestSuggestSkipsWhatAnEntryWouldNotChange(t *testing.T) {
	for _, s := range []Settings{{Allowlist: []string{"systemctl"}}, {Deny: []string{"systemctl *"}}, {Ask: []string{"systemctl *"}}} {
		if got := policyWith(s).Suggest(history("systemctl restart a"), 1); len(got) > 0 {
			t.Errorf("%+v: got %+v", s, got)
		}
	}
}

func TestOnlyWholeApprovedCommandsCountAsHistory(t *testing.T) {
	inStore(t, func(tx *store.Tx) {
		add := func(subject, dir string, outcome Outcome) {
			new(audit.Trail).Add(tx, audit.Event{Kind: audit.Approval, Subject: subject, Dir: dir, Outcome: string(outcome)})
		}
		for _, outcome := range []Outcome{Once, ForSession, Always, Denied, TimedOut, Undeliverable, Cancelled} {
			add(inline, project.Dir, outcome)
		}
		add("/home/user/.ssh/config", "", Once)
		padding := strings.Repeat(" ", 5000)
		add(inline+padding+"; rm -r a"+padding, project.Dir, Once)
		if got, err := ApprovedSince(tx, time.Time{}); len(got) != 3 {
			t.Errorf("got %d records, want 3: %v", len(got), err)
		}
		if got, _ := ApprovedSince(tx, time.Now().Add(time.Hour)); len(got) > 0 {
			t.Errorf("got %d records from the future", len(got))
		}
	})
}

func TestHowARequestEndedIsFoundByItsNumber(t *testing.T) {
	inStore(t, func(tx *store.Tx) {
		new(audit.Trail).Add(tx, audit.Event{Kind: audit.Approval, Request: 4, Conversation: "telegram/7/", Subject: "id", Dir: "/a", Home: "/h", Outcome: string(Denied)})
		if got, _ := RecordOf(tx, 4); got != (Record{Conversation: "telegram/7/", Command: "id", Dir: "/a", Home: "/h", Outcome: Denied}) {
			t.Errorf("got %+v", got)
		}
		if _, found := RecordOf(tx, 5); found {
			t.Error("found a request that was never made")
		}
	})
}
