package files

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/internal/redact"
)

const twoAccounts = "ann:\n  pass: " + plumSecret + "\nbob:\n  pass: " + kiwiSecret + "\n"

// An editCase gives a file before a call, and after it or else the error.
type editCase struct {
	before    string
	args      fileArgs
	want, err string
}

func runEditCases(t *testing.T, tool string, cases map[string]editCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.put("f", c.before)
			c.args.Path = "f"
			d.wantError(d.call(tool, c.args), c.err)
			if c.err != "" {
				c.want = c.before
			}
			d.wantFile("f", c.want)
		})
	}
}

func TestWriteFile(t *testing.T) {
	content := func(s string) fileArgs { return fileArgs{Content: strings.ReplaceAll(s, "§", redact.Mask)} }
	runEditCases(t, "write_file", map[string]editCase{
		"empties":             {"a\n", content(""), "", ""},
		"keeps CRLF, BOM":     {"\uFEFFa\r\n", content("b\nc\n"), "\uFEFFb\r\nc\r\n", ""},
		"one BOM":             {"\uFEFFa\r\n", content("\uFEFFb\r\n"), "\uFEFFb\r\n", ""},
		"keeps LF":            {"a\n", content("b\r\n"), "b\n", ""},
		"no endings yet":      {"", content("b\r\nc\n"), "b\r\nc\n", ""},
		"mixed":               {"a\nb\r\nc\r\n", content("a\nx\nc\n"), "a\nx\r\nc\r\n", ""},
		"keeps a secret":      {"k: " + plumSecret + "\n", content("n: 1\nk: §\n"), "n: 1\nk: " + plumSecret + "\n", ""},
		"keeps a key":         {pemFile, content("#\n-----BEGIN PRIVATE KEY-----\n§\n§\n§\n-----END PRIVATE KEY-----\n"), "#\n" + pemFile, ""},
		"reorders secrets":    {twoAccounts, content("bob:\n  pass: §\nann:\n  pass: §\n"), "bob:\n  pass: " + kiwiSecret + "\nann:\n  pass: " + plumSecret + "\n", ""},
		"either secret":       {twoAccounts, content("x\n  pass: §\n"), "", "not clear"},
		"drops a secret":      {twoAccounts, content("bob:\n  pass: §\n"), "bob:\n  pass: " + kiwiSecret + "\n", ""},
		"keeps both":          {twoAccounts, content("#\nann:\n  pass: §\nbob:\n  pass: §\n"), "#\n" + twoAccounts, ""},
		"copies a secret":     {twoAccounts, content("ann:\n  pass: §\nbob:\n  pass: §\ncat:\n  pass: §\n"), "", "Edit around it"},
		"too many masks":      {twoAccounts, content(strings.Repeat("§", maxKept+1)), "", "more than 2000"},
		"unknown mask":        {"k: " + plumSecret + "\n", content("other: §\n"), "", "line 1 of the result"},
		"copied mask":         {"a\n", content("a\nk: §\n"), "", "line 2 of the result would hold"},
		"bares a key":         {pemFile, content("§\n§\n§\n"), "", "would show"},
		"keeps a shape, CRLF": {"a\r\nAPI_KEY=abcdef123456\r\n", content("\n\nb\nAPI_KEY=§\n"), "\r\n\r\nb\r\nAPI_KEY=abcdef123456\r\n", ""},
		"literal mask":        {"a " + redact.Mask, content("b § §"), "b [REDACTED] [REDACTED]", ""},
	})
}

