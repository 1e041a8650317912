package files

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/tools"
)

func TestReadFile(t *testing.T) {
	for name, c := range map[string]struct {
		content       string
		offset, limit int
		want, note    string
	}{
		"whole":           {"a\n\nb", 0, 0, "1|a\n2|\n3|b\n", ""},
		"window":          {"a\nb\nc\nd\n", 2, 2, "2|b\n3|c\n", "offset 4"},
		"to the end":      {"a\nb\n", 2, 1, "2|b\n", ""},
		"empty":           {"", 0, 0, "", "empty"},
		"BOM and CRLF":    {"\uFEFFa\r\nb\r\n", 0, 0, "1|a\n2|b\n", ""},
		"invalid UTF-8":   {"caf\xe9\n", 0, 0, "1|caf\uFFFD\n", ""},
		"long line":       {"a" + strings.Repeat("é", 2*blockSize) + "\nb\n", 0, 0, "1|a" + strings.Repeat("é", 999) + " [… line cut]\n2|b\n", ""},
		"far down":        {strings.Repeat("x\n", 2*blockSize) + "y\n", 2*blockSize + 1, 0, fmt.Sprintf("%d|y\n", 2*blockSize+1), ""},
		"secret at a cut": {strings.Repeat("x", 1990) + plumSecret, 0, 0, "1|" + strings.Repeat("x", 1990) + "[REDACTED]\n", ""},
		"inside a secret": {"a\n" + longSecret + "\nb\n", 3, 0, "3|[REDACTED]\n4|[REDACTED]\n5|b\n", ""},
		"inside a key":    {pemFile + "z\n", 3, 0, "3|[REDACTED]\n4|[REDACTED]\n5|-----END PRIVATE KEY-----\n6|z\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.put("f", c.content)
			d.wantOutput(d.call("read_file", fileArgs{Path: "f", Offset: c.offset, Limit: c.limit}), c.want, c.note)
		})
	}
}

func TestReadFileExplainsFailures(t *testing.T) {
	d := newDesk(t)
	d.put("docs/README.md", "one\ntwo\n")
	d.put("docs/img/a.png", "\x89PNG\x00\x00")
	d.wantError(d.call("read_file", fileArgs{Path: "docs"}), "is a folder, which holds [README.md, img/]")
	d.wantError(d.call("read_file", fileArgs{Path: "docs/readme.txt"}), "did you mean '"+d.path("docs/README.md"))
	d.wantError(d.call("read_file", fileArgs{Path: "docs/other"}), "search_files")
	d.wantError(d.call("read_file", fileArgs{Path: plumSecret}), redact.Mask)
	d.wantError(d.call("read_file", fileArgs{Path: "docs/img/a.png"}), "binary")
	d.wantError(d.call("read_file", fileArgs{Path: "docs/README.md", Offset: 3}), "has 2 lines")
}

func TestReadFileBoundsItsOutput(t *testing.T) {
	d := newDesk(t)
	d.put("f", strings.Repeat(strings.Repeat("x", 100)+"\n", 5000))
	r := d.call("read_file", fileArgs{Path: "f", Limit: 5000})
	if next := fmt.Sprintf("offset %d.", strings.Count(r.Output, "\n")+1); len(r.Output) > tools.MaxOutput+200 || !strings.HasSuffix(r.Note, next) {
		t.Errorf("%d bytes with the note %q, want %q", len(r.Output), r.Note, next)
	}
}

func TestBlocksMaskSecretsAcrossTheirEdges(t *testing.T) {
	r := fileRedactor()
	var reader blockReader
	for _, filler := range []string{"1234567\n", "1234567 "} {
		for _, secret := range []string{longSecret, pemFile, "password=open-sesame"} {
			for _, shift := range []int{8, 16, 96} {
				text := strings.Repeat(filler, (blockSize+blockMargin-shift)/8) + secret + " " + strings.Repeat(filler, blockMargin/4) + "end"
				final := 0
				err := reader.read(t.Context(), strings.NewReader(text), func(b block) bool {
					for number, line := range b.lines(r) {
						if final = number; strings.ContainsAny(line, "fQWZm") {
							t.Fatalf("line %d shows part of %q", number, secret)
						}
					}
					return true
				})
				if want := strings.Count(text, "\n") + 1; err != nil || final != want {
					t.Errorf("the last line is %d (%v), want %d", final, err, want)
				}
			}
		}
	}
}

// endlessText is a file of any size.
type endlessText struct{}

func (endlessText) Read(p []byte) (int, error) { return copy(p, strings.Repeat("text\n", 1000)), nil }

func TestBlocksStopWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var reader blockReader
	visits := 0
	err := reader.read(ctx, io.LimitReader(endlessText{}, 100*blockSize), func(block) bool {
		visits++
		cancel()
		return true
	})
	if err == nil || visits != 1 {
		t.Errorf("%d blocks and the error %v", visits, err)
	}
}

// BenchmarkReadFile reads the last line of a 1 GB file.
func BenchmarkReadFile(b *testing.B) {
	d := newDesk(b)
	file, err := os.Create(d.path("f"))
	d.must(err)
	defer file.Close()
	const lines = 10_000_000
	chunk := strings.Repeat(strings.Repeat("x", 99)+"\n", lines/100)
	for range 100 {
		_, err := file.WriteString(chunk)
		d.must(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		d.wantOutput(d.call("read_file", fileArgs{Path: "f", Offset: lines}), fmt.Sprintf("%d|%s\n", lines, strings.Repeat("x", 99)), "")
	}
}

// trickyText draws files full of secrets, masks, line endings and invalid bytes.
func trickyText() *rapid.Generator[string] {
	parts := rapid.SampledFrom([]string{
		"a", "b", " ", "-", "\n", "\n", "\r\n", "\r", "\xff", "é", "of", byteOrderMark, "[", redact.Mask,
		plumSecret, kiwiSecret, longSecret, pemFile, "API_KEY=abcdef123456",
	})
	return rapid.Map(rapid.SliceOfN(parts, 0, 20), func(p []string) string { return strings.Join(p, "") })
}

func TestMaskingKeepsLinesAndHidesWhatTheRedactorDoes(t *testing.T) {
	r := fileRedactor()
	rapid.Check(t, func(t *rapid.T) {
		raw := trickyText().Draw(t, "raw")
		shown := maskPart(raw, findSecrets(r, raw), span{0, len(raw)})
		if strings.Count(shown, "\n") != strings.Count(raw, "\n") {
			t.Fatalf("the lines of %q moved", shown)
		}
		// Whitespace aside, what is shown is a subsequence of the redactor's output.
		rest := r.Output(raw)
		for _, c := range []byte(strings.Join(strings.Fields(strings.ReplaceAll(shown, redact.Mask, " ")), "")) {
			i := strings.IndexByte(rest, c)
			if i < 0 {
				t.Fatalf("%q shows more than %q", shown, r.Output(raw))
			}
			rest = rest[i+1:]
		}
	})
}
