package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

const (
	statementCost = 16
	// A for loop over a few known words is walked once for each, until this much source has been repeated.
	maxLoopItems = 32
	maxRepeated  = 64 << 10
)

// scope is the state that a subshell inherits and cannot change for its parent.
type scope struct {
	dir, oldDir string // may have holes
	params      []word // $0, $1, …; nil if unknown
	in          stream // standard input
	parent      *Command
	shell       int  // how many new shells deep; each sees only exported variables
	forks       int  // how many pipelines and background jobs deep
	moves       int  // how often the directory has changed
	strayed     bool // one of those changes may not have happened
	looped      bool
	captured    bool   // something reads the output
	detached    bool   // outlives the text
	remote      bool   // behind ssh or in a container
	elsewhere   bool   // remote, and not known to be this machine
	bulk        *Class // what a deletion raises, under xargs or find
}

// walker holds the state of one analysis.
type walker struct {
	*Analysis
	scope
	variables
	rules     map[string][]*rule
	source    string // the script being walked
	functions map[string]*function
	aliases   map[string]string
	declared  []*function
	files     map[string]stream // what the text has written, by path
	running   map[string]bool   // the contents of those being walked as scripts
	seen      map[findingKey]bool
	spare     []*call   // for reuse
	pending   []Finding // raised by assignments, and reported once their command is complete

	depth, branches, budget, braceWords, repeated int
	downloaded, refused                           bool
}

// subshell runs walk and then forgets its variables and directory.
func (w *walker) subshell(walk func()) {
	outer, mark := w.scope, len(w.undo)
	walk()
	w.scope = outer
	w.rollBack(mark)
}

// branch runs walk, which the shell may skip.
func (w *walker) branch(walk func()) {
	mark, moves := len(w.undo), w.moves
	w.branches++
	walk()
	w.branches--
	w.strayed = w.strayed || w.moves != moves
	w.doubt(mark)
}

func (w *walker) list(stmts []*syntax.Stmt) (out stream) {
	for _, s := range stmts {
		w.add(&out, w.statement(s))
	}
	return out
}

func (w *walker) statement(s *syntax.Stmt) (out stream) {
	if s == nil || !w.enter() {
		return out
	}
	defer w.leave()
	if !s.Background {
		return w.redirected(s)
	}
	w.subshell(func() {
		w.detached = true
		w.forks++
		out = w.redirected(s)
	})
	return out
}

// redirected walks a statement's command under its redirections.
func (w *walker) redirected(s *syntax.Stmt) (out stream) {
	simple, isSimple := s.Cmd.(*syntax.CallExpr)
	if !isSimple && len(s.Redirs) == 0 {
		return w.compound(s.Cmd)
	}
	c := w.newCommand()
	if isSimple {
		c.words = w.fields(simple.Args)
		for _, a := range simple.Assigns {
			w.assign(c, a, len(c.words) == 0)
		}
	}
	in, captured := w.in, w.captured
	for _, r := range s.Redirs {
		w.redirect(c, r)
	}
	switch out = w.run(c); {
	case s.Cmd == nil:
		out = w.in // $(< file)
	case !isSimple:
		out = w.compound(s.Cmd)
	}
	for _, r := range c.redirects {
		w.deliver(c, r, out)
	}
	if slices.ContainsFunc(s.Redirs, divertsOutput) {
		out.traits |= opaque
	}
	if c.Name != "exec" {
		w.in = in
	}
	w.captured = captured
	return out
}

