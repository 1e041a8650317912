// Package files holds the tools that read, write, edit and search files.
package files

import (
	"context"
	"errors"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

// Tools returns read_file, write_file, patch and search_files. They reach only what fs
// gives a session, and see a file only with its secrets masked.
func Tools(fs sandbox.FileSystem, r *redact.Redactor) []tools.Tool {
	return []tools.Tool{
		fileTool{fs, r, readDescription(), fileCall.planRead},
		fileTool{fs, r, writeDescription(), fileCall.planWrite},
		fileTool{fs, r, patchDescription(), fileCall.planPatch},
		fileTool{fs, r, searchDescription(), fileCall.planSearch},
	}
}

type fileTool struct {
	fs          sandbox.FileSystem
	redactor    *redact.Redactor
	description llm.Tool
	plan        func(c fileCall, arguments string) (tools.Plan, error)
}

// A fileCall is what one call of a file tool works with.
type fileCall struct {
	files    sandbox.Files
	redactor *redact.Redactor
}

func (t fileTool) Describe() llm.Tool { return t.description }

// Plan masks errors, which quote paths and arguments. Each tool masks its own output.
func (t fileTool) Plan(c tools.Caller, arguments string) (tools.Plan, error) {
	files, err := t.fs.Files(c.Session)
	if err != nil {
		return tools.Plan{}, err
	}
	plan, err := t.plan(fileCall{files, t.redactor}, arguments)
	if err != nil {
		if masked := t.redactor.Output(err.Error()); masked != err.Error() {
			err = errors.New(masked)
		}
		return plan, err
	}
	run := plan.Run
	plan.Run = func(ctx context.Context, unconfined bool) tools.Result {
		result := run(ctx, unconfined)
		result.Error = t.redactor.Output(result.Error)
		return result
	}
	return plan, nil
}

func checkPath(path string) error {
	switch {
	case strings.TrimSpace(path) == "":
		return tools.Required("path")
	case strings.ContainsAny(path, "\x00\r\n"):
		return errors.New("a path cannot hold a NUL character or a line break")
	}
	return nil
}
