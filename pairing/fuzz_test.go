package pairing

import (
	"strings"
	"testing"
	"time"
)

func FuzzCode(f *testing.F) {
	const code, claim = "ABCD2345", "CLAIM-ABCDEFGHIJKLMNOPQRST"
	for _, typed := range []string{"abcd-2345 ", "ABCD234", "", " /start " + strings.ToLower(claim), claim + " please"} {
		f.Add(typed)
	}
	now, salt := time.Now(), []byte("salt")
	sealed := sealedCode{Salt: salt, Hash: hash(salt, code), Expires: now.Add(Lifetime)}
	f.Fuzz(func(t *testing.T, typed string) {
		characters := strings.Join(strings.FieldsFunc(typed, func(r rune) bool { return r == ' ' || r == '-' }), "")
		if sealed.opens(typed, now) != strings.EqualFold(characters, code) || sealed.opens(typed, now.Add(Lifetime+time.Second)) {
			t.Error("it is judged wrongly as a pairing code")
		}
		found, ok := ParseClaim(typed)
		if rest := strings.TrimSpace(strings.Replace(typed, found, "", 1)); ok && (len(found) != len(claim) || rest != "" && rest != "/start") {
			t.Errorf("%q is taken for a claim code, beside %q", found, rest)
		}
	})
}
