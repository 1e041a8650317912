package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	searchResults  = 50 // the default limit
	searchTimeout  = time.Minute
	maxContext     = 20
	maxPatternSize = 4 << 10
	maxIgnoreSize  = 64 << 10
)

func searchDescription() llm.Tool {
	return llm.Tool{
		Name: "search_files",
		Description: "Search inside files by regular expression, or find files by name. " +
			"Skips binary files, .git, node_modules and what the folder's .gitignore lists.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"pattern":{"type":"string","description":"An RE2 regular expression for one line; (?i) ignores case. With target files, a glob such as *.py."},` +
			`"target":{"type":"string","enum":["content","files"]},` +
			`"path":{"type":"string","description":"Folder or file. Default: the working folder."},` +
			`"file_glob":{"type":"string","description":"Only files that match, such as *.{js,ts} or src/**/*.go."},` +
			`"output_mode":{"type":"string","enum":["content","files_only","count"]},` +
			`"context":{"type":"integer","description":"Lines to show around each match."},` +
			`"limit":{"type":"integer","description":"Most results. Default: 50."},` +
			`"offset":{"type":"integer","description":"Results to skip."}` +
			`},"required":["pattern"]}`),
	}
}

type searchArguments struct {
	Pattern    string       `json:"pattern"`
	Target     string       `json:"target"`
	Path       string       `json:"path"`
	FileGlob   string       `json:"file_glob"`
	OutputMode string       `json:"output_mode"`
	Context    tools.Number `json:"context"`
	Limit      tools.Number `json:"limit"`
	Offset     tools.Number `json:"offset"`
}

// A search is one run of search_files.
type search struct {
	fileCall
	root, base string // paths under base are shown relative to it
	globs      []glob // a file must match all
	matcher    *matcher
	mode       string
	context    int

	reader     blockReader
	page       page
	unreadable int
}

// A page collects the results from an offset on, up to a limit.
type page struct {
	strings.Builder
	offset, limit int
	seen          int
	full          bool // there is a result that did not fit
}

// admit counts a result, and says whether to write it.
func (p *page) admit() bool {
	if p.seen-p.offset >= p.limit || p.Len() >= tools.MaxOutput {
		p.full = true
		return false
	}
	p.seen++
	return p.seen > p.offset
}

func (c fileCall) planSearch(arguments string) (tools.Plan, error) {
	var args searchArguments
	if err := tools.Decode(arguments, &args); err != nil {
		return tools.Plan{}, err
	}
	s := search{
		fileCall: c, root: c.files.Resolve(cmp.Or(args.Path, ".")), base: c.files.Resolve("."),
		mode: cmp.Or(args.OutputMode, "content"), context: max(0, min(int(args.Context), maxContext)),
		page: page{offset: max(0, int(args.Offset)), limit: cmp.Or(max(0, int(args.Limit)), searchResults)},
	}
	if err := s.compile(args); err != nil {
		return tools.Plan{}, err
	}
	if err := c.files.Walk(s.root, func(sandbox.Entry) error { return fs.SkipAll }); err != nil {
		return tools.Plan{}, err
	}
	return tools.Plan{Run: func(ctx context.Context, _ bool) tools.Result {
		fresh := s
		return fresh.run(ctx)
	}}, nil
}

func (s *search) compile(args searchArguments) (err error) {
	switch {
	case args.Pattern == "":
		return tools.Required("pattern")
	case len(args.Pattern) > maxPatternSize || len(args.FileGlob) > maxPatternSize:
		return fmt.Errorf("a pattern has at most %d bytes", maxPatternSize)
	case s.mode != "content" && s.mode != "files_only" && s.mode != "count":
		return errors.New(`"output_mode" must be "content", "files_only" or "count"`)
	}
	switch args.Target {
	case "", "content":
		s.matcher, err = newMatcher(args.Pattern)
	case "files":
		if !strings.ContainsAny(args.Pattern, "*?[{/") {
			args.Pattern = "*" + args.Pattern + "*"
		}
		err = s.addGlob(args.Pattern)
	default:
		err = errors.New(`"target" must be "content" or "files"`)
	}
	if err == nil && args.FileGlob != "" {
		err = s.addGlob(args.FileGlob)
	}
	return err
}

func (s *search) addGlob(pattern string) error {
	g, err := compileGlob(pattern)
	s.globs = append(s.globs, g)
	return err
}

func (s *search) run(parent context.Context) tools.Result {
	ctx, cancel := context.WithTimeout(parent, searchTimeout)
	defer cancel()
	find := s.findContent
	if s.matcher == nil {
		find = s.findNames
	}
	err := find(ctx)

	result := tools.Result{Output: s.page.String()}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && parent.Err() == nil:
		result.Error = fmt.Sprintf("the search was stopped after %v; narrow it with path or file_glob", searchTimeout)
	case err != nil:
		result.Error = "the search did not finish: " + err.Error()
	case s.page.full:
		result.Note = fmt.Sprintf("There are more results. Go on with offset %d, or narrow the search.", s.page.seen)
	case s.page.seen == 0:
		result.Note = "No matches."
	case result.Output == "":
		result.Note = fmt.Sprintf("The offset is past the end: the search has %s.", prose.Count(s.page.seen, "result"))
	}
	if s.unreadable > 0 {
		result.Note = strings.TrimSpace(result.Note + " " + prose.Count(s.unreadable, "file") + " could not be read.")
	}
	return result
}

// walk visits the files that are not ignored and match the globs.
func (s *search) walk(ctx context.Context, visit func(sandbox.Entry) error) error {
	rules := s.ignoreRules()
	return s.files.Walk(s.root, func(e sandbox.Entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		relative, below := relativeTo(s.root, e.Path)
		if !below {
			relative = path.Base(e.Path) // the root is a file
		}
		// A name can hold a secret too, and a glob must not be able to probe it.
		names := strings.Split(s.redactor.Output(relative), "/")
		skip := below && ignored(rules, names, e.IsDir)
		switch {
		case skip && e.IsDir:
			return fs.SkipDir
		case skip, e.IsDir, slices.ContainsFunc(s.globs, func(g glob) bool { return !g.match(names) }):
			return nil
		}
		return visit(e)
	})
}

func (s *search) findNames(ctx context.Context) error {
	return s.walk(ctx, func(e sandbox.Entry) error {
		if s.page.admit() {
			s.page.WriteString(s.show(e.Path) + "\n")
		} else if s.page.full {
			return fs.SkipAll
		}
		return nil
	})
}

// show returns a path as the results give it, which is fit for the other file tools.
func (s *search) show(name string) string {
	if relative, below := relativeTo(s.base, name); below && !strings.HasPrefix(relative, "~") {
		name = relative
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s.redactor.Output(name), "\uFFFD"), "\n", `\n`)
}

func relativeTo(folder, name string) (relative string, below bool) {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(folder, "/"))
	relative, below = strings.CutPrefix(rest, "/")
	return relative, ok && below
}
