// Package shell reads a command as bash would and reports what is dangerous in it. It runs nothing and never looks at
// the file system.
//
// The walker (walk.go, expand.go) turns text into the simple commands that it would run. Each is looked up in the rule
// tables (rule.go, rules_*.go), which say how its options parse, what it launches in turn (call.go), and which classes
// (classes.go) it raises. The planner (steps*.go) reads the same commands for what they do to files.
package shell

// Limits past which a command is refused unread.
const (
	MaxBytes      = 1 << 20 // size of the text
	MaxDepth      = 100     // compound commands, substitutions, launchers and payloads inside one another
	MaxBraceWords = 20_000  // words made by brace expansion, in the whole text
)

// Env describes where a command would run.
type Env struct {
	Dir, Home, HermesHome string // working directory, the command's $HOME, the gateway's home
	Supervised            bool   // the gateway runs under a service manager
	PID                   int    // the gateway's pid, 0 if unknown
	Program               string // the gateway's file name, if not "hermes"
	MacOS                 bool
}

// Analysis is what a text would do. It does not change once returned.
type Analysis struct {
	Findings  []Finding  // every finding, without repeats; Block-level ones first
	NeedsHost []string   // short reasons why the text can only work outside the sandbox
	Commands  []*Command // every simple command, including those behind launchers and in payloads

	text string
	env  Env
	// intricate is set when the text holds more than plain commands joined by operators.
	intricate bool
}

// Level returns the highest level among the findings, or 0 if there are none.
func (a *Analysis) Level() Level {
	if len(a.Findings) == 0 {
		return 0
	}
	return a.Findings[0].Class.Level
}

// Finding is one reason not to run a text unasked.
type Finding struct {
	Class   *Class
	Detail  string   // optional, short
	Command *Command // nil for a finding about the text as a whole

	bySyntax bool // raised by a redirection or assignment, not by the program
}

// Subject returns the simple command that raised the finding, normalised and quoted, or "" if none did.
func (f Finding) Subject() string {
	if f.Command == nil {
		return ""
	}
	return f.Command.String()
}
