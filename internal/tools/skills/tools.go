package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/injection"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
)

const maxListed = 50

// Tools implements tools.Set. Members and owners get skills_list and skill_view while there is any skill.
func (l *Library) Tools(_ context.Context, c tools.Caller) []tools.Tool {
	if !c.Role.May(authz.UseTools) || len(l.catalog(patience).skills) == 0 {
		return nil
	}
	return []tools.Tool{listTool{l}, viewTool{l}}
}

type listTool struct{ library *Library }

// Describe implements tools.Tool.
func (listTool) Describe() llm.Tool {
	return llm.Tool{
		Name: "skills_list", Description: "List the installed skills and what each is for.",
		Parameters: json.RawMessage(`{"type":"object","properties":{}}`),
	}
}

// Plan implements tools.Tool.
func (t listTool) Plan(tools.Caller, string) (tools.Plan, error) {
	return tools.Plan{Run: func(context.Context, bool) tools.Result {
		c := t.library.catalog(0)
		lines := []string{c.lines(min(1024, tools.MaxOutput/(1+len(c.skills))/2))}
		for _, s := range c.skills {
			if s.Problem != "" {
				lines = append(lines, fmt.Sprintf("- %q cannot be loaded: %s", s.Folder, s.Problem))
			}
		}
		text := cmp.Or(strings.TrimSpace(strings.Join(lines, "\n")), "No skill here can be loaded.")
		return tools.Result{Output: t.library.fit(text, t.library.opts.Dir)}
	}}, nil
}

type viewTool struct{ library *Library }

// Describe implements tools.Tool.
func (viewTool) Describe() llm.Tool {
	return llm.Tool{
		Name: "skill_view", Description: "Load a skill's instructions, or read one of its other files.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"name":{"type":"string","description":"The skill."},` +
			`"file_path":{"type":"string","description":"A file in the skill's folder, such as references/api.md. Omit it to load the skill."}` +
			`},"required":["name"]}`),
	}
}

// Plan implements tools.Tool.
func (t viewTool) Plan(c tools.Caller, arguments string) (tools.Plan, error) {
	var args struct {
		Name     string `json:"name"`
		FilePath string `json:"file_path"`
	}
	if err := tools.Decode(arguments, &args); err != nil {
		return tools.Plan{}, err
	}
	s, err := t.library.usable(c, args.Name)
	if err != nil {
		return tools.Plan{}, err
	}
	loads := args.FilePath == "" || filepath.Clean(args.FilePath) == manifest
	// Commands after a load need what it grants.
	return tools.Plan{Alone: loads, Subject: s.Name, Run: func(context.Context, bool) tools.Result {
		var text string
		var err error
		if loads {
			text, err = t.library.Load(c, s.Name)
		} else {
			text, err = t.library.view(s, args.FilePath)
		}
		if err != nil {
			return tools.Result{Error: err.Error()}
		}
		return tools.Result{Output: text}
	}}, nil
}

func (l *Library) usable(c tools.Caller, name string) (Skill, error) {
	if !c.Role.May(authz.UseTools) {
		return Skill{}, errors.New("skills are for members and owners; ask the gateway's owner to admit you")
	}
	s, found := l.catalog(0).find(strings.TrimSpace(name))
	if !found {
		return s, fmt.Errorf("there is no skill %.64q; choose one from the list of skills", name)
	}
	return s, s.refusal()
}

func (s Skill) refusal() error {
	if why := s.Unusable(); why != "" {
		return fmt.Errorf("the skill %q cannot be loaded: %s", s.Name, why)
	}
	return nil
}

// Load gives a skill's instructions for the model, and registers what it declares for the
// caller's conversation. It commits, so it must not be called inside a transaction.
func (l *Library) Load(c tools.Caller, name string) (string, error) {
	s, err := l.usable(c, name)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(l.opts.Dir, s.Folder)
	s, body := readSkill(dir, s.Folder)
	if err := s.refusal(); err != nil {
		return "", err
	}
	needs, err := l.register(c, s)
	if err != nil {
		return "", err
	}
	head := fmt.Sprintf("Skill %s, in the read-only folder %s.", s.Name, dir)
	if files := otherFiles(dir); files != "" {
		head += " skill_view's file_path reads its other files: " + files + "."
	}
	return l.fit(head+needs+"\n\n"+body, filepath.Join(dir, manifest)), nil
}

func otherFiles(dir string) string {
	var names []string
	// A folder that cannot be listed is left out.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case name == "." || name == manifest:
		case len(names) == maxListed:
			names = append(names, "and more")
			return fs.SkipAll
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), "."):
			names = append(names, clip(name, 100))
		}
		return nil
	})
	return strings.Join(names, ", ")
}

func (l *Library) view(s Skill, name string) (string, error) {
	dir := filepath.Join(l.opts.Dir, s.Folder)
	data, err := readFile(dir, name, maxFileSize)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err // without the name, which may be of any length
	}
	text := injection.Decode(data)
	if isBinary(text) {
		err = errors.New("it is not text")
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %.200q: %w; file_path is relative to the skill's folder, which also holds: %s", name, err, cmp.Or(otherFiles(dir), "nothing"))
	}
	return l.fit(text, filepath.Join(dir, name)), nil
}

func isBinary(text string) bool { return strings.ContainsRune(text, 0) }

// fit masks secrets, and then cuts what is too long.
func (l *Library) fit(text, source string) string {
	if text = l.opts.Redactor.Output(text); len(text) > tools.MaxOutput {
		return strings.ToValidUTF8(text[:tools.MaxOutput], "") + fmt.Sprintf("\n[%d more bytes are left out. The file tools can read them in %.500s.]", len(text)-tools.MaxOutput, source)
	}
	return text
}
