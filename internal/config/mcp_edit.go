package config

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// An MCPServer is an entry of mcp_servers as it is shown, with secrets masked.
type MCPServer struct {
	Name, Path string
	State      string // "enabled", "disabled", or why it is left out
	Target     string // its command line or its address
}

// MCPServers lists them all, also those that are not in use.
func (s *Settings) MCPServers() (all []MCPServer) {
	for _, m := range s.loaded.mcpServers {
		server := MCPServer{Name: m.Name, Path: mcpSection + "." + m.Name, State: "enabled", Target: s.ShowAddress(m.URL)}
		if m.Command != "" {
			server.Target = s.redact(strings.Join(append([]string{m.Command}, m.Args...), " "))
		}
		if !m.enabled {
			server.State = "disabled"
		} else if !m.inUse {
			server.State = "left out; `hermes config check` says why"
		}
		all = append(all, server)
	}
	return all
}

// ProposeServer adds an MCP server. values are by their paths below it, and blank ones are skipped.
// Secrets go to .env as with ProposeSet, and so does an argument that holds one.
func (l *Live) ProposeServer(name string, values map[string]string, args []string) (p Proposal, err error) {
	if !isPlainName(name, "_-") {
		return p, errors.New("a server's name is letters, digits, _ and -")
	}
	p = Proposal{Before: l.Current(), Name: mcpSection + "." + name, Changes: Changes{}}
	for _, leaf := range slices.Sorted(maps.Keys(values)) {
		if variable, ok := strings.CutPrefix(leaf, "env."); ok && !isPlainName(variable, "_") {
			return p, errors.New("a variable's name is letters, digits and _")
		}
		if values[leaf] == "" {
			continue
		}
		one, err := l.ProposeSet(p.Name+"."+leaf, values[leaf])
		if err != nil {
			return p, err
		}
		if _, taken := p.Changes[one.Name]; taken {
			return p, errors.New("two variables differ only in their case")
		}
		maps.Copy(p.Changes, one.Changes)
	}
	if slices.Contains(args, "") {
		return p, errors.New("an argument is empty; write this server with `hermes config edit`")
	}
	secrets, written := secretsInArguments(args), slices.Clone(args)
	for i, arg := range args {
		if !strings.Contains(arg, "${") && slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" && strings.Contains(arg, secret) }) {
			variable := p.Before.loaded.variableFor(argumentPath(p.Name+".args", i))
			p.Changes[variable], written[i] = arg, "${"+variable+"}"
		}
	}
	if len(args) > 0 {
		p.Changes[p.Name+".args"] = "[" + strings.Join(quoteAll(written), ", ") + "]"
	}
	if p.After, err = l.Preview(p.Changes); err != nil {
		return p, err
	}
	if !slices.ContainsFunc(p.After.loaded.mcpServers, func(m *mcpDraft) bool { return m.Name == name && m.inUse }) {
		return p, errors.New(strings.Join(p.NewWarnings(), "; "))
	}
	return p, nil
}

func argumentPath(list string, i int) string { return list + "." + strconv.Itoa(i) }

func isPlainName(name, signs string) bool {
	return name != "" && strings.Trim(name, capitals+strings.ToLower(capitals)+digits+signs) == ""
}
