package tools

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/sandbox"
)

// A shellText is whole lines of input, read as a shell would.
type shellText struct {
	text       string
	file       *syntax.File // nil if it is unfinished or malformed
	unfinished bool
}

func parseShell(text string) shellText {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	body := strings.TrimSuffix(text, "\n")
	continued := (len(body)-len(strings.TrimRight(body, `\`)))%2 == 1
	if err == nil && !continued {
		return shellText{text: text, file: file}
	}
	return shellText{text: text, unfinished: err == nil || syntax.IsIncomplete(err) || strings.Contains(err.Error(), "unclosed here-document")}
}

func (s shellText) source(n syntax.Node) string { return s.text[n.Pos().Offset():n.End().Offset()] }

// lastingBuiltins change what later commands mean.
const lastingBuiltins = " cd pushd popd source . eval exec alias unalias set unset shopt shift read mapfile readarray getopts hash trap "

// lasting gives the part of the text that changes what later commands mean. Other commands
// become ":", so that nobody is asked about them twice. earlier is what lasts of those before.
func (s shellText) lasting(earlier string) string {
	if s.file == nil {
		return s.text
	}
	file := parseShell(s.text).file // a copy to change
	defined := earlier + s.text
	file.Stmts = slices.DeleteFunc(file.Stmts, func(top *syntax.Stmt) bool {
		lasts := false
		syntax.Walk(top, func(n syntax.Node) bool {
			switch n := n.(type) {
			case *syntax.FuncDecl, *syntax.DeclClause, *syntax.LetClause, *syntax.ArithmCmd, *syntax.WordIter:
				lasts = true
				return false
			case *syntax.Stmt:
				call, simple := n.Cmd.(*syntax.CallExpr)
				if simple && s.lasts(call, defined) {
					lasts = true
				} else if simple {
					n.Cmd, n.Redirs = &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: ":"}}}}}, nil
				}
				return !simple
			}
			return true
		})
		return !lasts
	})
	if len(file.Stmts) == 0 {
		return ""
	}
	var text strings.Builder
	if syntax.NewPrinter().Print(&text, file) != nil {
		return s.text
	}
	return text.String()
}

func (s shellText) lasts(call *syntax.CallExpr, defined string) bool {
	if len(call.Args) == 0 {
		return true
	}
	name := strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(s.source(call.Args[0]))
	if (name == "command" || name == "builtin") && len(call.Args) > 1 {
		return s.lasts(&syntax.CallExpr{Args: call.Args[1:]}, defined)
	}
	has := func(text string, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	return strings.Contains(lastingBuiltins, " "+name+" ") || has(name, "$", "`") || has(s.source(call), ":=", "printf -v") ||
		has(defined, name+"()", name+" ()", "function "+name, "alias "+name+"=")
}

// interpreter finds the first command that would read a program from the input, and what follows it.
func (s shellText) interpreter(place sandbox.Place) (command, rest string) {
	if s.file == nil {
		return "", ""
	}
	// Any text raises a finding in an interpreter, and this one does in a database's client too.
	const probe = "DROP TABLE probe;\nflushall\ndb.dropDatabase()\n"
	for _, stmt := range s.file.Stmts {
		if text := s.source(stmt); raisesMore(text, probe, place) && shellReading(text, place) == nil {
			return text, s.text[stmt.End().Offset():]
		}
	}
	return "", ""
}

func analyze(text string, place sandbox.Place) *shell.Analysis {
	return shell.Analyze(text, shell.Env{Dir: place.Dir, Home: place.Home})
}

// shellReading says how a shell would run a command that is given as input to another, or nil if none would.
func shellReading(command string, place sandbox.Place) *shell.Command {
	const probe = "hermes-input-probe"
	for _, c := range analyze(withInput(command, probe), place).Commands {
		if c.Name == probe && !strings.Contains(command, probe) {
			return c
		}
	}
	return nil
}

// raisesMore says whether giving text to a command adds to what the command raises by itself.
func raisesMore(command, text string, place sandbox.Place) bool {
	return len(analyze(withInput(command, text), place).Findings) > len(analyze(command, place).Findings)
}

func withInput(command, text string) string {
	return "{ " + command + "\n} " + hereDocument("INPUT", text)
}

// hereDocument gives a redirection that supplies text as it is, with a newline at its end.
func hereDocument(end, text string) string {
	for strings.Contains(text, end) {
		end += "_" + end
	}
	return "<<'" + end + "'\n" + strings.TrimSuffix(text, "\n") + "\n" + end + "\n"
}

// recallsHistory errs towards yes: it does not know about quotes.
func recallsHistory(text string) bool {
	for i := range len(text) - 1 {
		if text[i] == '!' && !strings.ContainsRune(" \n=\"'", rune(text[i+1])) && !strings.HasSuffix(text[:i], "$") && !strings.HasSuffix(text[:i+2], "#!/") {
			return true
		}
	}
	return strings.Contains("\n"+text, "\n^")
}
