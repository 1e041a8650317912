package email

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/email/emailtest"
)

func mailOf(text string) string { return emailtest.Header(ann) + "\n" + text }

func TestIdleBringsMail(t *testing.T) {
	f := newFixture(t, emailtest.Dovecot())
	f.options.PollInterval = time.Hour
	f.options.IMAP = Server{Host: "127.0.0.1", Port: f.DirectPort, Security: StartTLS}
	f.start()
	f.expect()
	f.expect()
}

func TestPollsWithoutIdle(t *testing.T) {
	f := newFixture(t, emailtest.Dovecot("imap_capability = IMAP4rev1 LITERAL+"))
	f.start()
	f.expect()
	f.expect()
	if f.Commands("IDLE") > 0 || f.Commands("NOOP") == 0 {
		t.Error("it did not poll")
	}
}

func TestDowntime(t *testing.T) {
	f := newFixture(t, emailtest.Dovecot())
	f.Put(mailOf("unread, from before the first start"), time.Time{})
	f.start()
	f.expect()
	f.stop()

	var texts []string
	for i := range 2*batchSize + 1 {
		texts = append(texts, fmt.Sprint("read by someone ", i))
		f.Put(mailOf(texts[i]), time.Time{}, imap.FlagSeen)
	}
	f.Put(mailOf("brought back from the archive"), time.Now().Add(-time.Hour))
	f.start()
	f.expect(texts...)
	if f.Commands("STORE")+f.Commands("SELECT") > 0 {
		t.Error("the inbox was open to change")
	}
}

// The second server has the same mail under other UIDs and another UIDVALIDITY.
func TestRenumberedInbox(t *testing.T) {
	f := newFixture(t, emailtest.Dovecot())
	old, answered := mailOf("old"), mailOf("answered")
	f.Put(old, time.Now().Add(-time.Minute))
	f.start()
	f.Put(answered, time.Time{})
	f.expect("answered")
	f.stop()

	f.Provider = emailtest.New(t, emailtest.InMemory)
	f.options.IMAP.Port, f.options.CAFile = f.IMAPPort, f.Certificate.File
	f.Put(mailOf("missed"), time.Time{})
	f.Put(old, time.Now().Add(-time.Minute))
	f.Put(answered, time.Time{})
	f.Put(strings.Replace(mailOf("ancient, with a new time of arrival"), "Date:", "Date: 1 Jan 2020 10:00 +0000\nX-Was:", 1), time.Time{})
	f.start()
	f.expect("missed")
}

func TestInboxRestoredFromABackup(t *testing.T) {
	f := newFixture(t, emailtest.InMemory)
	f.start()
	f.expect()
	f.stop()
	f.cursor.Next += 100
	f.start()
	f.expect()
}

func TestMailStaysUntilItIsDelivered(t *testing.T) {
	f := newFixture(t, emailtest.InMemory)
	f.refusal = errors.New("the disk is full")
	f.start()
	f.Put(mailOf("kept"), time.Time{})
	f.wait("several attempts", func() bool { return strings.Count(f.logged.String(), "the disk is full") > maxStumbles })
	f.stop()
	f.refusal = nil
	f.start()
	f.expect("kept")
}

func TestOneMailCannotHoldUpTheRest(t *testing.T) {
	f := newFixture(t, emailtest.InMemory)
	f.start()
	f.CutAt("BODYSTRUCTURE")
	if m := f.receive("\nbreaks the session"); m.Unreadable == "" {
		t.Errorf("got %+v", m)
	}
	f.CutAt("")
	f.expect()
}

func TestDroppedMailIsLoggedAndNotFetched(t *testing.T) {
	f := newFixture(t, emailtest.Dovecot())
	f.start()
	f.Put(strings.Replace(mailOf("private words"), "dmarc=pass", "dmarc=fail", 1), time.Time{})
	f.expect()
	f.stop()
	if log := f.logged.String(); !strings.Contains(log, "from="+ann+` reason="DMARC failed`) || f.Commands("BODYSTRUCTURE") != 1 {
		t.Errorf("the log is %q", log)
	}
}

