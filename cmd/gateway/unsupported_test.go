package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
)

func TestWhatHermesAgentHasAndWeLackNamesItsAlternative(t *testing.T) {
	b := startBot(t, "session_reset: {mode: idle}\n")
	for name := range strings.FieldsSeq("busy voice reasoning pause") {
		b.ask(alice, "/"+name+" x", "This gateway has no /"+name+". ")
	}
	b.ask(alice, "/queue and then this", "ack and then this")
	contains(t, b.Run("config", "migrate"), "session_reset: a conversation goes on until /new")
	b.use(alice, "terminal", `{"command": "true", "background": true, "watch_patterns": ["ready"]}`, "use notify")
}

func TestAPlatformsListLimitsTheCommandsOfAllButOwners(t *testing.T) {
	b := startBot(t, "telegram:\n  user_allowed_commands: [/Status, reset]\n  group_user_allowed_commands: []\n")
	b.ask(alice, "/usage", "not among the commands")
	b.ask(alice, "/status", "Sandbox")
	b.ask(alice, "/new", "new conversation")
	if help := b.ask(alice, "/help", "Commands:").Text; strings.Contains(help, "/cron") || !strings.Contains(help, "/stop") {
		t.Errorf("the help is:\n%s", help)
	}
	b.after(func() { b.telegram.SayIn(team, 0, alice, "/status") }, team, "not among the commands")
	b.ask(owner, "/cron list", "no scheduled jobs")
}

func TestTelegramIsReachedThroughItsProxy(t *testing.T) {
	var sends atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if strings.HasSuffix(r.In.URL.Path, "/sendMessage") {
				sends.Add(1)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(proxy.Close)
	b := startBot(t, "", "TELEGRAM_PROXY="+proxy.URL)
	if b.ask(owner, "hello", "ack hello"); sends.Load() != 1 {
		t.Errorf("%d sends passed the proxy", sends.Load())
	}
	b.Append(".env", "TELEGRAM_PROXY=localhost:1\n")
	b.refused("before Telegram can start", "config", "check")
}