func TestReplace(t *testing.T) {
	swap := func(old, text string) fileArgs {
		return fileArgs{Old: strings.ReplaceAll(old, "§", redact.Mask), New: strings.ReplaceAll(text, "§", redact.Mask)}
	}
	runEditCases(t, "patch", map[string]editCase{
		"once":                  {"a b c", swap("b", ""), "a  c", ""},
		"all":                   {"a\na a\n", fileArgs{Old: "a", New: "aa", ReplaceAll: true}, "aa\naa aa\n", ""},
		"several":               {"a\nb\na\n", swap("a", "x"), "", "2 matches, at lines 1, 3"},
		"overlapping":           {"aaa", swap("aa", "x"), "", "2 matches"},
		"same":                  {"a", swap("a", "a"), "", "the same"},
		"whitespace":            {"x\n\tif a {\n\t\tb\n", swap("if a {\n    b", "c"), "", "only in whitespace:\n2|\tif a {\n3|\t\tb"},
		"line numbers":          {"a\n", swap("1|a", "b"), "", "Leave out the N|"},
		"first line":            {"x\none\ntwo\n", swap("one\nto", "b"), "", "2|one\n3|two"},
		"CRLF":                  {"\uFEFFa\r\nb\r\nc", swap("a\nb", "x\ny\nz"), "\uFEFFx\r\ny\r\nz\r\nc", ""},
		"CRLF, last line":       {"a\r\nb", swap("b", "b\nc"), "a\r\nb\r\nc", ""},
		"mixed":                 {"a\nb\r\nc\n", swap("b", "b\nx"), "a\nb\r\nx\r\nc\n", ""},
		"invalid UTF-8":         {"\xff\xfe a \xe9\x00", swap("a", "b"), "\xff\xfe b \xe9\x00", ""},
		"beside a secret":       {twoAccounts, swap("bob", "cat"), strings.Replace(twoAccounts, "bob", "cat", 1), ""},
		"across a secret":       {twoAccounts, swap("bob:\n  pass: §", "bob:\n  id: 2\n  pass: §"), strings.Replace(twoAccounts, "bob:", "bob:\n  id: 2", 1), ""},
		"replaces a secret":     {"k=" + plumSecret + "\n", swap("k=§", "k=new"), "k=new\n", ""},
		"adds a mask":           {twoAccounts, swap("bob:", "cat: §\nbob:"), "", "Edit around it"},
		"renames a shape":       {"API_KEY=abcdef123456\n", swap("API_KEY", "NAME"), "", "line 1 of the result would show"},
		"keeps a shape":         {"API_KEY=abcdef123456\n", swap("API_KEY", "MY_TOKEN"), "MY_TOKEN=abcdef123456\n", ""},
		"bares half a value":    {`PASSWORD="open-now sesame"`, swap(`="`, "="), "", "would show"},
		"bares a key":           {pemFile, swap("BEGIN PRIVATE", "BEGIN PUBLIC"), "", "line 2 of the result would show"},
		"renames a known value": {"k=" + plumSecret, swap("k=", "n "), "n " + plumSecret, ""},
		"completes a mask":      {"[RED-]", swap("-", "ACTED"), "", "would hold"},
		"right guess":           {twoAccounts, swap("plum-", "x"), "", "not found"},
		"inside a mask":         {twoAccounts + "RED\n", swap("RED", "x"), twoAccounts + "x\n", ""},
		"literal mask":          {twoAccounts + "m=[REDACTED]\n", swap("m=§", "n=§"), twoAccounts + "n=[REDACTED]\n", ""},
		"grows too large":       {strings.Repeat("a", 2000), fileArgs{Old: "a", New: strings.Repeat("b", 10_000), ReplaceAll: true}, "", "at most 10 MiB"},
		"too many":              {strings.Repeat("a", 200_000), fileArgs{Old: "a", ReplaceAll: true}, "", "more than 100000"},
	})
}

func TestWritesCreateFoldersAndKeepTheMode(t *testing.T) {
	d := newDesk(t)
	plan, err := d.plan("write_file", fileArgs{Path: "a/b/run", Content: "one\n"}.String())
	d.must(err)
	if _, err := os.Stat(d.path("a")); err == nil || plan.Writes != d.path("a/b/run") || plan.Ask != "" {
		t.Errorf("planning wrote something, or gave %+v", plan)
	}
	d.wantOutput(plan.Run(t.Context(), false), d.path("a/b/run")+": created with 1 line\n", "")
	d.must(os.Chmod(d.path("a/b/run"), 0o750))
	d.wantError(d.call("patch", fileArgs{Path: "a/b/run", Old: "one", New: "two"}), "")
	if info, err := os.Stat(d.path("a/b/run")); err != nil || info.Mode() != 0o750 {
		t.Errorf("the file is %v (%v)", info, err)
	}

	d.wantError(d.call("write_file", fileArgs{Path: "a"}), "is a folder")
	d.wantError(d.call("patch", fileArgs{Path: "gone", Old: "a"}), "no such file")
	d.must(os.Truncate(d.path("a/b/run"), 1<<30))
	d.wantError(d.call("patch", fileArgs{Path: "a/b/run", Old: "two"}), "too large")
}

func TestMaskAsText(t *testing.T) {
	d := newDesk(t)
	d.wantError(d.call("write_file", fileArgs{Path: "copy", Content: redact.Mask}), "use the terminal tool")
	d.wantError(d.call("patch", fileArgs{Patch: "*** Begin Patch\n*** Add File: copy\n+k=" + redact.Mask + "\n*** End Patch"}), "use the terminal tool")
	if _, err := os.Stat(d.path("copy")); err == nil {
		t.Error("the file was made")
	}
	d.put("notes", redact.Mask)
	if r := d.call("write_file", fileArgs{Path: "notes", Content: redact.Mask + redact.Mask}); !strings.Contains(r.Advice, "plain text") {
		t.Errorf("no warning in %+v", r)
	}
}

func TestTextBetweenSecretsShowsWhateverTheyHold(t *testing.T) {
	for _, guess := range []string{"orchard", "compass", "wrong"} {
		if got := newDocument(fileRedactor(), plumSecret+guess+kiwiSecret).view; got != redact.Mask+guess+redact.Mask {
			t.Errorf("%s shows as %q", guess, got)
		}
	}
}

