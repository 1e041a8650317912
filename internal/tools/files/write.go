package files

import (
	"encoding/json"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/tools"
)

func writeDescription() llm.Tool {
	return llm.Tool{
		Name:        "write_file",
		Description: "Create a file or replace all of it. Missing folders are made. To change part of a file, use patch.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"Absolute, under ~, or relative to the working folder."},` +
			`"content":{"type":"string","description":"The whole content."}` +
			`},"required":["path","content"]}`),
	}
}

func (c fileCall) planWrite(arguments string) (tools.Plan, error) {
	var args struct {
		Path    string  `json:"path"`
		Content *string `json:"content"`
	}
	if err := tools.Decode(arguments, &args); err != nil {
		return tools.Plan{}, err
	}
	if err := checkPath(args.Path); err != nil {
		return tools.Plan{}, err
	}
	return c.planRewrites(request{path: args.Path, creates: true, edits: func(d *document, exists bool) ([]edit, string, error) {
		if args.Content == nil {
			return nil, "", tools.Required("content")
		}
		edits, summary := replaceWhole(d, exists, *args.Content)
		return edits, summary, nil
	}})
}

func replaceWhole(d *document, exists bool, content string) (edits []edit, summary string) {
	if strings.Contains(d.raw, "\n") {
		content = toLF(content) // the file has endings of its own
	}
	if d.start() > 0 {
		content = strings.TrimPrefix(content, byteOrderMark)
	}
	lines := strings.Count(content, "\n")
	if content != "" && !strings.HasSuffix(content, "\n") {
		lines++
	}
	summary = "created with "
	if exists {
		summary = "replaced with "
	}
	return []edit{{span{0, len(d.view)}, content}}, summary + prose.Count(lines, "line")
}