func (w *walker) compound(cmd syntax.Command) (out stream) {
	if b, ok := cmd.(*syntax.BinaryCmd); ok {
		if isPipe(b.Op) {
			return w.pipeline(chain(b))
		}
		return w.andOr(chain(b))
	}
	w.intricate = true
	switch cmd := cmd.(type) {
	case *syntax.Block:
		out = w.list(cmd.Stmts)
	case *syntax.Subshell:
		w.subshell(func() { out = w.list(cmd.Stmts) })
	case *syntax.IfClause:
		out = w.ifClause(cmd)
	case *syntax.WhileClause:
		out = w.loop(slices.Concat(cmd.Cond, cmd.Do))
	case *syntax.ForClause:
		out = w.forClause(cmd)
	case *syntax.CaseClause:
		w.single(cmd.Word)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				w.single(pattern)
			}
			w.branch(func() { w.add(&out, w.list(item.Stmts)) })
		}
	case *syntax.FuncDecl:
		w.declare(cmd)
	case *syntax.DeclClause:
		w.declaration(cmd)
	case *syntax.TimeClause:
		out = w.statement(cmd.Stmt)
	case *syntax.CoprocClause:
		w.subshell(func() {
			w.detached, w.in = true, stream{traits: opaque}
			w.statement(cmd.Stmt)
		})
	case *syntax.ArithmCmd, *syntax.LetClause, *syntax.TestClause:
		w.expression(cmd)
	}
	return out
}

func isPipe(op syntax.BinCmdOperator) bool { return op == syntax.Pipe || op == syntax.PipeAll }

// link is a statement and the operator before it.
type link struct {
	op   syntax.BinCmdOperator
	stmt *syntax.Stmt
}

// chain flattens a pipeline or an and-or list, whose tree is as deep as it is long.
func chain(b *syntax.BinaryCmd) []link {
	links := make([]link, 0, 4)
	for {
		links = append(links, link{b.Op, b.Y})
		left, ok := b.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left.Op) != isPipe(b.Op) || len(b.X.Redirs) > 0 {
			links = append(links, link{b.Op, b.X})
			slices.Reverse(links)
			return links
		}
		b = left
	}
}

func (w *walker) pipeline(links []link) stream {
	data := w.in
	for i, l := range links {
		w.subshell(func() {
			w.in = data
			w.captured = w.captured || i < len(links)-1
			w.forks++
			data = w.statement(l.stmt)
			if data.empty() {
				data.traits = opaque
			}
		})
	}
	return data
}

func (w *walker) andOr(links []link) (out stream) {
	w.add(&out, w.statement(links[0].stmt))
	w.branch(func() {
		mark, moves := len(w.undo), w.moves
		for _, l := range links[1:] {
			if l.op == syntax.AndStmt {
				w.add(&out, w.statement(l.stmt))
				continue
			}
			// What follows || runs if something failed, and what comes later most likely runs without it.
			w.doubt(mark)
			w.strayed = w.strayed || w.moves != moves
			dir := w.dir
			w.branch(func() { w.add(&out, w.statement(l.stmt)) })
			w.dir, mark = dir, len(w.undo)
		}
	})
	return out
}

func (w *walker) ifClause(clause *syntax.IfClause) (out stream) {
	w.branch(func() {
		for ; clause != nil; clause = clause.Else {
			w.add(&out, w.list(clause.Cond))
			dir := w.dir
			w.branch(func() { w.add(&out, w.list(clause.Then)) })
			if clause.Else != nil {
				w.dir = dir
			}
		}
	})
	return out
}

// loop walks a body once. If the body both changes a variable and runs a program named by one, a later round may run
// something else.
func (w *walker) loop(body []*syntax.Stmt) (out stream) {
	changes, indirect, looped := w.changes, w.indirect, w.looped
	w.looped = true
	w.branch(func() { out = w.list(body) })
	w.looped = looped
	if w.changes != changes && w.indirect != indirect {
		w.report(Finding{Class: unknownEffect, Detail: "a loop changes variables and runs one", Command: w.indirect})
	}
	return out
}

func (w *walker) forClause(clause *syntax.ForClause) (out stream) {
	iter, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		w.expression(clause.Loop)
		return w.loop(clause.Do)
	}
	items := w.fields(iter.Items)
	repeat := (len(items) - 1) * int(clause.DonePos.Offset()-clause.DoPos.Offset())
	if len(items) == 0 || len(items) > maxLoopItems || w.repeated+repeat > maxRepeated {
		items, repeat = []word{{text: hole, from: listed}}, 0
	}
	w.repeated += repeat
	for _, item := range items {
		if item.splits {
			item.from |= listed
		}
		w.set(iter.Name.Value, item)
		w.add(&out, w.loop(clause.Do))
	}
	w.doubt(len(w.undo) - 1)
	return out
}
