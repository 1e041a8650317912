package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// A command is something that a person tells the gateway rather than the model.
type command struct {
	names     []string
	arguments string
	help      string
	needs     authz.Action
	run       func(g *Gateway, tx *store.Tx, in incoming, argument string)
}

func commands() []command {
	return []command{
		{names: []string{"new", "reset", "clear"}, help: "start a new conversation", needs: authz.Talk, run: confirmed("new")},
		{names: []string{"stop"}, help: "stop the present work, or cancel its prompt", needs: authz.Talk, run: (*Gateway).stop},
		{names: []string{"approve"}, arguments: "[session|always] [number]", help: "approve the waiting request", needs: authz.Talk, run: (*Gateway).approve},
		{names: []string{"deny"}, arguments: "[number]", help: "refuse the waiting request", needs: authz.Talk, run: (*Gateway).deny},
		{names: []string{"run"}, arguments: "COMMAND", help: "run a shell command without the model; !COMMAND does the same", needs: authz.RunDirectly, run: (*Gateway).runDirectly},
		{names: []string{"queue"}, arguments: "MESSAGE", help: "send a message to be answered after the present work, as any is", needs: authz.Talk, run: (*Gateway).queueMessage},
		{names: []string{"steer"}, arguments: "MESSAGE", help: "add a message to the present work, at its next step", needs: authz.Talk, run: (*Gateway).steer},
		{names: []string{"bg", "background"}, arguments: "TASK", help: "have a separate task done meanwhile, and answered here", needs: authz.UseTools, run: (*Gateway).startBackground},
		{names: []string{"title"}, arguments: "[NAME|off]", help: "name this conversation, so that /new keeps it", needs: authz.Talk, run: order(titleOrder)},
		{names: []string{"sessions"}, help: "list your titled conversations here", needs: authz.Talk, run: (*Gateway).listSessions},
		{names: []string{"resume"}, arguments: "NAME", help: "bring a titled conversation back", needs: authz.Talk, run: (*Gateway).resumeSession},
		{names: []string{"undo"}, help: "forget the last exchange; files stay as they are", needs: authz.Talk, run: confirmed("undo")},
		{names: []string{"retry"}, help: "answer the last message again", needs: authz.Talk, run: order("retry")},
		{names: []string{"compress"}, arguments: "[focus]", help: "summarise the older part of the conversation", needs: authz.Talk, run: order("compress")},
		{names: []string{"usage"}, help: "show this conversation's use of tokens", needs: authz.Talk, run: order("usage")},
		{names: []string{"model"}, arguments: "[provider:model]", help: "show or change this conversation's model", needs: authz.Talk, run: order("model")},
		{names: []string{"personality"}, arguments: "[NAME|TEXT|off]", help: "show or change the manner of this conversation's answers", needs: authz.Talk, run: order("personality")},
		{names: []string{"skill"}, arguments: "NAME [request]", help: "use a skill; /NAME does the same", needs: authz.UseTools, run: order("skill")},
		{names: []string{"memory"}, help: "show what is remembered about you here", needs: authz.UseTools, run: order("memory")},
		{names: []string{"cron"}, arguments: "[list|add|edit|pause|resume|run|remove]", help: "manage scheduled jobs", needs: authz.UseTools, run: order("cron")},
		{names: []string{"rollback"}, arguments: "[number]", help: "list what can be undone, or put it back; 1 is the newest", needs: authz.UseTools, run: order("rollback")},
		{names: []string{"reload_mcp", "reload-mcp"}, help: "reconnect the MCP servers", needs: authz.Administer, run: confirmed("reload-mcp")},
		{names: []string{"yolo"}, help: "switch this conversation's approval prompts off or on", needs: authz.Administer, run: (*Gateway).toggleYOLO},
		{names: []string{"sethome"}, help: "make this chat the one that hermes send writes to", needs: authz.Administer, run: order("sethome")},
		{names: []string{"admit"}, arguments: "PLATFORM REQUEST", help: "admit a stranger who asked for access, as a member", needs: authz.Administer, run: (*Gateway).admit},
		{names: []string{"users"}, arguments: "[promote|demote|revoke PLATFORM:ID]", help: "list who is admitted, or change it", needs: authz.Administer, run: (*Gateway).users},
		{names: []string{"approvals"}, arguments: "[withdraw ID]", help: "list the standing approvals, or end one", needs: authz.ApproveOwn, run: (*Gateway).approvals},
		{names: []string{"restart"}, help: "restart the gateway; nothing is lost", needs: authz.Administer, run: (*Gateway).restart},
		{names: []string{"status"}, help: "show the state of this conversation and the gateway", needs: authz.Talk, run: (*Gateway).showStatus},
		{names: []string{"platform", "platforms"}, help: "show each platform's state", needs: authz.Administer, run: (*Gateway).showPlatforms},
		{names: []string{"whoami"}, help: "show your id and role", needs: authz.Talk, run: (*Gateway).whoami},
		{names: []string{"help", "start", "commands"}, help: "list the commands", needs: authz.Talk, run: (*Gateway).help},
	}
}

