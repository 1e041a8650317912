package main

import (
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func TestModelIsShownCheckedAndSaved(t *testing.T) {
	b := newcomer(t)
	b.refused("no model is set up", "model")
	first := llmtest.New(t, hermestest.Obey)
	b.Append(".env", "ANTHROPIC_BASE_URL="+b.Model.URL+"\nANTHROPIC_API_KEY="+goodKey+"\n")
	b.Append("config.yaml", "# mine\nmodel:\n  default: old # the name\n  base_url: "+first.URL+"\n  api_key: made-up-inline-key\n"+
		"providers:\n  lab: {base_url: "+b.Model.URL+", api_key: made-up-wrong-key}\nfallback_providers: [{provider: anthropic, model: spare}]\n")
	wantAll(t, b.Run("model"), "Model: old at "+first.URL, "Fallback: spare")
	wantAll(t, b.Run("model", "qwen3:8b"), "✓ qwen3:8b answers", "Model: qwen3:8b at "+first.URL)

	before := homeFile(b.Gateway, "config.yaml")
	for spec, want := range map[string]string{"lab:x": "rejected the API key", "deepseek:x": "DEEPSEEK_API_KEY", "two words": "not a model's name", "anthropic:": "not a model's name"} {
		output, code := b.Try("", "model", spec)
		if wantAll(t, output, want, "nothing was saved", "!made-up"); code == 0 || homeFile(b.Gateway, "config.yaml") != before {
			t.Errorf("%s was saved", spec)
		}
	}

	wantAll(t, b.Run("model", "Anthropic:claude-x"), "✓ claude-x answers", "Model: claude-x at "+strings.TrimSuffix(b.Model.URL, "/v1"))
	wantAll(t, homeFile(b.Gateway, "config.yaml"), "# mine", "# the name", "!inline-key", "!"+first.URL)
	wantAll(t, b.Run("chat", "-q", "hi"), "ack hi")
	wantAll(t, b.Run("model", "--no-check", "lab:untried"), "Model: untried", "!Trying")
}

func TestModelAsksAtATerminal(t *testing.T) {
	b := newcomer(t)
	w := startWindow(t, b.Gateway, "model")
	w.expect("Service [openrouter]: ")
	w.press("own\r", "Address [")
	w.press(b.Model.URL+"\r", "(hidden): ")
	w.press(goodKey+"\r", "Model: ")
	w.press("local\r", "✓ local answers", "Model: local at ")
	w.exits(0)
	wantAll(t, b.Run("model", "own:other"), "✓ other answers")

	w = startWindow(t, b.Gateway, "model")
	w.expect("Keep other? [yes]: ")
	w.press("\x03", "nothing was saved")
	w.exits(1)
}

func TestARunningGatewayTakesUpTheModel(t *testing.T) {
	b := startBot(t, "")
	b.Run("model", "newer")
	b.Wait("the newer model", func() bool { return strings.Contains(b.ask(owner, "/model", "").Text, "newer") })
}

func TestAModelBehindTheResponsesAPIUsesTools(t *testing.T) {
	b := startBot(t, "model: {api_mode: codex_responses}\n")
	b.use(owner, "terminal", `{"command": "echo $((6*7))"}`, "42")
	requests := b.Model.Requests()
	contains(t, requests[len(requests)-1].Body, `"function_call_output"`, `"store":false`)
}
