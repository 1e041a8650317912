package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

// openTask readies a task's first step. Its error is the task's failure.
func (r *run) openTask(c tools.Caller) error {
	t := r.Task
	if r.Direct {
		command, err := r.stageScript(c)
		r.journal.Calls[0].Arguments = tools.TerminalArguments(command)
		return err
	}
	if r.User.ID == "" { // the operator chose the skills, so a route without tools may read them too
		c.Role = max(c.Role, authz.Member)
	}
	opening := llm.Message{Role: llm.User}
	for _, name := range t.Skills {
		skill, err := r.Skills.Load(c, name)
		if err != nil {
			return err
		}
		opening.Text += "[Follow the skill " + name + ":]\n" + skill + "\n[The task:]\n"
	}
	opening.Text += t.Text
	for _, picture := range t.Pictures {
		opening.Images = append(opening.Images, llm.Image{Data: picture})
	}
	r.account.Model = cmp.Or(t.Model, r.account.Model)
	r.add(append(slices.Clone(t.Earlier), opening)...)
	return nil
}

// stageScript copies a task's script to where the backend can read it, and gives the command that runs it.
func (r *run) stageScript(c tools.Caller) (string, error) {
	if !c.Role.May(authz.RunDirectly) || r.Settings().NoShell != "" {
		return "", errors.New(cmp.Or(r.Settings().NoShell, "only an owner's job can run a script"))
	}
	script, err := os.ReadFile(r.Task.Script)
	if err != nil {
		return "", fmt.Errorf("cannot read the script: %w", err)
	}
	interpreter, text := "python3 ", string(script)
	if kind := strings.ToLower(filepath.Ext(r.Task.Script)); kind == ".sh" || kind == ".bash" {
		// Unlike Python, bash fails on a byte order mark and on CRLF.
		interpreter, text = "bash ", strings.TrimPrefix(text, "\ufeff")
		if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
			text = strings.ReplaceAll(text, "\r\n", "\n")
		}
	}
	files, err := r.Files.Files(c.Session)
	if err != nil {
		return "", err
	}
	path, err := files.Keep("script-"+safeName(r.Task.Lane+"-"+filepath.Base(r.Task.Script)), func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
	if err != nil {
		return "", err
	}
	quoted, err := syntax.Quote(path, syntax.LangBash)
	return interpreter + quoted, err
}

// scriptResult is the result of a task whose script has ended.
func scriptResult(ran tools.Result) task.Result {
	result := task.Result{Text: ran.Output, Failure: ran.Error}
	if ran.Error == "" && ran.ExitCode != nil && *ran.ExitCode != 0 {
		result.Failure = fmt.Sprintf("The script ended with exit code %d.", *ran.ExitCode)
	}
	return result
}

// conclude commits a task's end. What a person would have been told on the way follows the answer.
func (r *run) conclude(ctx context.Context, result task.Result) error {
	result.Usage = llm.Usage{Input: r.account.Input, Cached: r.account.Cached, Output: r.account.Output}
	var footer markup.Text
	for _, deed := range r.journal.Interrupted {
		footer = slices.Concat(footer, markup.Plain("\n\n"), interruptionNotice(call{Deed: deed}))
	}
	if r.Settings().ReportFailedEdits {
		footer = append(footer, failedEditsFooter(r.journal.FailedEdits)...)
	}
	if !r.Direct {
		result.Text += footer.String()
	}
	files := r.files
	r.files, r.unsaved = nil, 0
	return r.commit(ctx, func(tx *store.Tx) {
		journals.Delete(tx, r.Conversation)
		r.Person.Conclude(tx, result, files)
	})
}
