package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/internal/tools/browser"
	"github.com/hermesgw/hermes/internal/tools/contextfiles"
	"github.com/hermesgw/hermes/internal/tools/files"
	"github.com/hermesgw/hermes/internal/tools/mcp"
	"github.com/hermesgw/hermes/internal/tools/memory"
	"github.com/hermesgw/hermes/internal/tools/skills"
	"github.com/hermesgw/hermes/internal/tools/web"
	"github.com/hermesgw/hermes/platforms"
)

// A toolbox holds the tools that outlive an edit of the settings. None starts anything until it is used.
type toolbox struct {
	*daemon
	processes *tools.Processes
	mcp       *mcp.Client
	browser   *browser.Browser
	skills    *skills.Library
	memory    *memory.Memory
	context   *contextfiles.Briefer
}

func newToolbox(d *daemon) *toolbox {
	live := d.config
	return &toolbox{
		daemon: d,
		processes: tools.NewProcesses(tools.ProcessOptions{
			DB: d.db, Runner: d.backend, Redactor: d.redactor, Trail: d.trail, Log: d.log,
			Ended: func(tx *store.Tx, chat platforms.Chat, user platforms.User, text string, wake bool) {
				d.gateway.Notify(tx, chat, user, text, wake)
			},
		}),
		mcp: mcp.New(d.mcpOptions(d.redactor, d.log)),
		browser: browser.New(browser.Options{
			Guard: d.guard, Redactor: d.redactor, Dir: filepath.Join(d.home, "browser"), Path: live.Current().Browser.Path,
			Files: d.backend, Model: d.defaultProvider,
		}),
		skills: skills.New(skills.Options{
			Dir: filepath.Join(d.home, "skills"), DB: d.db, Redactor: d.redactor, Log: d.log,
			Variable:       live.SkillVariable,
			CredentialFile: func(path string) (string, bool) { return live.Current().CredentialFile(path) },
		}),
		memory: memory.New(memory.Options{Dir: filepath.Join(d.home, "memories"), Redactor: d.redactor, Heir: d.isHeir(d.db), Enabled: func() (notes, profile bool) {
			m := live.Current().Memory
			return m.Enabled, m.UserProfile
		}}),
		context: contextfiles.New(contextfiles.Options{Home: d.home, Folder: d.backend.localFolder, Files: d.backend, Redactor: d.redactor, Log: d.log}),
	}
}

func (a *app) mcpOptions(redactor *redact.Redactor, log *slog.Logger) mcp.Options {
	return mcp.Options{
		Environ: os.Environ(), Dir: filepath.Join(a.home, "mcp"), Redactor: redactor, Log: log,
		Servers: func() []mcp.Server { return a.config.Current().MCP },
	}
}

func (t *toolbox) keepers() []tools.Keeper { return []tools.Keeper{t.skills, t.processes, t.browser} }

func (t *toolbox) close() {
	t.processes.Close()
	t.browser.Close()
	t.mcp.Close()
}

// reloadMCP is the chat command of that name.
func (t *toolbox) reloadMCP(ctx context.Context, c tools.Caller, _ string) string {
	if !c.Role.May(authz.Administer) {
		return "Only an owner may do that."
	}
	return t.mcp.Reload(ctx)
}

// listMemory is the chat command /memory.
func (t *toolbox) listMemory(_ context.Context, c tools.Caller, _ string) string {
	s := t.config.Current()
	if !s.Offers(c.Chat.Platform, "memory") || !s.Memory.Enabled && !s.Memory.UserProfile {
		return "Memory is switched off here."
	}
	return t.memory.List(c)
}

// offer gives the tools and briefs under these settings. model is nil if there is none.
func (t *toolbox) offer(s *config.Settings, model llm.Provider) ([]tools.Set, []tools.Briefer) {
	sets := []tools.Set{demotion{t.processes}}
	add := func(name string, needs authz.Action, all ...tools.Tool) {
		sets = append(sets, toolset{settings: s, name: name, set: tools.NewFixed(needs, all...)})
	}
	// A backend that is not here must not mean the host instead.
	if s.Terminal.Disabled == "" {
		add("terminal", authz.UseTools, tools.Terminal{
			Runner: t.backend, Redactor: t.redactor, Timeout: s.Terminal.Timeout, Processes: t.processes, Elsewhere: s.Terminal.Backend.Name != "local",
		}, t.processes)
		add("code_execution", authz.UseTools, tools.Code{Runner: t.backend, Redactor: t.redactor})
		add("file", authz.UseTools, files.Tools(t.backend, t.redactor)...)
	}
	outside := web.Options{Guard: t.guard, Redactor: t.redactor, Search: web.Search(s.Web), Model: model}
	if s.Terminal.Disabled == "" {
		outside.Files = t.backend
	}
	for _, tool := range web.Tools(outside) {
		name, _, _ := strings.Cut(tool.Describe().Name, "_") // web or vision
		add(name, authz.Talk, tool)
	}
	sets = append(sets, toolset{settings: s, name: "browser", set: browserSet{t.browser, tools.NewFixed(authz.UseTools, t.browser.Tools()...)}})
	sets = append(sets, toolset{settings: s, name: "cronjob", set: t.jobs()})
	skills := toolset{settings: s, name: "skills", set: t.skills, briefer: t.skills}
	memory := toolset{settings: s, name: "memory", set: t.memory, briefer: t.memory}
	return append(sets, skills, memory, toolset{settings: s, name: "mcp", set: t.mcp}), []tools.Briefer{t.backend, t.context, skills, memory}
}

// A demotion has no tools. Before someone who is no owner gets any, it ends what they started as one.
type demotion struct{ processes *tools.Processes }

func (d demotion) Tools(ctx context.Context, c tools.Caller) []tools.Tool {
	if !c.Owner {
		d.processes.Demote(ctx, c.Workspace())
	}
	return nil
}

// A browserSet is empty while there is no Chromium.
type browserSet struct {
	browser *browser.Browser
	all     tools.Fixed
}

func (b browserSet) Tools(ctx context.Context, c tools.Caller) []tools.Tool {
	if !b.browser.Available() {
		return nil
	}
	return b.all.Tools(ctx, c)
}

// A toolset is what the operator can switch off by one name, everywhere or on a platform.
type toolset struct {
	settings *config.Settings
	name     string
	set      tools.Set
	briefer  tools.Briefer
}

// offered gives a task nothing that the chat where it was set up lacks. It also keeps a person's
// memory from their tasks, whose answers can go to other chats.
func (t toolset) offered(c tools.Caller) bool {
	narrowed := len(c.Toolsets) > 0 && !config.Covers(c.Toolsets, t.name)
	return t.settings.Offers(c.Chat.Platform, t.name) && !narrowed && (c.Task == "" || t.name != "memory" && t.settings.Offers(c.Task, t.name))
}

// offersFiles reports whether a caller has a toolset that reads or makes files.
func offersFiles(s *config.Settings, c tools.Caller) bool {
	return slices.ContainsFunc([]string{"terminal", "code_execution", "file", "browser"}, func(name string) bool {
		return toolset{settings: s, name: name}.offered(c)
	})
}

func (t toolset) Tools(ctx context.Context, c tools.Caller) []tools.Tool {
	if !t.offered(c) {
		return nil
	}
	return t.set.Tools(ctx, c)
}

func (t toolset) Brief(c tools.Caller) string {
	if !t.offered(c) {
		return ""
	}
	return t.briefer.Brief(c)
}