// Menu lists the chat commands for a platform's menu.
func Menu() []platforms.Command {
	var menu []platforms.Command
	for _, c := range commands() {
		menu = append(menu, platforms.Command{Name: c.names[0], Arguments: c.arguments, Help: c.help})
	}
	return menu
}

func findCommand(name string) (command, bool) {
	if name != "" {
		for _, c := range commands() {
			if slices.Contains(c.names, name) {
				return c, true
			}
		}
	}
	return command{}, false
}

func (g *Gateway) runCommand(tx *store.Tx, in incoming, name, argument string) {
	switch c, known := findCommand(name); {
	case !known && insteadOf(name) != "":
		g.reply(tx, in, fmt.Sprintf("This gateway has no /%s. %s", name, insteadOf(name)))
	case !known:
		g.reply(tx, in, fmt.Sprintf("There is no command /%s; /help lists them. To say this to the agent, put a word in front of it.", name))
	case !in.Role.May(c.needs):
		g.decline(tx, in, "/"+c.names[0], fmt.Sprintf("A %s may not use /%s. /whoami says how to get more access.", in.Role, name))
	case !g.allows(in, c, argument):
		g.decline(tx, in, "/"+c.names[0], "That is not among the commands that an owner allows here; /help lists them.")
	default:
		c.run(g, tx, in, argument)
	}
}

// allows applies the platform's list of commands. Answering a prompt and stopping always work.
func (g *Gateway) allows(in incoming, c command, argument string) bool {
	m := g.Settings.Manners(in.Chat.Platform)
	listed := m.Commands
	if in.Chat.Group {
		listed = m.GroupCommands
	}
	essential := slices.Contains([]string{"help", "whoami", "stop", "approve", "deny"}, c.names[0])
	if essential || len(listed) == 0 || in.Role.May(authz.Administer) {
		return true
	}
	isListed := func(name string) bool { return slices.Contains(listed, name) }
	if words := strings.Fields(strings.ToLower(argument)); c.names[0] == "skill" && len(words) > 0 && isListed(words[0]) {
		return true
	}
	return slices.ContainsFunc(c.names, isListed)
}

// order has a command wait for its turn.
func order(name string) func(*Gateway, *store.Tx, incoming, string) {
	return func(g *Gateway, tx *store.Tx, in incoming, argument string) {
		g.enqueue(tx, in, queue.Item{Kind: queue.Order, Name: name, Text: argument})
	}
}

func (g *Gateway) help(tx *store.Tx, in incoming, _ string) {
	lines := []string{"Write to me, and I will answer or do the work. Commands:"}
	for _, c := range commands() {
		if in.Role.May(c.needs) && g.allows(in, c, "") {
			lines = append(lines, strings.TrimSpace("/"+c.names[0]+" "+c.arguments)+": "+c.help)
		}
	}
	g.reply(tx, in, strings.Join(lines, "\n"))
}
