package config

import (
	"testing"

	"github.com/hermesgw/hermes/internal/assert"
)

func TestWebhookRoutes(t *testing.T) {
	s := setup{env: "WEBHOOK_SECRET=made-up-shared HOOK=made-up-own", yaml: `
platforms:
  webhook:
    enabled: true
    extra:
      port: 9000
      routes:
        plain:
        full:
          secret: ${HOOK}
          events: push, issues
          prompt: Paid ${amount}
          filters: [{field: n, equals: 4}]
          deliver_extra: {chat_id: -100, thread_id: 7, repo: x}
        unset: {secret: "${NO_SUCH}"}
        scripted: {script: a.py}
        typo: {deliver_extra: {chatid: 1}}
        bare: word
`}.load(t)
	w := s.Webhooks
	equal(t, w.Address(), ":9000")
	equal(t, *w.Routes[0], WebhookRoute{Name: "plain", Secret: "made-up-shared"})
	equal(t, *w.Routes[1], WebhookRoute{
		Name: "full", Secret: "made-up-own", Events: []string{"push", "issues"}, Prompt: "Paid ${amount}",
		Filters: []byte(`[{"equals":4,"field":"n"}]`), ChatID: "-100", ThreadID: "7",
	})
	for i, want := range []string{"secret is malformed", "script is not supported", "deliver_extra.chat_id", "is a section"} {
		assert.Contains(t, w.Routes[2+i].Problem, want)
	}
	equal(t, s.redact("made-up-own made-up-shared"), mask+" "+mask)
	assert.Contains(t, warnings(setup{yaml: "webhook: {routes: {a: {}}}"}.load(t)), "until WEBHOOK_ENABLED=true")
}

func TestAPIServerNeedsAStrongKey(t *testing.T) {
	for key, strong := range map[string]bool{"": false, "abcdefgh": false, "abababababababab": false, "your-secret-key-here": false, "9f86d081884c7d65": true} {
		a := setup{env: "API_SERVER_ENABLED=true API_SERVER_KEY=" + key}.load(t).APIServer
		equal(t, []bool{a.Enabled, a.Key != "", a.Problem == ""}, []bool{strong, strong, strong})
		equal(t, a.Address(), "127.0.0.1:8642")
	}
}

func TestMonitorAddress(t *testing.T) {
	for written, want := range map[string]Listener{"": {}, "9090": {true, "127.0.0.1", 9090}, ":1": {true, "", 1}, "[::1]:2": {true, "::1", 2}, "host": {}, "a:b:3": {}} {
		equal(t, setup{env: "GATEWAY_MONITOR_ADDRESS=" + written}.load(t).Monitor, want)
	}
}
