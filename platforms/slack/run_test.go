package slack

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/platformtest"
	"github.com/hermesgw/hermes/platforms/slack/slacktest"
)

func TestExplainsBadTokens(t *testing.T) {
	const bot, app = slacktest.BotToken, slacktest.AppToken
	for _, c := range []struct{ bot, app, want string }{
		{app, bot, "swapped"},
		{"", app, "SLACK_BOT_TOKEN is not set"},
		{"xoxp-secret", app, "a person's token"},
		{"xoxe.xoxb-secret", app, "rotation"},
		{"xoxb-se\ncret", app, "not a bot token"},
		{"xoxb-wrongsecret", app, "into SLACK_BOT_TOKEN"},
		{bot, "", "SLACK_APP_TOKEN is missing"},
		{bot, "xapp-wrongsecret", "in SLACK_APP_TOKEN"},
	} {
		f := newFixture(t, func(o *Options) { o.BotToken, o.AppToken = c.bot, c.app })
		err := f.Run(t.Context(), f)
		if _, fatal := errors.AsType[*platforms.FatalError](err); !fatal || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "cret") {
			t.Errorf("want a fatal error with %q, got %v", c.want, err)
		}
	}
}

func TestSortsFailuresToConnect(t *testing.T) {
	deadSocket := func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		_ = json.NewEncoder(w).Encode(object{"ok": true, "url": "ws://" + r.Host + "/nowhere?ticket=secret"})
	}
	for _, c := range []struct {
		fault slacktest.Fault
		want  string
		fatal bool
	}{
		{slacktest.Refuse("not_allowed_token_type"), "SLACK_APP_TOKEN", true},
		{slacktest.Refuse("missing_scope"), "connections:write", true},
		{slacktest.Refuse("internal_error"), "internal_error", false},
		{slacktest.Throttle(7 * time.Second), "pause of 7s", false},
		{deadSocket, "cannot open a WebSocket", false},
	} {
		f := newFixture(t)
		f.server.Next("apps.connections.open", c.fault)
		err := f.Run(t.Context(), f)
		if _, fatal := errors.AsType[*platforms.FatalError](err); fatal != c.fatal || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q, fatal %v; got %v", c.want, c.fatal, err)
		}
	}
}

func TestNamesMissingScopes(t *testing.T) {
	f := newFixture(t)
	f.server.Grant("im:history", "im:read", "im:write")
	err := f.Run(t.Context(), f)
	if _, fatal := errors.AsType[*platforms.FatalError](err); !fatal || !strings.Contains(err.Error(), "chat:write") {
		t.Fatalf("got %v", err)
	}
}

func TestAcknowledgesOnlyAfterTheCommit(t *testing.T) {
	f, full := newFixture(t), errors.New("the disk is full")
	f.commit = func([]platforms.Message) error { return full }
	f.start().server.Say(alice, aliceDM, "", "keep me")
	if err := platformtest.Receive(t, f.ended); !errors.Is(err, full) {
		t.Fatalf("got %v", err)
	}
	platformtest.Until(f.t, "the disconnection", func() bool { return !f.server.Connected() })
	if f.acknowledged() {
		t.Fatal("acknowledged what was not stored")
	}
	f.commit = nil
	f.start().expect("keep me")
	platformtest.Until(f.t, "the acknowledgement", f.acknowledged)
}

func TestDeliversAPileInOneBatch(t *testing.T) {
	f := newFixture(t)
	socket, err := f.dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer socket.close()
	self := identity{User: slacktest.BotUser}
	s := &session{Adapter: f.Adapter, sink: f, self: self, socket: socket, catchUp: f.newCatchUp(self, f.gap)}
	var sizes []int
	f.commit = func(batch []platforms.Message) error { sizes = append(sizes, len(batch)); return nil }
	platformtest.Receive(t, socket.frames) // hello
	for range 10 {
		f.server.Say(alice, aliceDM, "", "hi")
	}
	platformtest.Until(f.t, "the pile", func() bool { return len(socket.frames) >= 10 })
	if err := s.take(t.Context(), <-socket.frames); err != nil || len(sizes) != 1 || sizes[0] < 9 {
		t.Fatalf("batches of %v, error %v", sizes, err)
	}
}

