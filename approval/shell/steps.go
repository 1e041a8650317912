package shell

import (
	"cmp"
	"slices"
	"strings"
)

// An Action is what a step does to its files.
type Action int

// The actions.
const (
	Delete    Action = iota // removes Files: folders with Recursive, and empty ones with Folders
	Overwrite               // writes into Files, through links
	Rewrite                 // puts new files in their place
	Touch                   // makes them or adds to them
	Copy                    // writes Files into or over Into
	Move                    // renames them there
	Link                    // puts new files there, as ln and install do
	Enter                   // changes to the folder in Files
	Find                    // deletes what the expression in Args selects under Files
	GitClean                // git clean, with the options in Args and the pathspecs in Files
	GitRevert               // git sets the pathspecs in Files, or everything, to Source or the index
	Unseen                  // destroys files in a way that cannot be followed
	Caveat                  // destroys no files, but does something else that is not undone
	Other                   // a program that needs no approval, and may change anything
)

// An Operand is a word that names files. A relative one starts at Dir.
type Operand struct {
	Dir, Text string
	Glob      bool // every wildcard in Text is live
}

// A Step is one thing that a text does to files.
type Step struct {
	Action Action
	Files  []Operand
	Into   Operand
	Args   []string
	// Dir is where git runs, and Source the commit that it takes files from.
	Dir, Source string

	Recursive, Folders bool
	// Exact says that Into is the new name even if it is a folder, and NoFollow if it is a link to one.
	Exact, NoFollow bool
	// Keeps says that what is already at Into stays, and Plain that only regular files arrive.
	Keeps, Plain bool
	// Ambiguous says that the first of Files may be git's Source, and Force that changing branch discards changes.
	Ambiguous, Force bool
	// Guarded says that nothing more runs if this step fails.
	Guarded bool

	// Unknown says why there may be other files than these. After names a program that may change them first.
	Unknown, After string
}

func (s *Step) destroys() bool {
	return s.Action != Touch && s.Action != Enter && s.Action != Caveat && s.Action != Other && !s.Keeps
}

const (
	// readers change no file, and nothing about how later commands are read.
	readers = ": true false echo printf pwd test [ sleep wait exit break continue ls cat head tail wc grep egrep fgrep rg du df stat file " +
		"date whoami id uname hostname which type basename dirname realpath readlink seq cut tr tac nl jq diff cmp less more column " +
		"md5sum sha1sum sha256sum xargs export local readonly"
	// plainLaunchers start a command on the same files, unless they have one of launcherTwists.
	plainLaunchers = "command builtin exec eval env sudo doas nohup setsid time nice timeout stdbuf ionice chrt taskset flock busybox sh bash dash"
	launcherTwists = "-C -D -R -S -i -O +O -f -o --chdir --chroot --split-string --login --output"
	// These change how words expand, or which program runs.
	tellingVariables = "HOME PATH IFS CDPATH GLOBIGNORE ENV SHELLOPTS POSIXLY_CORRECT VERSION_CONTROL XDG_CONFIG_HOME"

	atRunTime = "which files it reaches is only decided when it runs"
)

// A planner turns the commands that the walker found into steps.
type planner struct {
	*walker
	steps   []Step
	starts  map[*Command]bool // those that start others
	flagged map[*Command]*Class
}

// Steps returns, in order, what a text does to files, or nothing if it can destroy none. Like Analyze, it never looks
// at the file system.
func Steps(text string, env Env) (steps []Step) {
	unreadable := []Step{{Action: Unseen, Unknown: "the command cannot be read"}}
	defer func() {
		if recover() != nil {
			steps = unreadable
		}
	}()
	p := planner{walker: walkText(text, env)}
	if p.refused {
		return unreadable
	}
	p.plan()
	if !slices.ContainsFunc(p.steps, func(s Step) bool { return s.destroys() }) {
		return nil
	}
	// The parser is given a mended text, which may spell a name otherwise.
	if _, source, _ := parse(text); !strings.HasPrefix(source, text) || strings.Contains(text, "\r") || len(p.functions)+len(p.aliases) > 0 {
		return append(p.steps, Step{Action: Unseen, Unknown: atRunTime})
	}
	return p.steps
}

func (p *planner) index() {
	p.starts, p.flagged = map[*Command]bool{}, map[*Command]*Class{}
	for _, c := range p.Commands {
		p.starts[c.Parent] = true
	}
	for _, f := range p.Findings {
		if !f.bySyntax && !isUnseen(p.flagged[f.Command]) {
			p.flagged[f.Command] = f.Class
		}
	}
}

