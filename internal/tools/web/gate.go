package web

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/hermesgw/hermes/internal/netguard"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxURL   = 8 << 10
	maxError = 500
)

var errSecret = errors.New("refused: it holds one of the gateway's secrets, which never go to a website")

// A Gate checks what goes out to the web, and prepares what comes back for the model.
type Gate struct {
	Guard    *netguard.Guard
	Redactor *redact.Redactor
}

// URL reads an address that a model wrote, and judges it without using the network.
// One with no scheme is taken as https.
func (g Gate) URL(address string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if address == "" || len(address) > maxURL {
		return nil, fmt.Errorf("a URL must have 1 to %d bytes", maxURL)
	}
	if err := g.CheckText(address); err != nil {
		return nil, err
	}
	if !hasScheme(address) {
		address = "https://" + strings.TrimPrefix(address, "//")
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("%.100q is not a valid URL", address)
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return u, g.Guard.CheckURL(u)
}

// hasScheme tells "about:blank" from "example.com:8080" and "example.com/a:b".
func hasScheme(address string) bool {
	before, after, ok := strings.Cut(address, ":")
	isPort := after != "" && '0' <= after[0] && after[0] <= '9'
	return ok && !isPort && !strings.ContainsAny(before, "/?#[")
}

// CheckText refuses text that holds one of the operator's secrets, plain or percent-encoded.
func (g Gate) CheckText(text string) error {
	for range 4 { // a URL within a URL is encoded again
		if g.Redactor.Values(text) != text {
			return errSecret
		}
		text = unescape(text)
	}
	return nil
}

// unescape undoes percent-encoding. Unlike net/url, it reads on past a stray percent sign.
func unescape(s string) string {
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '%' && i+2 < len(s) {
			if decoded, err := hex.DecodeString(s[i+1 : i+3]); err == nil {
				c, i = decoded[0], i+2
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}

// Fence marks text as untrusted, after Clip.
func (g Gate) Fence(source, text string, limit int) string {
	return tools.Untrusted(source, g.Clip(text, limit))
}

// Clip masks the secrets in text, and then cuts it to limit bytes.
func (g Gate) Clip(text string, limit int) string {
	text = strings.ToValidUTF8(g.Redactor.Output(text), "\uFFFD")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "… [cut]"
}

// Failure is the result of a call that failed.
func (g Gate) Failure(err error) tools.Result {
	return tools.Result{Error: g.Clip(err.Error(), maxError)}
}
