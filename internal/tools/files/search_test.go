package files

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/internal/tools"
)

func TestSearchFiles(t *testing.T) {
	d := newDesk(t)
	for name, content := range map[string]string{
		"a.go":                "one\nhit 1\nthree\nfour\nfive\nsix\nhit 2\nhit 3\n",
		"src/b.ts":            "\uFEFFHIT\r\nhit\r\n",
		"src/deep/c.go":       "nothing\n",
		"blob":                "hit\x00",
		".git/x":              "hit",
		"src/node_modules/x":  "hit",
		".gitignore":          "# built\n/out/\n*.log\n!keep.log\n",
		"out/x":               "hit",
		"src/x.log":           "hit",
		"src/keep.log":        "kept",
		"secret":              "k=" + plumSecret + "\n" + longSecret + "\n" + pemFile + "after\n",
		"named/" + kiwiSecret: "",
		"wide":                strings.Repeat("x", 1000) + "needle" + strings.Repeat("y", 1000),
	} {
		d.put(name, content)
	}
	for name, c := range map[string]struct {
		args       fileArgs
		want, note string
	}{
		"content":        {fileArgs{Pattern: "hit"}, "a.go:2:hit 1\na.go:7:hit 2\na.go:8:hit 3\nsrc/b.ts:2:hit\n", ""},
		"anchors, case":  {fileArgs{Pattern: "(?i)^hit$"}, "src/b.ts:1:HIT\nsrc/b.ts:2:hit\n", ""},
		"page":           {fileArgs{Pattern: "hit", Offset: 1, Limit: 2}, "a.go:7:hit 2\na.go:8:hit 3\n", "offset 3"},
		"last page":      {fileArgs{Pattern: "hit", Offset: 3, Limit: 1}, "src/b.ts:2:hit\n", ""},
		"past the end":   {fileArgs{Pattern: "hit", Offset: 9}, "", "has 4 results"},
		"context":        {fileArgs{Pattern: `hit \d`, Context: 1}, "a.go-1-one\na.go:2:hit 1\na.go-3-three\n--\na.go-6-six\na.go:7:hit 2\na.go:8:hit 3\n", ""},
		"files only":     {fileArgs{Pattern: "hit", OutputMode: "files_only"}, "a.go\nsrc/b.ts\n", ""},
		"count":          {fileArgs{Pattern: "hit", OutputMode: "count"}, "a.go:3\nsrc/b.ts:1\n", ""},
		"file glob":      {fileArgs{Pattern: "hit", FileGlob: "*.{js,ts}"}, "src/b.ts:2:hit\n", ""},
		"one file":       {fileArgs{Pattern: "hit", Path: "src/x.log"}, "src/x.log:1:hit\n", ""},
		"ignored folder": {fileArgs{Pattern: "hit", Path: ".git"}, ".git/x:1:hit\n", ""},
		"not ignored":    {fileArgs{Pattern: "kept"}, "src/keep.log:1:kept\n", ""},
		"long line":      {fileArgs{Pattern: "needle"}, "wide:1:[…] " + strings.Repeat("x", 100) + "needle" + strings.Repeat("y", 394) + " [… line cut]\n", ""},
		"names":          {fileArgs{Target: "files", Pattern: "*.go"}, "a.go\nsrc/deep/c.go\n", ""},
		"name part":      {fileArgs{Target: "files", Pattern: "lob"}, "blob\n", ""},
		"paths":          {fileArgs{Target: "files", Pattern: "src/**/*.[!l]?"}, "src/b.ts\nsrc/deep/c.go\n", ""},
		"guess":          {fileArgs{Pattern: "k=p|second of|QUJD"}, "", "No matches"},
		"guess a name":   {fileArgs{Target: "files", Pattern: "kiwi*"}, "", "No matches"},
		"masked name":    {fileArgs{Target: "files", Pattern: "named/*"}, "named/[REDACTED]\n", ""},
		"the mask":       {fileArgs{Pattern: `k=\[RED`}, "secret:1:k=[REDACTED]\n", ""},
		"below secrets":  {fileArgs{Pattern: "after"}, "secret:10:after\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := *d
			d.TB = t
			d.wantOutput(d.call("search_files", c.args), c.want, c.note)
		})
	}
}

func TestSearchLargeFiles(t *testing.T) {
	d := newDesk(t)
	const lines = (blockSize + blockMargin) / 8 // a block's worth
	d.put("f", strings.Repeat("1234567\n", lines)+"hit\n"+strings.Repeat("1234567\n", lines))
	d.wantOutput(d.call("search_files", fileArgs{Pattern: "hit", Context: 1}),
		fmt.Sprintf("f-%d-1234567\nf:%d:hit\nf-%d-1234567\n", lines, lines+1, lines+2), "")
	if r := d.call("search_files", fileArgs{Pattern: "1", Limit: 1 << 30}); len(r.Output) > tools.MaxOutput+100 || r.Note == "" {
		t.Errorf("%d bytes with the note %q", len(r.Output), r.Note)
	}
	d.put("f", strings.Repeat("hit ", blockSize)+"\nhit\n")
	d.wantOutput(d.call("search_files", fileArgs{Pattern: "hit", OutputMode: "count"}), "f:2\n", "")
	d.put("f", strings.Repeat("-", blockSize+blockMargin-3)+"across"+strings.Repeat("-", blockSize)+"\n")
	d.wantOutput(d.call("search_files", fileArgs{Pattern: "across", OutputMode: "count"}), "f:1\n", "")
}

