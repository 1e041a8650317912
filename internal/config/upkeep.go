package config

import (
	"encoding/hex"
	"errors"
	"strings"
)

const acknowledgedKey = "security.acked_advisories"

// Upkeep configures installs, updates and advisories.
type Upkeep struct {
	// TirithMirror and TirithSHA256 are empty for the makers' release and its pinned sum.
	TirithMirror, TirithSHA256 string
	ReleaseURL                 string // empty if unset
	Acknowledged               []string

	allowInstalls, disableInstalls bool
}

func (u *Upkeep) table() []*key {
	return []*key{
		{names: names("security.allow_lazy_installs"), field: boolean(&u.allowInstalls), def: "true", safe: "false"},
		{names: names("HERMES_DISABLE_LAZY_INSTALLS"), field: boolean(&u.disableInstalls), safe: "true", rare: true},
		// A default in place of these would fetch from where the user did not choose.
		{names: names("security.tirith_mirror"), field: address(&u.TirithMirror), strict: true, rare: true},
		{names: names("security.tirith_sha256"), field: checksum(&u.TirithSHA256), strict: true, rare: true},
		{names: names("HERMES_RELEASE_URL", "updates.release_url"), field: address(&u.ReleaseURL)},
		{names: names(acknowledgedKey), field: list(&u.Acknowledged)},
	}
}

// LazyInstalls reports whether a missing program may be fetched unasked.
func (u Upkeep) LazyInstalls() bool { return u.allowInstalls && !u.disableInstalls }

func checksum(dst *string) field {
	return scalar(dst, func(s string) (string, error) {
		if sum, err := hex.DecodeString(s); err != nil || len(sum) != 32 {
			return "", errors.New("must be 64 hexadecimal digits, as sha256sum prints them")
		}
		return strings.ToLower(s), nil
	}, verbatim)
}
