package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ServerFailure explains an error that came inside a successful response.
func ServerFailure(body []byte) *Failure {
	message, status := parseError(body)
	if status == 0 {
		status = http.StatusInternalServerError
		if bytes.Contains(body, []byte("invalid_request_error")) || bytes.Contains(body, []byte(`"invalid_`)) {
			status = http.StatusBadRequest
		}
	}
	return classify(status, message, body)
}

func statusFailure(resp *http.Response, body []byte) *Failure {
	if resp.StatusCode/100 == 3 {
		f := &Failure{what: "redirects elsewhere", next: "set the base URL to the final address"}
		if to, err := resp.Location(); err == nil {
			f.quote = to.Scheme + "://" + to.Host
		}
		return f
	}
	message, _ := parseError(body)
	f := classify(resp.StatusCode, strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", resp.StatusCode, message), ": "), body)
	if f.retryAfter = retryAfter(resp.Header); f.retries > 0 && f.retryAfter >= time.Second {
		f.next = "try again in " + f.retryAfter.Round(time.Second).String()
	}
	return f
}

// classify goes by the wording as well as the status, since servers share no error codes.
func classify(status int, quote string, body []byte) *Failure {
	text := strings.ToLower(string(body))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
	}
	f := &Failure{quote: quote}
	switch {
	case status == http.StatusPaymentRequired,
		says("insufficient_quota", "exceeded_current_quota", "credit balance", "insufficient balance", "spend limit", "perday", "per-day"):
		f.what, f.next = "has no quota left for this key", "check the account's plan and billing"
	case status == http.StatusTooManyRequests && !says("request too large"):
		f.what, f.next, f.retries = "is limiting our rate", tryAgain, passing
	case status == http.StatusRequestEntityTooLarge,
		says("prompt is too long", "maximum context length", "context window", "input token count", "available context size",
			"context_length_exceeded", "exceed context limit", "maximum model length", "exceeds the context length",
			"greater than the context length", "input is too long", "request too large", "maximum prompt length", "model token limit",
			"longer than the model", "prompt too long", "prompt exceeds max length", "range of input length", "reduce the length of the messages"):
		return Overflow(quote)
	case says("content_filter", "content_policy", "content management policy", "flagged", "content exists risk"):
		return Refused(quote)
	case status == http.StatusUnauthorized, says("api key not valid", "valid api key", "api_key_invalid", "authentication_error"):
		f.what, f.next = "rejected the API key", "check that it is set, current and meant for this server"
	case status == http.StatusForbidden:
		f.what, f.next = "denied access", "check that the API key may use this model"
	case says("--jinja", "--enable-auto-tool-choice", "not support tools", "support tool use"):
		f.what, f.next = "cannot call tools", "pick a model that can, and start llama.cpp with --jinja or vLLM with --enable-auto-tool-choice and --tool-call-parser"
	case says("reasoning_effort to 'none'", "tools with reasoning_effort"):
		f.what, f.next, f.toolsBarReasoning = "cannot call tools on this API", "pick another model", true
	case status == http.StatusNotFound && says("image input"): // OpenRouter
		f.what, f.next, f.blamesImages = "was not found", "check the model's name", true
	case status == http.StatusNotFound && says("model"), says("model_not_found", "not a valid model", "model not exist", "invalid model"):
		f.what, f.next = "is unknown to the server", "check the model's name"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		f.what, f.next = "was not found", checkBaseURL
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500:
		f = Aborted(quote)
		f.blamesImages = says("image input", "mmproj", "multimodal", "multi-modal") // llama.cpp and Ollama say it with a 500
	default:
		f.what, f.next = "rejected the request", "check the model settings, or start a new conversation"
		f.staleReasoning = says("signature", "thinking", "reasoning", "encrypted")
		f.blamesImages = says("image", "vision", "multimodal", "multi-modal", "must be a string", "expected a string", "valid string")
		f.blamesExtras = says("extra inputs", "extra_forbidden", "unknown field", "unknown param", "unrecognized", "additional propert")
	}
	f.blamesExtras = f.blamesExtras || says("stream_options", "include_usage", "encrypted content is not supported")
	return f
}

// parseError finds the message, and a status if there is one, in any of the shapes in use:
// a string, an object, an object around another, an array of them, or plain text.
func parseError(body []byte) (message string, status int) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	if json.Unmarshal(body, &message) == nil {
		return message, 0
	}
	var e struct {
		Error, Code     json.RawMessage
		Message, Detail string
		Metadata        struct{ Raw string } // OpenRouter's copy of the upstream error
	}
	_ = json.Unmarshal(body, &e) // takes whichever fields fit
	if Present(e.Error) && (e.Message == "" || e.Error[0] == '{') {
		return parseError(e.Error)
	}
	if code, _ := strconv.Atoi(string(e.Code)); code >= 400 && code < 600 {
		status = code
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		return "", 0
	}
	return strings.TrimSpace(cmp.Or(e.Message, e.Detail, string(body)) + " " + e.Metadata.Raw), status
}

func retryAfter(h http.Header) time.Duration {
	wait, err := time.ParseDuration(h.Get("Retry-After-Ms") + "ms")
	if err != nil {
		wait, _ = time.ParseDuration(h.Get("Retry-After") + "s")
	}
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, 0), 24*time.Hour)
}
