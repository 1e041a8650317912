package tools

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"
)

func newCodeBench(t testing.TB, environ ...string) (*workbench, Code) {
	w := newWorkbench(t, environ...)
	if r := w.call(runArgs{Command: "command -v python3"}); r.Output == "" {
		w.lacks("python3 is not in a system folder")
	}
	return w, Code{Runner: w.backend, Redactor: testRedactor()}
}

func (w *workbench) execute(tool Code, code string) Result {
	return w.finish(tool.Plan(w.caller, runArgs{Code: code}.String()))
}

func TestScriptCallsTools(t *testing.T) {
	for _, owner := range []bool{true, false} {
		w, tool := newCodeBench(t, "EDITOR=vi", "LC_AUTH=x", "LANG=C")
		w.caller.Owner, w.caller.Env, tool.MaxCalls = owner, []string{"SKILL_KEY=granted"}, 4
		w.caller.Use = func(_ context.Context, name, arguments string) Result {
			return Result{Output: name + arguments, Advice: "for the model"}
		}
		r := w.execute(tool, `import os, sys, hermes_tools
from hermes_tools import *
print([os.getenv(n) for n in ("EDITOR", "LC_AUTH", "LANG", "SKILL_KEY")], repr(sys.stdin.read()))
print(terminal("ls $HOME"), file=sys.stderr)
print(len(write_file("a", "x" * 1000000)["output"]), web_extract("u")["output"])
print(hermes_tools._call("execute_code")["error"], read_file("a")["error"])
print("""
PYTHON
`+plumSecret+`""")
sys.exit(4)`)
		want := `[None, None, 'C', 'granted'] ''
{'output': 'terminal{"command": "ls $HOME"}'}
1000038 web_extract{"urls": ["u"]}
A script cannot call the tool "execute_code". A script may make 4 tool calls, and this one has.

PYTHON
[REDACTED]
`
		if r.Output != want || r.ExitCode == nil || *r.ExitCode != 4 {
			t.Errorf("owner %t: %+v", owner, r)
		}
	}
}

func TestScriptIsBounded(t *testing.T) {
	w, tool := newCodeBench(t)
	w.holds(w.execute(tool, "x = 1\n1/0").Output, "line 2")
	w.holds(w.execute(tool, "import hermes_tools\nprint(hermes_tools.write_file('a', 'x' * 17_000_000))").Output, "over 16 MiB")
	w.holds(w.execute(tool, strings.Repeat("#", maxCode+1)).Error, "limited")
	w.holds(w.execute(tool, " ").Error, "required")
	w.holds(w.execute(tool, "import os\nopen(os.path.expanduser('~/new'), 'w')").Note, "sandbox may have stopped")

	tool.Timeout = time.Second
	w.caller.Use = func(ctx context.Context, _, _ string) Result {
		<-ctx.Done()
		return Result{}
	}
	w.holds(w.execute(tool, "import hermes_tools\nhermes_tools.web_search('q')").Error, "timed out")
}

func TestMissingPython(t *testing.T) {
	w := newWorkbench(t, "PATH="+t.TempDir())
	w.holds(w.execute(Code{Runner: w.backend, Redactor: testRedactor()}, "1").Error, "python3 is not installed")
}

func TestScriptIsJudgedAsInlineCode(t *testing.T) {
	w := newWorkbench(t)
	for code, want := range map[string]string{
		"print(1)":                           "script execution via heredoc",
		"import os\nos.system(\"rm -rf x\")": "recursive delete",
		"import os\nos.system('git push')":   "approvals.deny",
	} {
		plan, err := Code{Runner: w.backend}.Plan(w.caller, runArgs{Code: code}.String())
		w.must(err)
		w.holds(plan.Command, "\n"+code+"\n")
		w.holds(verdictOn(t, plan.Command, plan.Place, plan.LeaveSandbox).Explain(), want)
	}
}

func BenchmarkExecuteCode(b *testing.B) {
	w, tool := newCodeBench(b)
	w.caller.Use = func(context.Context, string, string) Result { return Result{Output: strings.Repeat("a line\n", 1000)} }
	for _, calls := range []int{0, 5, 50} {
		b.Run(fmt.Sprint(calls, " calls"), func(b *testing.B) {
			b.ReportAllocs()
			script := fmt.Sprintf("import hermes_tools\nfor _ in range(%d): print(hermes_tools.read_file('f')['output'])\nprint('done')", calls)
			for b.Loop() {
				w.holds(w.execute(tool, script).Output, "done")
			}
		})
	}
}
