package shell

import (
	"slices"
	"strings"
)

// git adds the step of a git command that destroys files, and reports whether that is all that it changes.
func (p *planner) git(c *Command) bool {
	global := p.optionsOf(c)
	verb := global.operand(0)
	o := (&rule{valued: "-e -b -B -c -C -s --exclude --source --orphan", style: abbreviate}).parse(global.after(1))
	var s Step
	forced := o.has("-f --force --discard-changes")
	merges := verb == "reset" && o.has("--merge") // which discards what is staged: a part of what --hard does
	switch {
	case among(verb, "log diff show") && o.has("--output"):
		p.unseen(c)
		return false
	case among(verb, "status log diff show rev-parse ls-files blame describe"), verb == "clean" && o.isDryRun():
		return true
	case verb == "clean":
		s = cleanStep(o)
	case verb == "reset" && o.has("--hard"), merges:
		s = Step{Action: GitRevert, Source: "HEAD", Ambiguous: true, Force: true}
	case verb == "restore" && (!o.has("-S --staged") || o.has("-W --worktree")):
		source, _ := o.value("-s --source")
		if s = (Step{Action: GitRevert, Source: source.text}); s.Source == "" && o.has("-S --staged") {
			s.Source = "HEAD"
		}
	case verb == "switch" && forced, verb == "checkout" && (forced || len(o.operands) > 0 && !o.has("-b -B --orphan")):
		s = Step{Action: GitRevert, Ambiguous: o.dashes != 0, Force: forced}
	case verb == "rm" && forced && !o.has("--cached"), verb == "stash" && among(o.operand(0), "drop clear"),
		verb == "worktree" && forced && o.operand(0) == "remove", verb == "checkout-index" && forced, verb == "read-tree" && o.has("-u"):
		p.unseen(c)
		return false
	default:
		return false
	}

	var sure bool
	s.Dir, sure = p.gitFolder(c, global)
	if !sure || o.has("-p -i -m --patch --interactive --orphan --recurse-submodules --pathspec-from-file") || o.has("--merge") && !merges {
		s.Unknown = atRunTime
	}
	p.add(c, s, o.operands...)
	return true
}

// gitFolder gives where git runs, and whether that and all its words are known.
func (p *planner) gitFolder(c *Command, global options) (folder string, sure bool) {
	folder = c.Dir
	sure = c.Dir != "" && !c.strayed && !slices.ContainsFunc(c.words, func(w word) bool { return !p.isSure(c, w) })
	for _, flag := range global.flags {
		switch dir := flag.value.text; {
		case flag.name != "-C" || flag.value.glob:
			sure = sure && among(flag.name, "-P --no-pager")
		case strings.HasPrefix(dir, "/"):
			folder = dir
		default:
			folder += "/" + dir
		}
	}
	return folder, sure
}

// cleanStep keeps the options that choose files, spelled so that a dry run can take them.
func cleanStep(o options) Step {
	s := Step{Action: GitClean}
	for _, flag := range o.flags {
		switch {
		case among(flag.name, "-d -x -X"):
			s.Args = append(s.Args, flag.name)
		case o.matches(flag.name, "-f --force"):
			s.Args = append(s.Args, "-f")
		case o.matches(flag.name, "-e --exclude") && !flag.value.glob:
			s.Args = append(s.Args, "--exclude="+flag.value.text)
		case !o.matches(flag.name, "-q --quiet"):
			s.Unknown = atRunTime
		}
	}
	return s
}
