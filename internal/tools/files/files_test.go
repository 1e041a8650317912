package files

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/sandbox/local"
	"github.com/hermesgw/hermes/internal/tools"
)

func init() {
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	_ = flag.Set("rapid.nofailfile", "true")
}

// Made-up secrets that have no known shape.
const (
	plumSecret = "plum-orchard-lantern"
	kiwiSecret = "kiwi-harbour-compass"
	longSecret = "first of three\nsecond of three\nthird of three"
)

var pemFile = "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("QUJD", 16) + "\n" + strings.Repeat("WFla", 16) + "\nZW5k\n-----END PRIVATE KEY-----\n"

func fileRedactor() *redact.Redactor {
	secrets := []string{plumSecret, kiwiSecret, longSecret}
	return redact.New(func() []string { return secrets })
}

// A desk is the file tools on the local backend, in temporary folders.
type desk struct {
	testing.TB
	tools     []tools.Tool
	session   sandbox.Session
	settings  local.Settings
	home, dir string
}

// fileArgs are the arguments of all four tools.
type fileArgs struct {
	Path       string `json:"path,omitempty"`
	Content    string `json:"content"`
	Old        string `json:"old_string,omitempty"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
	Mode       string `json:"mode,omitempty"`
	Patch      string `json:"patch,omitempty"`
	Pattern    string `json:"pattern,omitempty"`
	Target     string `json:"target,omitempty"`
	FileGlob   string `json:"file_glob,omitempty"`
	OutputMode string `json:"output_mode,omitempty"`
	Context    int    `json:"context,omitempty"`
	Offset     int    `json:"offset,omitempty"`
	Limit      int    `json:"limit,omitempty"`
}

func (a fileArgs) String() string {
	encoded, _ := json.Marshal(a)
	return string(encoded)
}

func newDesk(t testing.TB) *desk {
	d := &desk{TB: t, session: sandbox.Session{ID: "chat", Owner: true}, settings: local.Settings{Enabled: true}}
	var err error
	d.home, err = filepath.EvalSymlinks(t.TempDir())
	d.must(err)
	backend := local.New(local.Options{
		Home: d.home, HermesHome: filepath.Join(d.home, ".hermes"),
		Settings: func() local.Settings { return d.settings },
	})
	files, err := backend.Files(d.session)
	d.must(err)
	d.dir, d.tools = files.Resolve("."), Tools(backend, fileRedactor())
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.dir, name)
}

func (d *desk) put(name, content string) {
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.must(os.WriteFile(d.path(name), []byte(content), 0o644))
}

func (d *desk) wantFile(name, want string) {
	d.Helper()
	got, err := os.ReadFile(d.path(name))
	if err != nil || string(got) != want {
		d.Errorf("%s holds %.300q (%v), want %.300q", name, got, err, want)
	}
}

func (d *desk) plan(tool, arguments string) (tools.Plan, error) {
	i := slices.IndexFunc(d.tools, func(t tools.Tool) bool { return t.Describe().Name == tool })
	return d.tools[i].Plan(tools.Caller{Session: d.session}, arguments)
}

// call plans and runs. An error of the plan comes as the result's.
func (d *desk) call(tool string, args fileArgs) tools.Result {
	plan, err := d.plan(tool, args.String())
	if err != nil {
		return tools.Result{Error: err.Error()}
	}
	return plan.Run(d.Context(), false)
}

// wantError checks that a result's error holds a text, or that there is none if that is empty.
func (d *desk) wantError(r tools.Result, want string) {
	d.Helper()
	if !strings.Contains(r.Error, want) || want == "" && r.Error != "" {
		d.Errorf("the error is %q, want %q", r.Error, want)
	}
}

func (d *desk) wantOutput(r tools.Result, output, note string) {
	d.Helper()
	if r.Output != output || !strings.Contains(r.Note, note) || note == "" && r.Note != "" || r.Error != "" {
		d.Errorf("got %.600q, note %q, error %q\nwant %.600q, note %q", r.Output, r.Note, r.Error, output, note)
	}
}

func TestFileToolsAreDescribed(t *testing.T) {
	var names []string
	for _, tool := range newDesk(t).tools {
		description := tool.Describe()
		names = append(names, description.Name)
		if !json.Valid(description.Parameters) {
			t.Errorf("the schema of %s is not JSON", description.Name)
		}
	}
	if want := []string{"read_file", "write_file", "patch", "search_files"}; !slices.Equal(names, want) {
		t.Errorf("the tools are %v, want %v", names, want)
	}
}

func TestFileToolsRefuseBadArguments(t *testing.T) {
	d := newDesk(t)
	d.put("f", "text\n")
	for _, c := range []struct{ tool, arguments, want string }{
		{"read_file", `[`, "not a valid JSON"},
		{"read_file", `{}`, `"path" is required`},
		{"read_file", `{"path":"f","offset":-3}`, "from 1"},
		{"write_file", `{"path":"f"}`, `"content" is required`},
		{"write_file", `{"path":"a\nb","content":""}`, "line break"},
		{"write_file", `{"path":"f","content":{}}`, `"content" must be a string`},
		{"patch", `{"path":"f","old_string":"text"}`, `"new_string" is required`},
		{"patch", `{"path":"f","new_string":"x"}`, `"old_string" is required`},
		{"patch", `{"mode":"patch"}`, `"patch" is required`},
		{"patch", `{"mode":"merge"}`, `"mode" must be`},
		{"search_files", `{}`, `"pattern" is required`},
		{"search_files", `{"pattern":"*.go"}`, `set target to "files"`},
		{"search_files", `{"pattern":"a","target":"x"}`, `"target" must be`},
		{"search_files", `{"pattern":"a","output_mode":"x"}`, `"output_mode" must be`},
		{"search_files", `{"pattern":"a","file_glob":"[a"}`, "malformed"},
		{"search_files", `{"pattern":"a","file_glob":"` + strings.Repeat("{a,b}", 30) + `"}`, "too many"},
		{"search_files", `{"pattern":"a","path":"missing"}`, "no such file"},
	} {
		if _, err := d.plan(c.tool, c.arguments); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: %v, want %q", c.tool, c.arguments, err, c.want)
		}
	}
}

func TestFileToolsKeepToThePolicy(t *testing.T) {
	d := newDesk(t)
	d.put(d.home+"/.hermes/.env", "NAME=private\n")
	d.put(d.home+"/notes", "NAME=public\n")
	d.must(os.Symlink(d.home+"/.hermes/.env", d.path("link")))
	d.wantError(d.call("read_file", fileArgs{Path: "link"}), "Read denied")
	d.wantOutput(d.call("search_files", fileArgs{Path: "~", Pattern: "NAME"}), d.home+"/notes:1:NAME=public\n", "")

	wantRefusal := func(name, want string) {
		t.Helper()
		plan, err := d.plan("write_file", fileArgs{Path: name}.String())
		if want = "Write denied: '" + d.path(name) + "' " + want; err == nil || !strings.HasPrefix(err.Error(), want) || plan.Writes != d.path(name) {
			t.Errorf("writes %q, error %v; want %s", plan.Writes, err, want)
		}
	}
	wantRefusal(".env", "is a protected system/credential file.")
	wantRefusal("link", "is a protected system/credential file.")
	d.settings.WriteSafeRoots = []string{d.path("safe")}
	wantRefusal("f", "is outside HERMES_WRITE_SAFE_ROOT ("+d.path("safe")+")")

	d.session.Owner = false
	d.wantError(d.call("read_file", fileArgs{Path: d.home + "/notes"}), "Read denied")
	d.wantError(d.call("search_files", fileArgs{Path: d.home + "/notes", Pattern: "NAME"}), "Read denied")
}
