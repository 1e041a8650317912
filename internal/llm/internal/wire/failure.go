package wire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
)

const (
	passing  = 3   // retries for a failure that may pass
	maxQuote = 240 // characters of a server's message

	tryAgain     = "try again in a moment"
	checkBaseURL = "check the base URL, which usually ends in /v1"
)

// A Failure is what went wrong with a call, before it is put into words.
type Failure struct {
	what       string // follows the server's name
	quote      string // not ours, so it may hold a secret
	next       string
	kind       error
	retries    int
	retryAfter time.Duration

	// What the server may have objected to, if the request had it.
	staleReasoning    bool // reasoning that we replayed
	toolsBarReasoning bool // tools, while its reasoning is on
	blamesImages      bool
	blamesExtras      bool // see Without
}

func (f *Failure) explain(origin string, r *redact.Redactor) *llm.Error {
	text := "model " + origin + " " + f.what
	// The quotation marks let llm.WithoutQuotes keep the server's words out of a log.
	quote := strings.ReplaceAll(brief(r.Output(f.quote)), "”", `"`)
	switch status, words, explained := strings.Cut(quote, ": "); {
	case len(status) == len("HTTP 400") && strings.HasPrefix(status, "HTTP "):
		if explained {
			status += ": “" + words + "”"
		}
		text += " (" + status + ")"
	case quote != "":
		text += " (“" + quote + "”)"
	}
	return &llm.Error{Text: text + "; " + f.next, Kind: f.kind, Retries: f.retries, RetryAfter: f.retryAfter}
}

// brief makes one short printable line of s.
func brief(s string) string {
	s = strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if short := fmt.Sprintf("%.*s", maxQuote, s); len(short) < len(s) {
		return short + "…"
	}
	return s
}

// Cut is a reply that ended before the server said that it was whole.
func Cut() *Failure {
	return &Failure{what: "broke off its reply", next: tryAgain, retries: passing}
}

// Malformed is a reply that cannot be understood.
func Malformed(err error) *Failure {
	return &Failure{what: "sent a malformed reply", quote: err.Error(), next: tryAgain, retries: passing}
}

// Aborted is a reply that the server gave up on.
func Aborted(reason string) *Failure {
	return &Failure{what: "failed", quote: reason, next: tryAgain, retries: passing}
}

// Refused is a reply withheld by the model or a content filter.
func Refused(reason string) *Failure {
	return &Failure{what: "declined to answer", quote: reason, next: "rephrase the request or start a new conversation", kind: llm.ErrRefused}
}

// Overflow is a conversation that does not fit the model.
func Overflow(reason string) *Failure {
	return &Failure{what: "cannot take so long a conversation", quote: reason, next: "shorten it or start a new one", kind: llm.ErrOverflow}
}

func noVision(reason string) *Failure {
	return &Failure{what: "cannot take this picture", quote: reason, next: "send it as a JPEG or PNG, or pick a model with vision", kind: llm.ErrNoVision}
}

func stalled() *Failure {
	// Each try has already cost minutes.
	return &Failure{what: "stopped responding", next: "check that the server is not overloaded", retries: 1}
}

func tooLarge() *Failure {
	return &Failure{what: "sent a reply that is too large", next: "ask for less at a time"}
}

func connectionFailure(err error) *Failure {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // leaves out the URL, which may hold credentials
	}
	f := &Failure{what: "cannot be reached", quote: err.Error(), next: "check the network and the base URL", retries: passing}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	dns, _ := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		f.quote, f.next = "no server is listening", "start it or correct the base URL"
	case dns != nil && dns.IsNotFound:
		f.quote = "no such host"
	case badCertificate:
		f.next, f.retries = "check the base URL, or name its certificate authority in SSL_CERT_FILE", 0
	case errors.Is(err, http.ErrSchemeMismatch):
		f.next, f.retries = "start the base URL with http://", 0
	case strings.Contains(f.quote, "invalid header field"):
		f.next, f.retries = "look for stray characters in the API key and headers", 0
	}
	return f
}