func TestNoEditShowsASecret(t *testing.T) {
	r := fileRedactor()
	rapid.Check(t, func(t *rapid.T) {
		d := newDocument(r, "API_KEY=abcdef123456\n"+trickyText().Draw(t, "raw")+"\n"+pemFile)
		start := rapid.IntRange(0, len(d.view)).Draw(t, "start")
		end := rapid.IntRange(start, len(d.view)).Draw(t, "end")
		text := rapid.SampledFrom([]string{"", " ", "\n", "x", "\n" + d.view[start:end] + "\n"}).Draw(t, "text")
		if d.insideMask(start) || d.insideMask(end) {
			t.Skip("no match ends inside a mask")
		}
		after, err := d.apply([]edit{{span{start, end}, text}})
		for _, part := range []string{"abcdef", "QUJD", "WFla", "ZW5k", "plum", "third"} {
			if err == nil && !strings.Contains(d.view, part) && strings.Contains(r.Output(after), part) {
				t.Fatalf("%q shows %s", r.Output(after), part)
			}
		}
	})
}

func TestRunStartsFromThePresentFile(t *testing.T) {
	d := newDesk(t)
	d.put("f", "a\n")
	plan, err := d.plan("patch", fileArgs{Path: "f", Old: "a", New: "b"}.String())
	d.must(err)
	d.put("f", "a\nmore\n")
	d.wantError(plan.Run(t.Context(), false), "")
	d.wantFile("f", "b\nmore\n")
}

func TestWriteThatAsks(t *testing.T) {
	d := newDesk(t)
	config := d.home + "/.ssh/config"
	before := "Host a\n  User old # " + plumSecret + "\n"
	d.put(config, before)
	args := fileArgs{Path: "~/.ssh/config", Old: "old", New: "new password=\"from the model\"\n "}.String()
	plan, err := d.plan("patch", args)
	d.must(err)
	want := "Change " + config + "\n@@ line 2\n-  User old # [REDACTED]\n+  User new password=\"from the model\"\n+  # [REDACTED]\n"
	if plan.Writes != config || plan.Ask == "" || plan.Change != want {
		t.Fatalf("the plan is %+v, want the change %q", plan, want)
	}
	d.wantError(plan.Run(t.Context(), false), "needs an owner's approval")
	d.put(config, "  ProxyCommand old\n")
	d.wantError(plan.Run(t.Context(), true), "the file changed")
	d.put(config, before)
	d.wantError(plan.Run(t.Context(), true), "")
	d.wantFile(config, "Host a\n  User new password=\"from the model\"\n  # "+plumSecret+"\n")
}

func TestEditsLeaveOtherBytesAlone(t *testing.T) {
	r := fileRedactor()
	rapid.Check(t, func(t *rapid.T) {
		before, after := trickyText().Draw(t, "before"), trickyText().Draw(t, "after")
		d := newDocument(r, before+" <here> "+after)
		edits, _, err := patchArguments{Old: "<here>", New: new("there")}.replacements(d, true)
		if err != nil {
			t.Skip("the mark is inside a private key")
		}
		if got, err := d.apply(edits); err != nil || got != before+" there "+after {
			t.Fatalf("got %q (%v)", got, err)
		}
	})
}

func TestWritingBackWhatWasReadChangesNothing(t *testing.T) {
	r := fileRedactor()
	rapid.Check(t, func(t *rapid.T) {
		d := newDocument(r, trickyText().Draw(t, "raw"))
		if got, err := d.apply([]edit{{span{0, len(d.view)}, d.view}}); err != nil || got != d.raw {
			t.Fatalf("got %q (%v)", got, err)
		}
	})
}

func TestDiffShowsTheWholeChange(t *testing.T) {
	r := fileRedactor()
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab\n")), 0, 12, -1)
	rapid.Check(t, func(t *rapid.T) {
		d := newDocument(r, text.Draw(t, "file")+"end\n")
		args := patchArguments{Old: rapid.SampledFrom([]string{"a", "\n", "a\n", "\nb", "end"}).Draw(t, "old"), New: new(text.Draw(t, "new")), ReplaceAll: true}
		edits, _, err := args.replacements(d, true)
		if err != nil {
			t.Skip("nothing to replace")
		}
		want, _ := d.apply(edits)
		if got := replayDiff(d.view, d.diff(edits)); got != want && got != want+"\n" {
			t.Fatalf("%q gives %q, want %q", d.diff(edits), got, want)
		}
	})
}

func replayDiff(file, diff string) (result string) {
	lines, done := strings.SplitAfter(file, "\n"), 0
	for line := range strings.Lines(diff) {
		switch line[0] {
		case '@':
			number, _ := strconv.Atoi(strings.Fields(line)[2])
			result, done = result+strings.Join(lines[done:number-1], ""), number-1
		case '-':
			done++
		case '+':
			result += line[1:]
		}
	}
	return result + strings.Join(lines[done:], "")
}

// BenchmarkReplaceAllInOneLine is for minified files. The time must grow with the size, not with its square.
func BenchmarkReplaceAllInOneLine(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		d, text := newDocument(redact.New(func() []string { return nil }), strings.Repeat(`{"id":1,"name":"abc"},`, n)), "key"
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				edits, _, err := patchArguments{Old: "id", New: &text, ReplaceAll: true}.replacements(d, true)
				if err == nil {
					_, err = d.apply(edits)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
