package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/httpd"
)

// maxSkew is how far a signed timestamp may be from this machine's clock.
const maxSkew = 300 * time.Second

var errSignature = errors.New("the signature does not match the route's secret")

// A proof is what a signature vouches for.
type proof struct {
	// signed is the same for a request and its replays, whatever they do to the other headers.
	// It is empty if the scheme signs nothing.
	signed string
	// expires is set if the signature stops being valid by itself.
	expires bool
	// bodyOnly is set if two events with the same body have the same signature.
	bodyOnly bool
}

// authenticate judges a request by the strongest scheme that it names, and never falls back on a weaker one.
func authenticate(r *http.Request, secret string, body []byte) (proof, error) {
	h := r.Header
	standard := func(name string) string { return cmp.Or(h.Get("Webhook-"+name), h.Get("Svix-"+name)) }
	switch {
	case secret == NoAuth:
		return proof{}, checkLocal(r)
	case h.Get("X-Webhook-Signature-V2") != "":
		at := h.Get("X-Webhook-Timestamp")
		sum := sign([]byte(secret), at+".", body)
		return proof{signed: string(sum), expires: true}, cmp.Or(checkTime(at), checkHex(h.Get("X-Webhook-Signature-V2"), sum))
	case standard("Signature") != "":
		id, at := standard("Id"), standard("Timestamp")
		sum := sign(standardKey(secret), id+"."+at+".", body)
		return proof{signed: "id " + id}, cmp.Or(checkTime(at), checkStandard(id, standard("Signature"), sum))
	case h.Get("X-Hub-Signature-256") != "" || h.Get("X-Webhook-Signature") != "":
		sum := sign([]byte(secret), "", body)
		return proof{signed: string(sum), bodyOnly: true}, checkHex(cmp.Or(h.Get("X-Hub-Signature-256"), h.Get("X-Webhook-Signature")), sum)
	case h.Get("X-Gitlab-Token") == "":
		return proof{}, errors.New("the request is not signed; send X-Webhook-Signature-V2, X-Hub-Signature-256 or X-Gitlab-Token")
	case !httpd.SameSecret(h.Get("X-Gitlab-Token"), secret):
		return proof{}, errSignature
	}
	return proof{}, nil
}

// Sign adds the timestamped signature of a body to its headers.
func Sign(h http.Header, secret string, body []byte) {
	at := strconv.FormatInt(time.Now().Unix(), 10)
	h.Set("X-Webhook-Timestamp", at)
	h.Set("X-Webhook-Signature-V2", hex.EncodeToString(sign([]byte(secret), at+".", body)))
}

func sign(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

func checkHex(given string, sum []byte) error {
	if got, err := hex.DecodeString(strings.TrimPrefix(given, "sha256=")); err != nil || !hmac.Equal(got, sum) {
		return errSignature
	}
	return nil
}

func checkTime(at string) error {
	seconds, err := strconv.ParseUint(at, 10, 40)
	if err != nil || time.Since(time.Unix(int64(seconds), 0)).Abs() > maxSkew {
		return errors.New("the timestamp must be Unix seconds within 300 s of the gateway's clock; sign the request anew, and check both clocks")
	}
	return nil
}

// standardKey reads a secret of Standard Webhooks, which is whsec_ and base64.
func standardKey(secret string) []byte {
	encoded, marked := strings.CutPrefix(secret, "whsec_")
	if key, err := base64.StdEncoding.DecodeString(encoded); marked && err == nil && len(key) > 0 {
		return key
	}
	return []byte(secret)
}

// checkStandard takes a list of signatures, of which a sender that is changing its secret has two.
func checkStandard(id, signatures string, sum []byte) error {
	want := "v1," + base64.StdEncoding.EncodeToString(sum)
	for given := range strings.FieldsSeq(signatures) {
		if id != "" && hmac.Equal([]byte(given), []byte(want)) {
			return nil
		}
	}
	return errSignature
}

// checkLocal keeps out the two ways in which others reach a loopback port: a web page and a proxy.
func checkLocal(r *http.Request) error {
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	relayed := cmp.Or(r.Header.Get("Origin"), r.Header.Get("Forwarded"), r.Header.Get("X-Forwarded-For"), r.Header.Get("X-Real-Ip"))
	if !httpd.IsLoopback(peer) || relayed != "" {
		return errors.New("a route without a real secret takes no request from a browser, a proxy or another machine")
	}
	return nil
}
