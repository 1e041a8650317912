package files

import (
	"path"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func FuzzMatcher(f *testing.F) {
	f.Add(`[A-Z]\W\s[a-z]+`, plumSecret+" b")
	f.Add(`(?i)k.{2,3}\d{2}|(ab)+c`, "\u212Aé\xff12")
	f.Add(`x[^a]{2}é`, "x日\xc3é")
	r := fileRedactor()
	f.Fuzz(func(t *testing.T, pattern, raw string) {
		m, err := newMatcher(pattern)
		if err != nil {
			return
		}
		shown := maskPart(raw, findSecrets(r, raw), span{0, len(raw)})
		if m.regexp.MatchString(shown) && (!m.mayMatch([]byte(raw)) || !m.matches(shown)) {
			t.Fatalf("%q was ruled out", shown)
		}
	})
}

func FuzzV4A(f *testing.F) {
	f.Add("@@ a\n b\n-c\n+d\n*** End of File", "a\r\nb\r\nc")
	f.Add("-k=[REDACTED]\n+j=[REDACTED]\n\n@@ -1 +1 @@\n+e", byteOrderMark+"k="+plumSecret+"\n")
	r := fileRedactor()
	f.Fuzz(func(t *testing.T, hunks, file string) {
		sections, err := parseV4A("*** Update File: f\n" + hunks)
		if err != nil {
			return
		}
		d := newDocument(r, file)
		edits, _, err := sections[0].edits(d, true)
		if err != nil {
			return
		}
		if diff := d.diff(edits); strings.Contains(diff, plumSecret) && !strings.Contains(hunks, plumSecret) {
			t.Fatalf("the diff shows a secret: %q", diff)
		}
		got, err := d.apply(edits)
		if err != nil || len(d.secrets) > 0 {
			return
		}
		want := d.view
		for _, e := range slices.Backward(edits) {
			want = want[:e.start] + e.text + want[e.end:]
		}
		if strings.ReplaceAll(got[d.start():], "\r", "") != strings.ReplaceAll(want, "\r", "") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzGlob(f *testing.F) {
	f.Add("*.[ch]", "a.c")
	f.Add("a?/[!b]*", "ab/c")
	f.Add("{a,b}/**", "a/b")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		g, err := compileGlob(pattern)
		if err != nil {
			return
		}
		got := g.match(strings.Split("top/"+name, "/"))
		if strings.ContainsAny(pattern, "{/!") || pattern == "**" || strings.Contains(name, "/") {
			return
		}
		if want, _ := path.Match(pattern, name); got != want {
			t.Fatalf("got %v", got)
		}
		if isRule := pattern != "" && pattern == strings.Trim(pattern, "#") && !strings.ContainsFunc(pattern, unicode.IsSpace); isRule &&
			ignored(parseIgnore(byteOrderMark+pattern+"\r\n"), []string{name}, false) != got {
			t.Fatal("it reads otherwise in a .gitignore")
		}
	})
}
