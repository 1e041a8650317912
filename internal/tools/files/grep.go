package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

// A result shows this many bytes of a line, and a long line from a little before its match.
const (
	grepLineSize = 500
	grepLead     = 100
)

// openBatch is how many open files are handed over at a time. Three batches may be open.
const openBatch = 32

// A grep is the search of one file's content.
type grep struct {
	*search
	path    string
	name    string // the path as it is shown; set at the first match
	count   int
	matched int // the last line that matched
	written int // the last line that was written
	until   int // the last line of context that a match is owed
	recent  []numberedLine
}

type numberedLine struct {
	number int
	text   string
}

// An openedFile has no file if it could not be opened.
type openedFile struct {
	path string
	file fs.File
}

// findContent searches files in order while another goroutine opens the next ones, since
// opening under the path policy costs as much as all the rest.
func (s *search) findContent(ctx context.Context) error {
	walking, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan []openedFile, 1)
	var walkErr error
	go func() {
		defer close(batches)
		walkErr = s.openFiles(walking, batches)
	}()

	for batch := range batches {
		for _, f := range batch {
			if walking.Err() == nil && !s.searchFile(ctx, f) {
				s.unreadable++
			}
			if f.file != nil {
				f.file.Close()
			}
			if s.page.full {
				stop()
			}
		}
	}
	if s.page.full {
		return nil
	}
	return cmp.Or(walkErr, ctx.Err())
}

func (s *search) openFiles(ctx context.Context, batches chan<- []openedFile) error {
	var batch []openedFile
	defer func() { batches <- batch }()
	return s.walk(ctx, func(e sandbox.Entry) error {
		f := openedFile{path: e.Path}
		if file, err := e.Open(); err == nil {
			f.file = file
		}
		if batch = append(batch, f); len(batch) == openBatch {
			batches <- batch
			batch = nil
		}
		return nil
	})
}

func (s *search) searchFile(ctx context.Context, f openedFile) (readable bool) {
	if f.file == nil {
		return false
	}
	g := grep{search: s, path: f.path}
	err := s.reader.read(ctx, f.file, func(b block) bool {
		b = b.overlapping()
		// A block without a match may still hold the context of one in another.
		if (b.whole || s.context == 0) && !s.matcher.mayMatch(b.raw()) {
			return true
		}
		for number, line := range b.lines(s.redactor) {
			if !g.take(number, line) || ctx.Err() != nil {
				return false
			}
		}
		return true
	})
	if g.count > 0 && s.mode != "content" && s.page.admit() {
		if s.mode == "count" {
			g.name += fmt.Sprintf(":%d", g.count)
		}
		s.page.WriteString(g.name + "\n")
	}
	return err == nil || errors.Is(err, errBinary) || ctx.Err() != nil
}

// take looks at a masked line, and says whether the rest of the file is needed.
func (g *grep) take(number int, line string) bool {
	match := number > g.matched && g.matcher.matches(line)
	if match {
		if g.count == 0 {
			g.name = g.show(g.path)
		}
		g.count, g.matched = g.count+1, number
	}
	switch {
	case g.mode != "content":
		return g.mode == "count" || !match
	case match && g.page.admit():
		g.writeMatch(number, line)
	case g.page.full:
		return false
	case number <= g.written: // more of a very long line
	case number <= g.until:
		g.write(number, '-', tools.ClipLine(line, 0, grepLineSize))
	case g.context > 0:
		g.recent = append(g.recent[max(0, len(g.recent)+1-g.context):], numberedLine{number, line})
	}
	return true
}

func (g *grep) writeMatch(number int, line string) {
	for _, before := range g.recent {
		if before.number > g.written && before.number < number {
			g.write(before.number, '-', tools.ClipLine(before.text, 0, grepLineSize))
		}
	}
	start := 0
	if len(line) > grepLineSize {
		start = max(0, g.matcher.regexp.FindStringIndex(line)[0]-grepLead)
	}
	g.write(number, ':', tools.ClipLine(line, start, grepLineSize))
	g.recent, g.until = nil, number+g.context
}

func (g *grep) write(number int, separator rune, text string) {
	if g.context > 0 && g.page.Len() > 0 && (g.written == 0 || number > g.written+1) {
		g.page.WriteString("--\n")
	}
	fmt.Fprintf(&g.page, "%s%c%d%c%s\n", g.name, separator, number, separator, text)
	g.written = number
}
