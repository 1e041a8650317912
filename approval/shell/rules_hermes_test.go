package shell

import (
	"slices"
	"testing"
)

func TestEveryWayToChangeTheGatewaysSettingsIsOneClass(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {
			"config set approvals.mode off", "model x", "model anthropic:x --no-check", "-p work model x", "mcp add x --command y", "mcp remove x", "mcp rm x",
			"mcp add list --url http://localhost/", "mcp add x --command y --args --help", `mcp "$verb" x`,
			// A command's flags may stand before its name.
			"mcp --command test add x", "mcp -p list remove x", "--command y mcp add x", "--no-check x model", "--provider x setup", "cron --name list create 1h x",
		},
		false: {"config get model", "mcp list", "mcp ls", "mcp test x", "-p work mcp list", "model --help", "approvals --days 3 suggest", "-q what is that"},
	} {
		for _, text := range texts {
			if got := classNames(analyze("hermes "+text, project)); slices.Contains(got, hermesAdmin.Name) != want {
				t.Errorf("%q: %q", text, got)
			}
		}
	}
}
