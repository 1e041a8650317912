package files

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	readLines    = 2000 // the default limit
	readLineSize = 2000 // bytes
)

func readDescription() llm.Tool {
	return llm.Tool{
		Name:        "read_file",
		Description: "Read a text file. Each line comes as N|text, where N| is not part of the file. Secrets show as [REDACTED].",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"Absolute, under ~, or relative to the working folder."},` +
			`"offset":{"type":"integer","description":"First line, counted from 1."},` +
			`"limit":{"type":"integer","description":"Most lines. Default: 2000."}` +
			`},"required":["path"]}`),
	}
}

func (c fileCall) planRead(arguments string) (tools.Plan, error) {
	var args struct {
		Path   string       `json:"path"`
		Offset tools.Number `json:"offset"`
		Limit  tools.Number `json:"limit"`
	}
	if err := tools.Decode(arguments, &args); err != nil {
		return tools.Plan{}, err
	}
	if err := checkPath(args.Path); err != nil {
		return tools.Plan{}, err
	}
	if args.Offset < 0 {
		return tools.Plan{}, errors.New(`"offset" counts lines from 1; for the end of a file, run tail with the terminal tool`)
	}
	if args.Limit <= 0 {
		args.Limit = readLines
	}
	file, err := c.open(args.Path)
	if err != nil {
		return tools.Plan{}, err
	}
	file.Close()
	return tools.Plan{Run: func(ctx context.Context, _ bool) tools.Result {
		return c.read(ctx, args.Path, max(1, int(args.Offset)), int(args.Limit))
	}}, nil
}

func (c fileCall) read(ctx context.Context, name string, offset, limit int) tools.Result {
	file, err := c.open(name)
	if err != nil {
		return tools.Result{Error: err.Error()}
	}
	defer file.Close()

	var out strings.Builder
	var reader blockReader
	seen, more := 0, false // seen is the last line that was passed or shown
	err = reader.read(ctx, file, func(b block) bool {
		if raw := b.raw(); len(raw) > 0 {
			if final := b.line + bytes.Count(raw[:len(raw)-1], []byte("\n")); final < offset || final == seen {
				seen = final
				return true
			}
		}
		for number, line := range b.lines(c.redactor) {
			if number >= offset && number > seen {
				if more = number-offset >= limit || out.Len() >= tools.MaxOutput; more {
					return false
				}
				fmt.Fprintf(&out, "%d|%s\n", number, tools.ClipLine(line, 0, readLineSize))
			}
			seen = number
		}
		return true
	})

	result := tools.Result{Output: out.String()}
	switch {
	case errors.Is(err, errBinary):
		result.Error = fmt.Sprintf("'%s' is a binary file, or UTF-16 text; look at it with the terminal tool", name)
	case err != nil:
		result.Error = fmt.Sprintf("cannot read '%s': %v", name, err)
	case more:
		result.Note = fmt.Sprintf("The file has more lines. Go on with offset %d.", seen+1)
	case seen == 0:
		result.Note = "The file is empty."
	case seen < offset:
		result.Error = fmt.Sprintf("offset %d is past the end: the file has %s", offset, prose.Count(seen, "line"))
	}
	return result
}
