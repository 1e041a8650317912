package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxReplacements = 100_000
	placesListed    = 10 // how many matches a message gives the lines of
	linesQuoted     = 40 // how much of the nearest text an error quotes
)

func patchDescription() llm.Tool {
	return llm.Tool{
		Name: "patch",
		Description: "Edit files. By default, replace old_string, which must occur once in path, with new_string. " +
			`With mode "patch", apply a V4A patch to several places or files.`,
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"mode":{"type":"string","enum":["replace","patch"]},` +
			`"path":{"type":"string","description":"The file, in replace mode."},` +
			`"old_string":{"type":"string","description":"The exact text, without line numbers."},` +
			`"new_string":{"type":"string","description":"What takes its place. May be empty."},` +
			`"replace_all":{"type":"boolean","description":"Replace every match."},` +
			`"patch":{"type":"string","description":"*** Begin Patch\n*** Update File: path\n@@ an earlier line (optional)\n context\n-old\n+new\n*** Add File: path\n+line\n*** End Patch"}` +
			`}}`),
	}
}

type patchArguments struct {
	Mode       string     `json:"mode"`
	Path       string     `json:"path"`
	Old        string     `json:"old_string"`
	New        *string    `json:"new_string"`
	ReplaceAll tools.Flag `json:"replace_all"`
	Patch      string     `json:"patch"`
}

func (c fileCall) planPatch(arguments string) (tools.Plan, error) {
	var args patchArguments
	if err := tools.Decode(arguments, &args); err != nil {
		return tools.Plan{}, err
	}
	switch {
	case args.Mode == "patch", args.Mode == "" && args.Patch != "" && args.Old == "":
		return c.planV4A(args.Patch)
	case args.Mode != "" && args.Mode != "replace":
		return tools.Plan{}, errors.New(`"mode" must be "replace" or "patch"`)
	}
	if err := checkPath(args.Path); err != nil {
		return tools.Plan{}, err
	}
	return c.planRewrites(request{path: args.Path, edits: args.replacements})
}

func (args patchArguments) replacements(d *document, _ bool) ([]edit, string, error) {
	switch {
	case args.Old == "":
		return nil, "", fmt.Errorf("%w; write_file makes a whole file", tools.Required("old_string"))
	case args.New == nil:
		return nil, "", tools.Required("new_string")
	}
	old, text := toLF(args.Old), toLF(*args.New)
	if old == text {
		return nil, "", errors.New("old_string and new_string are the same")
	}

	matches := d.find(old, 0, maxReplacements+1)
	if len(matches) == 1 && !args.ReplaceAll {
		matches = append(matches, d.find(old, matches[0]+1, 1)...) // one that overlaps it
	}
	switch {
	case len(matches) == 0:
		return nil, "", fmt.Errorf("old_string was not found. %s", d.explainMiss(old))
	case len(matches) > maxReplacements:
		return nil, "", fmt.Errorf("old_string has more than %d matches; use the terminal tool", maxReplacements)
	case len(matches) > 1 && !bool(args.ReplaceAll):
		return nil, "", fmt.Errorf("old_string has %s. Include more of the text around one, or set replace_all", d.places(matches))
	}
	edits := make([]edit, len(matches))
	for i, at := range matches {
		edits[i] = edit{span{at, at + len(old)}, text}
	}
	return edits, "replaced " + d.places(matches), nil
}

// find returns up to limit offsets of text in the view. Part of a mask is no match.
func (d *document) find(text string, at, limit int) (matches []int) {
	for len(matches) < limit {
		i := strings.Index(d.view[at:], text)
		if i < 0 {
			break
		}
		if at += i; d.insideMask(at) || d.insideMask(at+len(text)) {
			at++
			continue
		}
		matches = append(matches, at)
		at += len(text)
	}
	return matches
}

// places says how many matches there are, and where.
func (d *document) places(matches []int) string {
	var lines []string
	for _, at := range matches[:min(len(matches), placesListed)] {
		lines = append(lines, strconv.Itoa(d.lineAt(at)))
	}
	if lines = slices.Compact(lines); len(matches) > placesListed {
		lines = append(lines, "…")
	}
	where := "line"
	if len(lines) > 1 {
		where = "lines"
	}
	return fmt.Sprintf("%s, at %s %s", prose.Count(len(matches), "match"), where, strings.Join(lines, ", "))
}

// explainMiss helps the model to mend a text that the file does not hold.
func (d *document) explainMiss(text string) string {
	if near, ok := findIgnoringSpace(d.view, text); ok {
		return "This differs from it only in whitespace:\n" + d.quote(near)
	}
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	first = strings.TrimSpace(first)
	if number, _, ok := strings.Cut(first, "|"); ok && number != "" && strings.Trim(number, "0123456789") == "" {
		return "Leave out the N| that read_file puts before each line"
	}
	advice := "Read the file again and copy the text exactly"
	if len(d.secrets) > 0 {
		advice += ", with " + redact.Mask + " where it shows that"
	}
	if at := d.find(first, 0, 2); first != "" && len(at) == 1 {
		return advice + ". Its first line is here:\n" + d.quote(span{at[0], min(len(d.view), at[0]+len(text))})
	}
	return advice
}

// quote returns the lines that a span of the view touches, as read_file would.
func (d *document) quote(s span) string {
	start := strings.LastIndexByte(d.view[:s.start], '\n') + 1
	number := d.lineAt(start)
	var lines []string
	for line := range strings.SplitSeq(d.view[start:endOfLine(d.view, max(s.start, s.end-1))], "\n") {
		if len(lines) == linesQuoted {
			lines = append(lines, "…")
			break
		}
		lines = append(lines, fmt.Sprintf("%d|%s", number+len(lines), tools.ClipLine(line, 0, tools.MaxOutput/linesQuoted)))
	}
	return strings.Join(lines, "\n")
}

// findIgnoringSpace finds text in s as if neither held any whitespace.
func findIgnoringSpace(s, text string) (found span, ok bool) {
	const spaces = " \t\r\n"
	squeeze := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "").Replace
	text = squeeze(text)
	first := strings.Index(squeeze(s), text)
	if first < 0 || text == "" {
		return span{}, false
	}
	for i, seen := 0, 0; seen < first+len(text); i++ {
		if strings.IndexByte(spaces, s[i]) >= 0 {
			continue
		}
		if seen == first {
			found.start = i
		}
		seen, found.end = seen+1, i+1
	}
	return found, true
}
