package shell

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/prose"
)

const (
	// Variables, payloads and function calls can multiply a text. The work done, in bytes, is held to this.
	baseBudget    = 4 << 20
	budgetPerByte = 24
	maxDetail     = 120
)

// Analyze reads text as bash would. It never panics, runs nothing, and is safe for concurrent use.
func Analyze(text string, env Env) (a *Analysis) {
	defer func() {
		if recover() != nil {
			a = &Analysis{text: text, env: env, Findings: []Finding{{Class: malformed, Detail: "the parser failed"}}}
		}
	}()
	return analyze(text, env)
}

func analyze(text string, env Env) *Analysis { return walkText(text, env).Analysis }

func walkText(text string, env Env) *walker {
	env.Dir, env.Home, env.HermesHome = cleanFolder(env.Dir), cleanFolder(env.Home), cleanFolder(env.HermesHome)
	if env.Home == hole {
		env.Home = "/home/" + hole
	}
	w := &walker{
		Analysis: &Analysis{text: text, env: env},
		rules:    ruleIndex(),
		scope:    scope{dir: env.Dir},
		budget:   baseBudget + budgetPerByte*len(text),
	}
	if len(text) > MaxBytes {
		w.refuse("longer than 1 MiB")
		return w
	}
	w.checkContent(text)
	w.script(text, true)
	if strings.Contains(text, "\r") { // typed into a terminal, a carriage return ends the line
		w.scope = scope{dir: env.Dir}
		w.script(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), false)
	}
	w.uncalledFunctions()
	slices.SortStableFunc(w.Findings, func(a, b Finding) int { return cmp.Compare(b.Class.Level, a.Class.Level) })
	return w
}

func cleanFolder(dir string) string {
	if !path.IsAbs(dir) {
		return hole
	}
	return path.Clean(dir)
}

// script walks a text in the current shell. If the text is surely shell, failing to parse is a finding.
func (w *walker) script(text string, surelyShell bool) stream {
	if !w.spend(len(text) + statementCost) {
		return stream{}
	}
	if w.depth > 0 {
		text = strings.ReplaceAll(text, hole, "${"+unknownName+"}")
	}
	file, source, err := parse(text)
	switch {
	case errors.Is(err, errTooDeep):
		w.refuse(errTooDeep.Error())
	case err == nil:
		outer := w.source
		w.source = source
		out := w.list(file.Stmts)
		w.source = outer
		return out
	case surelyShell:
		w.report(Finding{Class: malformed, Detail: err.Error(), Command: w.parent})
	default:
		// A shell would run the lines before the one that it cannot parse.
		w.report(Finding{Class: unknownEffect, Detail: "a script does not parse", Command: w.parent})
	}
	return stream{traits: opaque}
}

// report adds a finding, unless the same command, behind the same launchers, has raised it before.
func (w *walker) report(f Finding) {
	if f.Class.supervised != nil && w.env.Supervised && !w.elsewhere {
		f.Class, f.Detail = f.Class.supervised, f.Class.Name
	}
	key := findingKey{raised: raised{f.Class, f.bySyntax}}
	if c := f.Command; c != nil {
		if slices.Contains(c.raised, key.raised) {
			return
		}
		c.raised = append(c.raised, key.raised)
	}
	for c := f.Command; c != nil && !w.refused; c = c.Parent { // behind another launcher, it may need other cover
		key.subject += c.String() + hole
		w.spend(len(key.subject) / 8)
	}
	if w.seen[key] {
		return
	}
	if w.seen == nil {
		w.seen = map[findingKey]bool{}
	}
	w.seen[key] = true
	f.Detail, _ = Visible(strings.ReplaceAll(prose.Cut(f.Detail, maxDetail), hole, "…"))
	w.Findings = append(w.Findings, f)
}

type findingKey struct {
	raised
	subject string
}

// needHost notes why the text cannot work in the sandbox.
func (w *walker) needHost(reason string) {
	if !w.remote && !slices.Contains(w.NeedsHost, reason) {
		w.NeedsHost = append(w.NeedsHost, reason)
	}
}

// refuse ends the analysis at a limit.
func (w *walker) refuse(why string) {
	if !w.refused {
		w.refused = true
		w.report(Finding{Class: overLimit, Detail: why})
	}
}

// spend charges for work, and reports whether the analysis may go on.
func (w *walker) spend(bytes int) bool {
	if w.budget -= bytes; w.budget < 0 {
		w.refuse("expands too far")
	}
	return !w.refused
}

// enter goes one level deeper, if it may. The caller then calls leave.
func (w *walker) enter() bool {
	if w.depth > MaxDepth {
		w.refuse(fmt.Sprintf("nested more than %d deep", MaxDepth))
	}
	if !w.spend(statementCost) {
		return false
	}
	w.depth++
	return true
}

func (w *walker) leave() { w.depth-- }
