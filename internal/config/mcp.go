package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hermesgw/hermes/internal/tools/mcp"
)

const (
	mcpSection = "mcp_servers"
	// Keys of a server that ask for nothing that could fail to happen. The transport is detected.
	harmlessServerKeys = `type transport description tools.resources tools.prompts`
	// Keys of a server that Hermes knows, and that restrict nothing here.
	hermesServerKeys = `auth oauth sampling elicitation ssl_verify client_cert client_key keepalive_interval lazy protocol
		skip_preflight supports_parallel_tool_calls idle_timeout_seconds max_lifetime_seconds`
)

// An mcpDraft is a server as the user wrote it.
type mcpDraft struct {
	mcp.Server
	enabled, inUse bool
	trust          string
	keys           []*key
}

// mcpTable has keys for each server that doc declares.
func (d *draft) mcpTable(doc *document) (keys []*key) {
	for _, e := range doc.children(mcpSection) {
		m := &mcpDraft{Server: mcp.Server{Name: e.name}}
		at := func(leaf string) []string { return names(e.path + "." + leaf) }
		m.keys = []*key{
			{names: at("enabled"), field: boolean(&m.enabled), def: "true"},
			{names: at("command"), field: program(&m.Command), rare: true},
			{names: at("args"), field: arguments(&m.Args), rare: true},
			{names: at("env"), field: pairs(&m.Env), rare: true},
			{names: at("url"), field: scalar(&m.URL, parseURL, showURL), rare: true},
			{names: at("headers"), field: pairs(&m.Headers), rare: true},
			{names: at("timeout"), field: seconds(&m.Timeout), def: "120", rare: true},
			{names: at("connect_timeout"), field: seconds(&m.ConnectTimeout), def: "60", rare: true},
			{names: at("tools.include"), field: list(&m.Include), rare: true, blankCounts: true},
			{names: at("tools.exclude"), field: list(&m.Exclude), rare: true},
			{names: at("trust"), field: choice(&m.trust, "full", "untrusted"), def: "full"},
			{names: at("members"), field: list(&m.Members), rare: true},
		}
		d.mcpServers, keys = append(d.mcpServers, m), append(keys, m.keys...)
	}
	return keys
}

func (l *loader) resolveMCP() {
	section := l.doc.paths[mcpSection]
	if section == nil {
		return
	}
	if err := checkShape(section); err != nil {
		l.warnf("no MCP server is used: %v", err)
		return
	}
	for i, m := range l.mcpServers {
		e := section.children[i]
		if !m.enabled {
			continue
		}
		if err := cmp.Or(l.checkServerKeys(m, e, e), m.check()); err != nil {
			l.warnf("%s: the MCP server %s is left out: %v", e.source(), m.Name, err)
			continue
		}
		m.HasInclude, m.Untrusted = l.byName[e.path+".tools.include"].source != "", m.trust == "untrusted"
		m.Members = l.keepValid(l.byName[e.path+".members"], m.Members, func(s string) string {
			if strings.EqualFold(s, "all") || s == "*" {
				return "all"
			}
			return l.readAccount(s)
		}, "is ignored: write it as telegram:123456789, or all")
		l.MCP, m.inUse = append(l.MCP, m.Server), true
	}
	slices.SortFunc(l.MCP, func(a, b mcp.Server) int { return strings.Compare(a.Name, b.Name) })
}

// checkServerKeys refuses a key that it does not know, which may be a misspelt restriction.
func (l *loader) checkServerKeys(m *mcpDraft, server, section *entry) error {
	if section.value.Kind != yaml.MappingNode && !isBlank(section.value) {
		return fmt.Errorf("%s is a section; give it indented key: value lines", section.path)
	}
	for _, e := range section.children {
		switch leaf := strings.TrimPrefix(e.path, server.path+"."); {
		case l.byName[e.path] != nil, hasWord(harmlessServerKeys, leaf):
		case leaf == "tools":
			if err := l.checkServerKeys(m, server, e); err != nil {
				return err
			}
		case hasWord(hermesServerKeys, leaf):
			l.warnf("%s: %s is not supported and has no effect", e.source(), e.path)
		default:
			suggestion, _ := nearest(leaf, leaves(m.keys, server.path+"."))
			return fmt.Errorf("%s (line %d) is an unknown key; the nearest known key is %s", leaf, e.key.Line, suggestion)
		}
	}
	return nil
}

func (m *mcpDraft) check() error {
	for _, k := range m.keys {
		if k.malformed {
			return fmt.Errorf("%s is malformed; correct it", k.name)
		}
	}
	if (m.Command == "") == (m.URL == "") {
		return errors.New("it needs either command or url")
	}
	for _, pattern := range slices.Concat(m.Include, m.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil {
			return errors.New("a pattern under tools is malformed; close its [")
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(m.Env)), func(name string) bool { return name == "" || strings.Contains(name, "=") }) {
		return errors.New("env must be lines of NAME: value")
	}
	return nil
}
