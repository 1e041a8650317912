package shell

import (
	"slices"
	"strings"
)

func gitRules() []rule {
	return []rule{
		{names: "git", valued: "-C -c --git-dir --work-tree --namespace --config-env", check: gitConfig, sub: []rule{
			{names: "push", valued: "-o --push-option --repo --receive-pack --exec", style: abbreviate, check: gitPush},
			{names: "clone fetch pull push ls-remote submodule", valued: "-u -b -o --upload-pack --branch", check: gitRemote},
			{names: "reset", style: abbreviate, with: "--hard", class: gitReset},
			{names: "clean", valued: "-e --exclude", style: abbreviate, with: "-f --force", check: gitCleans},
			{names: "branch", valued: "-u", style: abbreviate, check: gitBranchDelete},
			{names: "checkout", valued: "-b -B", without: "-p --patch --ours --theirs", operand: ". :/ *", class: gitDiscard},
			{names: "checkout switch", valued: "-b -B -c -C", with: "-f --force --discard-changes", class: gitDiscard},
			{names: "restore", valued: "-s --source", operand: ". :/ *", without: "-p --patch", check: gitRestore},
			{names: "stash", sub: []rule{{names: "clear", class: gitDiscard}}},
			{names: "reflog", sub: []rule{{names: "expire", class: gitDiscard}}},
			{names: "filter-branch filter-repo", without: "--analyze --dry-run", class: gitDiscard},
			{names: "filter-branch", valued: "--tree-filter --index-filter", check: scriptIn("--tree-filter --index-filter")},
			{names: "rebase difftool", valued: "-x -s -X --exec --extcmd", check: scriptIn("-x --exec --extcmd")},
			{names: "bisect", sub: []rule{{names: "run", style: ordered, check: launches(0)}}},
			{names: "submodule", sub: []rule{{names: "foreach", style: ordered, check: func(c *call) { c.shell(joined(c.operands)) }}}},
		}},
	}
}

// gitConfig checks the -c settings that hold commands.
func gitConfig(c *call) {
	for _, setting := range c.values("-c") {
		key, value, _ := strings.Cut(setting.text, "=")
		key = strings.ToLower(key)
		script, isShell := strings.CutPrefix(value, "!")
		switch {
		case isShell || among(key, "core.pager core.editor core.sshcommand core.fsmonitor sequence.editor diff.external") || strings.HasPrefix(key, "pager."):
			c.shell(setting.with(script))
		case key == "clean.requireforce" && c.operand(0) == "clean":
			c.flag(gitClean, "")
		case strings.HasPrefix(key, "alias."):
			c.shell(setting.with("git "+script+` "$@"`), c.operands...)
		}
	}
}

func (o *options) isDryRun() bool { return o.has("-n --dry-run") && !o.has("--no-dry-run") }

func gitCleans(c *call) {
	if !c.isDryRun() {
		c.flag(gitClean, "")
	}
}

func gitPush(c *call) {
	if c.isDryRun() {
		return
	}
	refspec := func(prefix string) bool {
		return slices.ContainsFunc(c.operands, func(w word) bool { return len(w.text) > 1 && strings.HasPrefix(w.text, prefix) })
	}
	if c.has("-f --force --force-with-lease --mirror") || refspec("+") {
		c.flag(gitForcePush, "")
	}
	if len(c.operands) > 2 && c.operands[0].splits {
		c.flag(unknownEffect, "an unquoted expansion may hold options")
	}
	if c.has("-d --delete --prune") || refspec(":") {
		c.flag(gitPushDelete, "")
	}
}

func gitRemote(c *call) {
	scriptIn("--upload-pack")(c)
	for i, operand := range c.operands {
		host, path, ok := remotePath(operand.text)
		switch isURL := strings.HasPrefix(path, "//"); {
		case !ok:
		case host == "ext" && strings.HasPrefix(path, ":"):
			c.flag(toolExec, "")
		case isURL && strings.Contains(host, "ssh"), !isURL && (i == 0 || strings.Contains(host, "@")): // later operands may be refspecs
			c.w.needHost(sshKeys)
			fallthrough
		case isURL:
			c.w.checkHost(c.Command, hostOf(operand.text))
		}
	}
	if c.verb == "clone" && len(c.operands) == 2 {
		c.write(byCopy, c.operands[1])
	}
}

func gitBranchDelete(c *call) {
	if c.has("-D") || c.has("-d --delete") && c.has("-f --force") {
		c.flag(gitBranch, "")
	}
}

func gitRestore(c *call) {
	if !c.has("-S --staged") || c.has("-W --worktree") {
		c.flag(gitDiscard, "")
	}
}