func TestSearchPagesThroughManyFiles(t *testing.T) {
	d := newDesk(t)
	for i := range 5 * openBatch {
		d.put(fmt.Sprintf("%03d", i), "hit\n")
	}
	d.wantOutput(d.call("search_files", fileArgs{Pattern: "hit", Limit: 1}), "000:1:hit\n", "offset 1")
	d.wantOutput(d.call("search_files", fileArgs{Pattern: "hit", Offset: 63, Limit: 2}), "063:1:hit\n064:1:hit\n", "offset 65")
	d.wantOutput(d.call("search_files", fileArgs{Pattern: "*", Target: "files", Offset: 7, Limit: 1}), "007\n", "offset 8")
	d.must(os.Chmod(d.path("000"), 0))
	d.wantOutput(d.call("search_files", fileArgs{Pattern: "miss"}), "", "1 file could not be read")
}

func TestSearchStopsWithTheContext(t *testing.T) {
	d := newDesk(t)
	d.put("f", "hit")
	plan, err := d.plan("search_files", fileArgs{Pattern: "hit"}.String())
	d.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	d.wantError(plan.Run(ctx, false), "did not finish")
}

func TestCluesNeverRuleOutAMatch(t *testing.T) {
	r := fileRedactor()
	patterns := rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", "b", "A", "of", "é", "É", "k", "(?i)", "|", "?", "*", "+", "{0,2}", ".", "(a|b)", `\[`, `\]`, "RED", "red", "\uFFFD",
		`\d`, "[A-Z]", "[ab]", `\s`, "[^a]", "{3}", "(a[ab])",
	}), 1, 5)
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(patterns.Draw(t, "pattern"), "")
		m, err := newMatcher(pattern)
		if err != nil {
			t.Skip("not a regular expression")
		}
		raw := trickyText().Draw(t, "raw") + rapid.SampledFrom([]string{"", "\u212A"}).Draw(t, "kelvin")
		shown := maskPart(raw, findSecrets(r, raw), span{0, len(raw)})
		if regexp.MustCompile(pattern).MatchString(shown) && (!m.mayMatch([]byte(raw)) || !m.matches(shown)) {
			t.Fatalf("the clues %q rule out %q", m.clues, shown)
		}
	})
}

func BenchmarkIgnoreRules(b *testing.B) {
	var text strings.Builder
	for i := range 50 {
		fmt.Fprintf(&text, "*.log%d\n/dist%[1]d\n**/cache%[1]d/*.tmp\n", i)
	}
	rules, names := parseIgnore(text.String()), []string{"internal", "tools", "process_manage.go"}
	for b.Loop() {
		ignored(rules, names, false)
	}
}

// BenchmarkSearchFiles searches 50,000 files of 4 KB, and so does ripgrep if it is installed.
func BenchmarkSearchFiles(b *testing.B) {
	d := newDesk(b)
	var source strings.Builder
	for i := range 44 {
		fmt.Fprintf(&source, "func handle%d(w Writer, r *Request) error {\n\treturn serve(w, r.WithLimit(%d))\n}\n\n", i, i*37)
	}
	for i := range 50_000 {
		text := source.String()
		if i%2000 == 0 {
			text += "// FIXME: rotateToken 2031-04\n"
		}
		d.put(fmt.Sprintf("%d/%d/%d.go", i/1000, i/20, i), text)
	}
	for _, c := range []struct{ name, pattern string }{
		{"literal", "rotateToken"}, {"regexp", `(TODO|FIXME): \w+`}, {"any case", "(?i)rotatetoken"},
		{"classes", `\d{4}\W\d\d`}, {"mixed classes", `[A-Z]\W\s[a-z]+[A-Z]`},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if r := d.call("search_files", fileArgs{Pattern: c.pattern}); strings.Count(r.Output, "\n") != 25 {
					b.Fatalf("%+v", r)
				}
			}
		})
		b.Run(c.name+" ripgrep", func(b *testing.B) {
			if _, err := exec.LookPath("rg"); err != nil {
				b.Skip(err)
			}
			for b.Loop() {
				if out, err := exec.Command("rg", "--no-config", "-n", c.pattern, d.dir).Output(); strings.Count(string(out), "\n") != 25 {
					b.Fatalf("%s (%v)", out, err)
				}
			}
		})
	}
}