func TestMailToOthersIsNotReadAndItsSenderIsTold(t *testing.T) {
	f := newFixture(t, emailtest.InMemory)
	f.start()
	for _, field := range []string{"Cc: ", "X-Was: "} {
		f.Put(strings.Replace(mailOf("!rm -r photos"), "To: ", "To: bob@people.example\n"+field, 1), time.Time{})
		if m := f.next(); m.Text != "" || m.From.ID != ann || m.Unreadable == "" || !strings.Contains(m.Advice, emailtest.Address+" in To") {
			t.Errorf("got %+v", m)
		}
	}
	if f.Commands("BODYSTRUCTURE") != 0 {
		t.Error("a body was fetched")
	}
}

// A signature still holds when spaces are added to the fields that it covers.
func TestAReplayWithOtherSpacesIsTheSameMail(t *testing.T) {
	f := newFixture(t, emailtest.InMemory)
	f.start()
	order := mailOf("once")
	f.Put(order, time.Time{})
	f.Put(strings.Replace(order, ", ", ", \t ", 1), time.Time{})
	f.expect("once")
}

func TestAReplayIsOldOnceItsKeyIsForgotten(t *testing.T) {
	then := time.Now().AddDate(0, -1, 0)
	idle := Cursor{Since: then.Add(-keyMemory), Newest: then}
	expectError(t, "a replay", idle.admits(letter{arrival: arrival{time: time.Now()}, written: then}), "old mail")
	expectError(t, "mail of a long downtime", idle.admits(letter{arrival: arrival{time: then}, written: then}), "")
}

func TestGoogleAppPasswordLosesItsSpaces(t *testing.T) {
	const copied = "abcd efgh\u00a0ijkl mnop "
	for host, want := range map[string]string{"imap.gmail.com": "abcdefghijklmnop", "mail.example": copied} {
		if got := New(Options{Password: copied, IMAP: Server{Host: host}}).options.Password; got != want {
			t.Errorf("%s gets %q", host, got)
		}
	}
}

func TestCheck(t *testing.T) {
	f := newFixture(t, emailtest.Dovecot())
	noStartTLS := emailtest.New(t, emailtest.InMemory)
	for name, c := range map[string]struct {
		change func(*Options)
		want   string
	}{
		"right":                {func(*Options) {}, ""},
		"plain to loopback":    {func(o *Options) { o.IMAP = Server{"127.0.0.1", f.DirectPort, Plain} }, ""},
		"IMAP password":        {func(o *Options) { o.Password = "wrong" }, "IMAP server refused the sign-in"},
		"SMTP password":        {func(o *Options) { o.Password = "wrong" }, "SMTP server refused the sign-in"},
		"IMAP certificate":     {func(o *Options) { o.CAFile = noStartTLS.Certificate.File }, "IMAP server is not trusted"},
		"SMTP certificate":     {func(o *Options) { o.CAFile = "" }, "SMTP server is not trusted"},
		"STARTTLS certificate": {func(o *Options) { o.CAFile, o.IMAP = "", Server{"127.0.0.1", f.DirectPort, StartTLS} }, "IMAP server is not trusted"},
		"no STARTTLS":          {func(o *Options) { o.IMAP = Server{"127.0.0.1", noStartTLS.DirectPort, StartTLS} }, "EMAIL_IMAP_SECURITY"},
		"unknown receiver":     {func(o *Options) { o.AuthservID = "" }, "set EMAIL_AUTHSERV_ID"},
		"no host":              {func(o *Options) { o.SMTP.Host = "" }, "set EMAIL_SMTP_HOST"},
	} {
		options := f.options
		c.change(&options)
		expectError(t, name, Check(t.Context(), options), c.want)
	}
	expectError(t, "plain elsewhere", Server{Host: "mail.example", Security: Plain}.validate("IMAP"), "in clear")

	f.options.Password = "wrong"
	if _, fatal := errors.AsType[*platforms.FatalError](New(f.options).Run(t.Context(), f)); !fatal {
		t.Error("a wrong password would be tried for ever")
	}
}
