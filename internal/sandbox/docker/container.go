package docker

import (
	"context"
	"os"

	"github.com/hermesgw/hermes/internal/sandbox/remote"
)

type container struct {
	*Engine
	spec remote.Spec
}

func (c *container) Exec(ctx context.Context, e remote.Exec) (string, error) {
	return remote.OverStreams(ctx, e, c.opts.Program.Shell("exec", "--interactive", "--workdir", "/", c.spec.Name))
}

func (c *container) Console() remote.Shell {
	// The keys that would detach the client are a sequence that no input holds.
	return c.opts.Program.Console("exec", "--interactive", "--tty", "--detach-keys", "ctrl-@,ctrl-^,ctrl-@,ctrl-_", "--workdir", "/", c.spec.Name)
}

func (c *container) Stop(ctx context.Context) error {
	end := c.remove
	if c.opts.Folders.Persistent {
		end = c.stop
	}
	if err := end(ctx, c.spec.Name); err != nil {
		return err
	}
	return os.RemoveAll(c.opts.Folders.Credentials(c.spec))
}

// A mounted is a container on this machine.
type mounted struct{ *container }

func (m mounted) CredentialFolder() string { return m.opts.Folders.Credentials(m.spec) }
