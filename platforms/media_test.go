package platforms

import (
	"slices"
	"strings"
	"testing"
)

func TestCutMedia(t *testing.T) {
	for _, c := range []struct {
		text, rest string
		paths      []string
	}{
		{"no marker", "no marker", nil},
		{"Here:\nMEDIA:/tmp/my report.pdf\r\nDone", "Here:\nDone", []string{"/tmp/my report.pdf"}},
		{"- `MEDIA: a.py`\n[[as_document]]", "", []string{"a.py"}},
		{"See MEDIA:/a.png and MEDIA:~/b.png.\nBye", "See and \nBye", []string{"/a.png", "~/b.png"}},
		{"SOCIAL MEDIA: a plan, and MEDIA:plans", "SOCIAL MEDIA: a plan, and MEDIA:plans", nil},
		{"```\nMEDIA:/a\n```", "```\nMEDIA:/a\n```", nil},
	} {
		if rest, paths := CutMedia(c.text); rest != c.rest || !slices.Equal(paths, c.paths) {
			t.Errorf("%q: %q, %q", c.text, rest, paths)
		}
	}
}

func FuzzCutMedia(f *testing.F) {
	f.Add("See MEDIA:/a.png.\n- `MEDIA: b c`\n```\nMEDIA:/d\n```")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "[[") { // a directive may stand in the middle of a path
			return
		}
		rest, paths := CutMedia(text)
		if len(paths) == 0 && strings.TrimSpace(rest) != strings.TrimSpace(text) {
			t.Errorf("with no file, it became %q", rest)
		}
		for _, path := range paths {
			if path == "" || strings.Contains(path, "\n") || !strings.Contains(text, path) || len(paths) > strings.Count(text, mediaMarker) {
				t.Errorf("it names %q", paths)
			}
		}
	})
}