func TestAcknowledgesWhatItIgnores(t *testing.T) {
	f := newFixture(t).start()
	f.server.Push("events_api", object{"type": "event_callback", "event": object{"type": "invented"}})
	f.server.Push("events_api", object{"type": "event_callback", "event": 7})
	f.server.Push("events_api", object{"type": "event_callback", "event": object{
		"type": "app_mention", "channel": general, "user": bob, "ts": "1.000001", "text": "an old one", "edited": object{"user": bob},
	}})
	f.server.Push("invented", nil)
	f.server.Push("interactive", object{"type": "view_closed"})
	f.server.Push("slash_commands", object{})
	f.server.Say(bob, general, "", "joined", object{"subtype": "channel_join"})
	f.server.Say("USLACKBOT", aliceDM, "", "a reminder")
	f.server.Say("USLACK", aliceDM, "", "You were removed from a channel")
	receipt, err := f.tellAlice(say("our own"))
	if err := errors.Join(err, f.Edit(t.Context(), f.DirectChat(alice), receipt.MessageID, say("and its edit"))); err != nil {
		t.Fatal(err)
	}
	f.server.Say(alice, aliceDM, "", "odd blocks", object{"blocks": []object{{"type": "section", "text": 5}}})
	f.expect("odd blocks")
	platformtest.Until(f.t, "the acknowledgements", f.acknowledged)
}

func TestPingsProveLifeAndALostLinkEndsTheRun(t *testing.T) {
	f := newFixture(t).start()
	platformtest.Until(f.t, "hello and two pings", func() bool { return f.proofsOfLife() >= 3 })
	f.server.Drop()
	if err := platformtest.Receive(t, f.ended); !errors.Is(err, errClosed) || f.server.Calls("apps.connections.open") != 1 {
		t.Fatalf("got %v after %d connections", err, f.server.Calls("apps.connections.open"))
	}
}

func TestASilentSocketIsGivenUp(t *testing.T) {
	f := newFixture(t)
	f.silence = 10 * time.Millisecond
	if err := f.Run(t.Context(), f); !errors.Is(err, errSilent) {
		t.Fatalf("got %v", err)
	}
}

func TestDisconnects(t *testing.T) {
	f := newFixture(t).start()
	platformtest.Until(f.t, "hello and a ping", func() bool { return f.proofsOfLife() >= 2 })
	f.server.Disconnect("refresh_requested")
	platformtest.Until(f.t, "a new connection", func() bool { return f.server.Calls("apps.connections.open") == 2 && f.server.Connected() })
	f.server.Disconnect("link_disabled")
	if err, fatal := errors.AsType[*platforms.FatalError](platformtest.Receive(t, f.ended)); !fatal || !strings.Contains(err.Error(), "Socket Mode is off") {
		t.Fatalf("got %v", err)
	}
}

func TestRevocationEndsTheRun(t *testing.T) {
	f := newFixture(t).start()
	f.server.Push("events_api", object{"type": "event_callback", "event": object{"type": "app_uninstalled"}})
	if err := platformtest.Receive(t, f.ended); !errors.Is(err, errRevoked) {
		t.Fatalf("got %v", err)
	}
}

func TestManifest(t *testing.T) {
	text := Manifest(`My "bot"`+strings.Repeat(" x", 40), []platforms.Command{{Name: "new"}})
	var m slackapi.Manifest
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		t.Fatal(err)
	}
	if len([]rune(m.Display.Name)) != 35 || !m.Settings.SocketModeEnabled || !strings.Contains(m.Features.SlashCommands[0].UsageHint, "new") ||
		!strings.Contains(text, `"messages_tab_read_only_enabled": false`) || !slices.Equal(m.OAuthConfig.Scopes.Bot, scopes()) {
		t.Error(text)
	}
}
