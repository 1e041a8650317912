package local

import (
	"cmp"

	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/sandbox"
)

// Policy returns what a session may reach now. Unlike Files, it does not need the session's Dir to exist.
func (b *Backend) Policy(s sandbox.Session) (*pathguard.Policy, error) {
	policy, err := b.policy(b.config(s, b.opts.Settings()), pathguard.New)
	if err == nil {
		policy.Dir = cmp.Or(s.Dir, policy.Dir)
	}
	return policy, err
}
