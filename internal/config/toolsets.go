package config

import (
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/tools/mcp"
)

const ourToolsets = `terminal file web browser vision skills memory code_execution cronjob mcp`

// toolsetPlatforms each have a list of toolsets. The last three are the sources of tasks.
const toolsetPlatforms = ourPlatforms + ` cli cron webhook api_server`

// A toolsetDraft is the lists of toolsets as the user wrote them.
type toolsetDraft struct {
	disabled   []string
	byPlatform map[string]*[]string // under Hermes's names for platforms
}

func (d *draft) toolsetTable() []*key {
	t := &d.toolsets
	t.byPlatform = map[string]*[]string{}
	keys := []*key{{names: names("agent.disabled_toolsets"), field: list(&t.disabled), strict: true}}
	for platform := range strings.FieldsSeq(toolsetPlatforms) {
		t.byPlatform[platform] = new([]string)
		keys = append(keys, &key{names: names("platform_toolsets." + platform), field: list(t.byPlatform[platform]), strict: true, rare: true})
	}
	return keys
}

// Offers reports whether the model has a toolset on a platform. The terminal chat's platform is "terminal".
func (s *Settings) Offers(platform, toolset string) bool {
	if platform == "terminal" {
		platform = "cli"
	}
	l := s.loaded
	if Covers(l.toolsets.disabled, toolset) {
		return false
	}
	listed := l.toolsets.byPlatform[platform]
	if listed == nil || *listed == nil {
		return true
	}
	if toolset != "mcp" {
		return Covers(*listed, toolset)
	}
	// Servers cannot be chosen by platform, so a list that names only some gets none.
	namesAll := len(s.MCP) > 0 && !slices.ContainsFunc(s.MCP, func(m mcp.Server) bool { return !namesServer(*listed, m.Name) })
	return !slices.Contains(*listed, "no_mcp") && (namesAll || Covers(*listed, toolset))
}

// Covers reports whether a list has a toolset, by its name or in one of Hermes's bundles.
func Covers(list []string, toolset string) bool {
	return slices.ContainsFunc(list, func(name string) bool {
		switch name = strings.ToLower(name); name {
		case "all", "*":
			return true
		case "safe", "hermes-webhook":
			return hasWord("web vision", toolset)
		case "debugging":
			return hasWord("terminal file web", toolset)
		}
		return name == toolset || strings.HasPrefix(name, "hermes-")
	})
}

func namesServer(list []string, server string) bool {
	return slices.Contains(list, "mcp-"+server) || slices.Contains(list, server) && !hasWord(ourToolsets, server)
}

func (l *loader) resolveToolsets() {
	k := l.byName["agent.disabled_toolsets"]
	for _, name := range l.toolsets.disabled {
		if meant, distance := nearest(strings.ToLower(name), strings.Fields(ourToolsets)); distance == 1 || distance == 2 && len(meant) > 5 {
			l.toolsets.disabled = append(l.toolsets.disabled, meant)
			l.warnAbout(k, "has "+name+", which is taken as "+meant+"; correct it")
		}
	}
	l.MCP = slices.DeleteFunc(l.MCP, func(m mcp.Server) bool { return namesServer(l.toolsets.disabled, m.Name) })
	for platform := range strings.FieldsSeq(toolsetPlatforms) {
		listed := *l.toolsets.byPlatform[platform]
		if len(l.MCP) > 0 && !l.Offers(platform, "mcp") && !Covers(l.toolsets.disabled, "mcp") && !slices.Contains(listed, "no_mcp") {
			l.warnAbout(l.byName["platform_toolsets."+platform], "leaves out the MCP servers; add mcp to offer them, or no_mcp to say so")
		}
	}
}
