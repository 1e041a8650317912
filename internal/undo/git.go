package undo

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/sandbox"
)

// Git is asked what it would destroy. It runs in the session's sandbox even if the deed will not,
// writes nothing, and starts none of the programs that a repository can name.
const (
	gitSetup = "export LC_ALL=C GIT_OPTIONAL_LOCKS=0 GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none; "
	gitQuiet = "git --no-pager -c core.fsmonitor= -c core.hooksPath=/dev/null -c core.quotePath=true"

	gitTimeout   = 30 * time.Second
	maxGitOutput = 32 << 20
)

var errGit = errors.New("git cannot say what it would destroy")

func (v *survey) git(s *shell.Step) {
	if s.Unknown != "" {
		return
	}
	dir, ok := v.real(s.Dir, true)
	if !ok {
		return
	}
	var paths []string
	for _, file := range v.expand(s.Files) {
		paths = append(paths, file.Text)
	}
	ask := v.gitRevert
	if s.Action == shell.GitClean {
		ask = v.gitClean
	}
	if err := ask(s, dir, paths); err != nil && v.goesOn() {
		v.noteUnknown(err.Error())
	}
}

// checkRepository notes whether earlier steps may change git's answer.
func (v *survey) checkRepository(top string) {
	changed := v.arrived.meets(top)
	for _, done := range []places{v.touched, v.removed, v.reverted} {
		for path := range done.paths {
			name := filepath.Base(path)
			changed = changed || strings.HasPrefix(name, ".git") && name != ".github" && name != ".gitkeep" || strings.HasSuffix(path, "/.config/git")
		}
	}
	if changed {
		v.noteUnknown(changedFirst)
	}
}

func (v *survey) gitClean(s *shell.Step, dir string, paths []string) error {
	out, err := v.askGit(dir, gitQuiet+" clean -n"+quoted(s.Args...)+" --"+quoted(paths...), gitQuiet+" rev-parse --show-toplevel")
	if err != nil {
		return err
	}
	v.checkRepository(strings.TrimSuffix(out[1], "\n"))
	for line := range strings.Lines(out[0]) {
		name, removes := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "Would remove ")
		if !removes {
			continue
		}
		if strings.HasPrefix(name, `"`) {
			if name, err = strconv.Unquote(name); err != nil {
				return errGit
			}
		}
		path := filepath.Join(dir, name)
		if n := v.stat(path); n != nil && v.goesOn() {
			v.takeAll(n, deleted)
			v.removed.add(path)
		}
	}
	return nil
}

func (v *survey) gitRevert(s *shell.Step, dir string, paths []string) error {
	named := s.Source
	if s.Ambiguous && len(paths) > 0 {
		named = paths[0]
	}
	if named == "-" {
		named = "@{-1}"
	}
	out, err := v.askGit(dir, gitQuiet+" rev-parse --show-toplevel",
		gitQuiet+` config -z --get-regexp '^(filter\..*\.|submodule\.recurse$)' || :`,
		gitQuiet+" rev-parse -q --verify"+quoted(cmp.Or(named, "HEAD")+"^{tree}")+" || :")
	if err != nil {
		return err
	}
	top, source := strings.TrimSuffix(out[0], "\n"), strings.TrimSpace(out[2])
	switch {
	case named == "" && len(paths) > 0, source == "" && s.Ambiguous && !s.Force:
		source = "" // from the index
	case source == "":
		return errGit
	case s.Ambiguous && len(paths) > 0:
		paths = paths[1:]
	}
	if s.Ambiguous && !s.Force && (len(paths) == 0 || source == "" && v.stat(filepath.Join(dir, named)) == nil) {
		v.doubt = changedFirst // it changes branch, which git refuses if that would lose anything
	}
	if len(paths) == 0 && !s.Force {
		return nil
	}
	git, err := withoutFilters(out[1])
	if err != nil {
		return err
	}
	spec := " --" + quoted(paths...)
	queries := []string{
		git + " status --porcelain -z --no-renames --untracked-files=no --ignore-submodules=all" + spec,
		git + " ls-files -z -v --full-name --" + cmp.Or(quoted(paths...), " :/"),
		":",
	}
	if source != "" {
		queries[2] = git + " diff-index --cached --name-only -z --no-renames --ignore-submodules=all" + quoted(source) + spec
	}
	if out, err = v.askGit(dir, queries...); err != nil {
		return err
	}
	v.checkRepository(top)
	v.takeChanges(top, out[0], out[1], out[2])
	return nil
}

// takeChanges takes the files that differ from the index, that git was told not to watch, and whose source differs from the index.
func (v *survey) takeChanges(top, status, tracked, differing string) {
	each := func(list string, f func(item string)) {
		for item := range strings.SplitSeq(list, "\x00") {
			if item != "" && v.goesOn() {
				f(item)
			}
		}
	}
	take := func(name string) {
		path := filepath.Join("/", top, name)
		// Git clears away a file or a link that stands where it wants a folder.
		for _, err := v.tree.Stat(path); isNotFolder(err); _, err = v.tree.Stat(path) {
			path = filepath.Dir(path)
		}
		v.takeOrNote(path, discarded)
		v.reverted.add(path)
	}
	each(status, func(item string) {
		if len(item) > 3 && item[1] != ' ' {
			take(item[3:])
		}
	})
	each(tracked, func(item string) {
		if len(item) > 2 && item[0] != 'H' && v.stat(filepath.Join("/", top, item[2:])) != nil {
			take(item[2:])
		}
	})
	each(differing, take)
	if differing != "" {
		v.except("the change to git's index or branch")
	}
}

// withoutFilters gives a git command that switches off every filter in the settings.
func withoutFilters(settings string) (string, error) {
	var options []string
	for setting := range strings.SplitSeq(settings, "\x00") {
		switch key, value, _ := strings.Cut(setting, "\n"); {
		case key == "" || key == "submodule.recurse" && value == "false":
		case key == "submodule.recurse" || strings.Contains(key, "="):
			return "", errGit
		default:
			options = append(options, "-c", key+"=")
		}
	}
	return gitQuiet + quoted(options...), nil
}

func quoted(words ...string) string {
	var b strings.Builder
	for _, word := range words {
		b.WriteString(" '" + strings.ReplaceAll(word, "'", `'\''`) + "'")
	}
	return b.String()
}

// askGit runs commands in one sandbox, and returns what each printed.
func (v *survey) askGit(dir string, commands ...string) ([]string, error) {
	mark := rand.Text()
	var out cappedBuffer
	job := sandbox.Job{
		Session: v.deed.Session, Dir: dir, Timeout: gitTimeout, Output: &out, Errors: io.Discard,
		Command: gitSetup + "{ " + strings.Join(commands, "; } && printf "+mark+" && { ") + "; }",
	}
	succeeded := make(chan bool, 1)
	go func() {
		result, err := v.backend.Run(v.ctx, job)
		succeeded <- err == nil && result.ExitCode == 0 && !result.TimedOut
	}()
	select {
	case ok := <-succeeded:
		if answers := strings.Split(out.text.String(), mark); ok && !out.full && len(answers) == len(commands) {
			return answers, nil
		}
	case <-v.ctx.Done(): // the prompt does not wait for git to be stopped
	}
	return nil, errGit
}

type cappedBuffer struct {
	text bytes.Buffer
	full bool
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if b.full = b.full || b.text.Len()+len(data) > maxGitOutput; !b.full {
		b.text.Write(data)
	}
	return len(data), nil
}
