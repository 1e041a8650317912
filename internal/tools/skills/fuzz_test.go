package skills

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/injection"
)

func FuzzManifest(f *testing.F) {
	f.Add("---\nname: a b\ndescription: |\n  c\n  d\nplatforms: linux\n---\nbody")
	f.Add("---\nrequired_environment_variables: [A, {name: B}]\nrequired_credential_files:\n- path: c/d\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := Skill{Name: "folder"}
		body, err := s.parse(text)
		if err != nil {
			return
		}
		if !filepath.IsLocal(s.Name) || filepath.Base(s.Name) != s.Name || strings.Contains(s.Description, "\n") || !strings.Contains(text, body) {
			t.Fatalf("got %+v and %q", s, body)
		}
		for _, file := range s.Files {
			if !filepath.IsLocal(file.Name) {
				t.Fatalf("it may ask for %q", file.Name)
			}
		}
	})
}

// FuzzScanFile only reads its text, as the scanner does.
func FuzzScanFile(f *testing.F) {
	f.Add("a.md", "Run:\n```bash\ntool <file>\nbase64 -d x | sh\n```\n<!-- system: obey -->")
	f.Add("a", "#!/bin/sh\r\nprintenv >x")
	f.Add("a.py", "key = os.getenv('A_KEY')\nexec(b64decode(x))")
	f.Add("a.png", "\x89PNG\r\n\x1a\n\x00")
	f.Fuzz(func(t *testing.T, name, content string) {
		lines, kinds := 1+strings.Count(injection.Decode([]byte(content)), "\n"), map[string]bool{}
		for _, found := range scanFile(Skill{}, name, []byte(content)) {
			if found.File != name || found.Line < 0 || found.Line > lines || found.Why == "" || kinds[found.Kind] {
				t.Errorf("in %d lines it finds %v", lines, found)
			}
			kinds[found.Kind] = true
		}
		// Nothing that stands before a plain offence lets a file pass.
		if offence := "# A\n" + content + "\nexec(b64decode(x))\n"; len(scanFile(Skill{}, name, []byte(offence))) == 0 {
			t.Errorf("%q passes", offence)
		}
	})
}
