package webhook

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

// FuzzSignature takes a header from each line. Words in capitals stand for what only the secret's holder can make.
func FuzzSignature(f *testing.F) {
	f.Add("X-Hub-Signature-256:sha256=PLAIN", "{}")
	f.Add("X-Webhook-Signature-V2:TIMED\nX-Webhook-Timestamp:NOW\nX-Hub-Signature-256:PLAIN", "")
	f.Add("Svix-Signature:v1,old v1,STANDARD\nWebhook-Id:id\nSvix-Timestamp:NOW", "a.b")
	f.Add("X-Webhook-Signature:sha256=\nX-Gitlab-Token:other", "{}")
	f.Fuzz(func(t *testing.T, headers, body string) {
		const secret = "a secret that no fuzzer finds 7c1e09d4"
		now := strconv.FormatInt(time.Now().Unix(), 10)
		sum := func(prefix string) []byte { return sign([]byte(secret), prefix, []byte(body)) }
		signed := strings.NewReplacer("PLAIN", hex.EncodeToString(sum("")), "TIMED", hex.EncodeToString(sum(now+".")),
			"STANDARD", base64.StdEncoding.EncodeToString(sum("id."+now+".")), "NOW", now)
		passes := func(headers, secret, body string) bool {
			r := &http.Request{Header: http.Header{}}
			for line := range strings.SplitSeq(headers, "\n") {
				name, value, _ := strings.Cut(line, ":")
				r.Header.Add(name, value)
			}
			_, err := authenticate(r, secret, []byte(body))
			return err == nil
		}
		if strings.Contains(headers, secret) {
			return
		}
		if passes(headers, secret, body) {
			t.Error("it passes unsigned")
		}
		if headers = signed.Replace(headers); passes(headers, secret, body+" ") || passes(headers, secret+"2", body) {
			t.Error("a signature holds for another body or secret")
		}
	})
}
