package shell

import (
	"errors"
	"io"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxFrames    = 5000 // of the parser's stack; well above what MaxDepth levels of any construct need
	maxTreeDepth = 10_000
	maxMends     = 8
)

var errTooDeep = errors.New("nested too deeply")

// parser feeds a text to the shell parser, and cuts it off if the parser recurses too far: a stack overflow cannot be
// recovered from, and counting brackets beforehand would need a second parser.
type parser struct {
	*syntax.Parser
	rest string
	read int
}

var parsers = sync.Pool{New: func() any { return &parser{Parser: syntax.NewParser(syntax.KeepComments(true))} }}

// Read implements io.Reader.
func (p *parser) Read(buf []byte) (int, error) {
	if p.rest == "" {
		return 0, io.EOF
	}
	var frame [1]uintptr
	if p.read > 0 && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	n := copy(buf, p.rest)
	p.rest, p.read = p.rest[n:], p.read+n
	return n, nil
}

// parse parses text as bash would, by first mending the places where the parser reads it otherwise. The tree's offsets
// are into the mended source.
func parse(text string) (file *syntax.File, source string, err error) {
	// The parser takes a carriage return for a blank. To bash it is part of a word, so "a\r#; b" runs b.
	source = strings.ReplaceAll(text, "\r", "\x1f")
	for range maxMends {
		file, err = parseOnce(source)
		var mended string
		if err == nil {
			mended, err = mendComments(source, file)
		} else {
			mended = mendFailure(source, err)
		}
		if mended == source {
			return file, source, err
		}
		source = mended
	}
	return nil, source, errors.New("too many unclear here-documents, comments or brackets")
}

func parseOnce(source string) (*syntax.File, error) {
	p, _ := parsers.Get().(*parser)
	p.rest, p.read = source, 0
	file, err := p.Parse(p, "")
	parsers.Put(p)
	return file, err
}

// mendFailure rewrites what the parser has refused, if bash accepts it.
func mendFailure(source string, err error) string {
	var failure syntax.ParseError
	if !errors.As(err, &failure) {
		return source
	}
	at := min(int(failure.Pos.Offset()), len(source))
	if quoted, ok := strings.CutPrefix(failure.Text, "unclosed here-document "); ok { // the end of the text closes it
		if delimiter, err := strconv.Unquote(quoted); err == nil {
			return source + "\n" + delimiter
		}
	}
	if failure.Text == "cannot negate a command multiple times" && strings.HasPrefix(source[at:], "!") {
		return source[:at] + source[at+1:]
	}
	return partSubshells(source, at)
}

// partSubshells puts a space into the "((" before a failure, if bash reads it as two brackets. It does so unless the
// inner one closes right before the outer one, as in arithmetic.
func partSubshells(source string, failedAt int) string {
	end := min(failedAt+len("$(("), len(source))
	for range maxMends {
		at := strings.LastIndex(source[:end], "((")
		if at < 0 {
			break
		}
		// Where bash might count the brackets otherwise, the failure stands.
		inside, rest, ok := cutAtBracket(source[at+2:])
		if ok && !strings.HasPrefix(rest, ")") && !containsAny(inside, "<< # ` $'") {
			return source[:at+1] + " " + source[at+1:]
		}
		end = at + 1
	}
	return source
}

// cutAtBracket cuts s around the ")" that closes a bracket opened just before it.
func cutAtBracket(s string) (inside, rest string, ok bool) {
	open := []byte{'('} // brackets and double quotes
	for i := 0; i < len(s); i++ {
		switch b, quoted := s[i], open[len(open)-1] == '"'; {
		case b == '\\':
			i++
		case b == '"' && quoted, b == ')' && !quoted:
			if open = open[:len(open)-1]; len(open) == 0 {
				return s[:i], s[i+1:], true
			}
		case b == '"', b == '(' && (!quoted || s[i-1] == '$'):
			open = append(open, b)
		case b == '\'' && !quoted:
			i = past(s, i+1, "'") - 1
		}
	}
	return "", "", false
}

// mendComments rewrites the comments that the parser gets wrong. After one that ends in a backslash it joins the next
// line to the command, and in a subshell it starts one in the middle of a word, as in ("a"#; b).
func mendComments(source string, file *syntax.File) (string, error) {
	hashes := strings.Count(source, "#")
	if hashes == 0 || !strings.Contains(source, "\\\n") && hashes == strings.Count(source, " #")+strings.Count(source, "\n#") {
		return source, nil
	}
	var comments []*syntax.Comment
	wordEnds := map[int]bool{}
	complete := walkTree(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Comment:
			comments = append(comments, n)
		case *syntax.Word, *syntax.ArrayExpr:
			end := min(int(n.End().Offset()), len(source))
			for strings.HasPrefix(source[end:], "\\\n") {
				end += 2
			}
			if strings.HasPrefix(source[end:], "#") {
				wordEnds[end] = true
			}
		}
		return true
	})
	if !complete {
		return source, errTooDeep
	}
	mended := []byte(source)
	for _, c := range comments {
		at := int(c.Hash.Offset())
		if wordEnds[at] {
			mended[at] = '_'
		} else if strings.HasSuffix(c.Text, "\\\n") {
			mended[at+max(strings.Index(source[at:], "\\\n"), 0)] = ' '
		}
	}
	return string(mended), nil
}

// walkTree is syntax.Walk with a bound, as a chain of operators is a tree as deep as it is long.
func walkTree(root syntax.Node, visit func(syntax.Node) bool) (complete bool) {
	depth := 0
	complete = true
	syntax.Walk(root, func(n syntax.Node) bool {
		if n == nil {
			depth--
			return true
		}
		if complete = complete && depth < maxTreeDepth; !complete || !visit(n) {
			return false
		}
		depth++
		return true
	})
	return complete
}
