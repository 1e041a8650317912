package files

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func v4a(body string) fileArgs {
	return fileArgs{Mode: "patch", Patch: "*** Begin Patch\n" + body + "\n*** End Patch\n"}
}

func TestV4AUpdate(t *testing.T) {
	update := func(hunks string) fileArgs { return v4a("*** Update File: f\n" + hunks) }
	const twice = "class A:\n  def run():\n    go\nclass B:\n  def run():\n    go\n"
	second := strings.TrimSuffix(twice, "go\n") + "stop\n"
	runEditCases(t, "patch", map[string]editCase{
		"two hunks":          {"a\nb\nc\nd\n", update("@@\n a\n-b\n+B\n@@\n d\n+e"), "a\nB\nc\nd\ne\n", ""},
		"out of order":       {"a\nb\nc\n", update("-c\n+C\n@@\n-a\n+A"), "A\nb\nC\n", ""},
		"file named twice":   {"a\nb\n", update("-a\n+A\n*** Update File: f\n-b\n+B"), "A\nB\n", ""},
		"anchors":            {twice, update("@@ class B:\n@@ def run\n-    go\n+    stop"), second, ""},
		"closed anchor":      {twice, update("@@ class B @@\n-    go\n+    stop"), second, ""},
		"unified header":     {twice, update("@@ -6,1 +6,1 @@ class B:\n-    go\n+    stop"), second, ""},
		"end of file":        {twice, update("-    go\n+    stop\n*** End of File"), second, ""},
		"ambiguous":          {twice, update("-    go\n+    stop"), "", "2 matches, at lines 3, 6"},
		"missing anchor":     {twice, update("@@ class C\n-    go"), "", "@@ line that the file does not hold"},
		"above the anchor":   {twice, update("@@ class B\n-class A:"), "", "only above"},
		"not at the end":     {"a\nb\n", update("-a\n*** End of File"), "", "end of the file"},
		"insert at anchor":   {"a\nb\n", update("@@ a\n+x"), "a\nx\nb\n", ""},
		"append":             {"a\nb", update("+c"), "a\nb\nc", ""},
		"append to empty":    {"", update("+c"), "c\n", ""},
		"unended last line":  {"a\nb", update("-b\n\\ No newline at end of file\n+c"), "a\nc", ""},
		"bare blank context": {"a\n\nb\n", update(" a\n\n-b\n+c\n"), "a\n\nc\n", ""},
		"loose context":      {"\ta  \nb\n", update(" a\n-b\n+c"), "\ta  \nc\n", ""},
		"mixed endings":      {"\uFEFFa\r\nb\nc\r\nd\xff\n", update("-a\n+A\n b\n-c\n+C\n+X"), "\uFEFFA\r\nb\nC\r\nX\r\nd\xff\n", ""},
		"secret as context":  {twoAccounts, update(" bob:\n   pass: [REDACTED]\n+  id: 2"), twoAccounts + "  id: 2\n", ""},
		"secret re-indented": {"k: " + plumSecret + "\n", update("-k: [REDACTED]\n+  k: [REDACTED]"), "  k: " + plumSecret + "\n", ""},
		"overlap":            {"a\nb\n", update("-a\n+A\n@@\n-a\n+B"), "", "two hunks change line 1"},
		"second hunk fails":  {"a\nb\n", update("-a\n+A\n@@\n-z"), "", "hunk 2 was not found"},
		"no change":          {"a\n", update(" a"), "", "no + or - line"},
		"no prefix":          {"a\n", update("a\n+b"), "", "line 3 of the patch"},
		"no header":          {"a\n", v4a("-a"), "", "must follow"},
		"cut short":          {"a\n", fileArgs{Patch: "*** Begin Patch\n*** Update File: f\n-a"}, "", "cut short"},
		"too many hunks":     {"a\n", update(strings.Repeat("@@\n+a\n", 600)), "", "at most"},
		"delete":             {"a\n", v4a("*** Delete File: f"), "", "terminal tool"},
		"move":               {"a\n", update("*** Move to: g\n-a"), "", "terminal tool"},
		"add over a file":    {"a\n", v4a("*** Add File: f\n+b"), "", "exists already"},
		"two spellings":      {"a\n", update("+b\n*** Update File: ./f\n+c"), "", "name each file once"},
	})
}

func TestV4AChecksEveryFileFirst(t *testing.T) {
	d := newDesk(t)
	d.put("f", "a\n")
	const good = "*** Add File: new/g\n+one\n+\n+two\n*** Update File: f\n-a\n+b"
	for bad, want := range map[string]string{".env": "protected", "new": "clashes", "f/x": "clashes"} {
		plan, err := d.plan("patch", v4a(good+"\n*** Add File: "+bad+"\n+x").String())
		if err == nil || !strings.Contains(err.Error(), want) || plan.Writes != d.path("new/g")+", "+d.path("f")+", "+d.path(bad) {
			t.Errorf("%s: writes %q, error %v", bad, plan.Writes, err)
		}
	}
	d.wantError(d.call("patch", v4a(good+"\n@@\n-z")), "hunk 2")
	if _, err := os.Stat(d.path("new")); err == nil {
		t.Error("a refused patch made a folder")
	}
	d.wantError(d.call("patch", v4a(good)), "")
	d.wantFile("new/g", "one\n\ntwo\n")
	d.wantFile("f", "b\n")
}

func TestV4AGivesTheFileItDescribes(t *testing.T) {
	r := fileRedactor()
	rapid.Check(t, func(t *rapid.T) {
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		before, want, patch := "top"+ending, "top"+ending, "*** Update File: f\n top\n+first\n"
		want += "first" + ending
		for i, op := range rapid.SliceOf(rapid.SampledFrom([]string{" ", "-", "+", "@@\n ", "@@\n-"})).Draw(t, "ops") {
			line := strconv.Itoa(i)
			patch += op + line + "\n"
			if op != "+" {
				before += line + ending
			}
			if !strings.HasSuffix(op, "-") {
				want += line + ending
			}
		}
		sections, err := parseV4A(patch)
		if err != nil {
			t.Fatal(err)
		}
		d := newDocument(r, before)
		edits, _, err := sections[0].edits(d, true)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := d.apply(edits); err != nil || got != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}

func TestV4ASurvivesAnyOrderOfLines(t *testing.T) {
	r := fileRedactor()
	lines := rapid.SliceOf(rapid.SampledFrom([]string{
		"*** Begin Patch", "*** End Patch", "*** End of File", "*** Update File: f", "*** Add File: g",
		"@@", "@@ a", "", " ", " a", "-a", "-", "+b", "+", "-[REDACTED]", "+[REDACTED]",
	}))
	rapid.Check(t, func(t *rapid.T) {
		sections, err := parseV4A("*** Update File: f\n" + strings.Join(lines.Draw(t, "lines"), "\n"))
		if err != nil {
			return
		}
		d := newDocument(r, trickyText().Draw(t, "file"))
		edits, _, _ := sections[0].edits(d, true)
		got, err := d.apply(edits)
		if err == nil && len(d.secrets) > 0 && !strings.Contains(d.raw, "[REDACTED]") && strings.Contains(got, "[REDACTED]") {
			t.Fatalf("the mask was written: %q", got)
		}
	})
}