func (p *planner) plan() {
	p.index()
	var (
		upset string // the first program that may have changed anything
		racer = -1   // the first step that the present command may still run before
		stays bool   // that step is in the background
	)
	for _, c := range p.Commands {
		from := len(p.steps)
		if !c.unordered && !stays {
			racer = -1
		}
		p.redirections(c)
		if slices.ContainsFunc(slices.Concat(c.assigns, c.words), isTelling) {
			upset = cmp.Or(upset, "a variable")
		}
		followed := p.follow(c)
		for i := from; i < len(p.steps); i++ {
			p.steps[i].After = upset
		}
		name := cmp.Or(c.Name, "a program")
		if !followed {
			upset = cmp.Or(upset, name)
		}
		if racer >= 0 && (!followed || among(c.Name, "cp mv ln cd git") && from < len(p.steps)) {
			for ; racer < from; racer++ {
				p.steps[racer].After = cmp.Or(p.steps[racer].After, name)
			}
		}
		if c.unordered && racer < 0 {
			racer = from
		}
		stays = stays || c.detached
	}
}

// Lasts reports whether a prompt for the class has to say if it can be undone.
func (c *Class) Lasts() bool { return c.Destructive || c == gitForcePush || c == gitPushDelete }

// isUnseen reports whether a class means that files may go.
func isUnseen(c *Class) bool {
	switch c {
	case recursiveDelete, deleteOutside, xargsDelete, findExecRm, findDelete, rsyncDelete, shredFiles, deleteSensitive, formatImage, alterDisk,
		gitReset, gitDiscard, gitClean, unknownEffect, malformed, editSystem, editSensitive:
		return true
	}
	return false
}

func isTelling(w word) bool {
	name, _, ok := strings.Cut(w.text, "=")
	return ok && (among(name, tellingVariables) || hasAnyPrefix(name, "BASH LD_ GIT_"))
}

func (p *planner) redirections(c *Command) {
	for _, r := range c.redirects {
		_, isSocket := socketHost(r.target.text)
		if !strings.Contains(r.op, ">") || isSocket || isStream(r.target) {
			continue
		}
		action := Overwrite
		if strings.HasSuffix(r.op, ">>") {
			action = Touch
		}
		p.add(c, Step{Action: action}, r.target)
	}
}

func isStream(file word) bool {
	return file.process != nil || among(file.text, "/dev/null /dev/zero /dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2")
}

// follow adds the steps of a command's program, and reports whether those are all that it changes.
func (p *planner) follow(c *Command) bool {
	if len(c.words) == 0 {
		return true
	}
	program, class := c.words[0], p.flagged[c]
	standard := c.Name != "" && !program.guess && among(strings.TrimSuffix(program.text, c.Name)+"x", "x /bin/x /usr/bin/x")
	from := len(p.steps)
	followed := standard && p.program(c)
	switch {
	case followed && class != toolExec && class != unknownEffect:
		return !slices.ContainsFunc(p.steps[from:], func(s Step) bool { return s.Unknown != "" })
	case isUnseen(class) || !standard && among(c.Name, "rm mv cp shred truncate"):
		p.unseen(c)
	case class != nil:
		p.steps = append(p.steps, Step{Action: Caveat, Unknown: "what " + cmp.Or(c.Name, "it") + " does is not saved"})
	default:
		p.steps = append(p.steps, Step{Action: Other, Unknown: "what " + cmp.Or(c.Name, "another program") + " does"})
	}
	return false
}

func (p *planner) unseen(c *Command) {
	why := atRunTime
	if c.Name != "" {
		why = "what " + c.Name + " destroys is only known when it runs"
	}
	p.steps = append(p.steps, Step{Action: Unseen, Unknown: why})
}

// isPlainLauncher reports whether c does no more than start commands that the walker has seen.
func (p *planner) isPlainLauncher(c *Command) bool {
	if !among(c.Name, plainLaunchers) || !p.starts[c] && len(c.words) > 1 {
		return false
	}
	o := p.optionsOf(c)
	if among(c.Name, shells) {
		return o.has("-c") && !slices.ContainsFunc(o.flags, func(f option) bool { return !among(f.name, "-c -e -u -x -l") && f.value.text != "pipefail" })
	}
	return c.Name == "stdbuf" || !o.has(launcherTwists)
}

// optionsOf parses c's arguments as the classifier does.
func (p *planner) optionsOf(c *Command) options {
	rules := p.rules[c.Name]
	return rules[max(0, slices.IndexFunc(rules, func(r *rule) bool { return r.valued != "" }))].parse(c.words[1:])
}
