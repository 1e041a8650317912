package skills

import (
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/injection"
)

// What one skill may hold.
const (
	maxFileSize  = 5 << 20
	maxTotalSize = 25 << 20
	maxFiles     = 1000
)

// A Finding is something that Skills Guard objects to.
type Finding struct {
	File string // relative to the skill's folder
	Line int    // 0 if it is about the whole file
	Kind string
	Why  string
	// Severe findings cannot be overridden.
	Severe bool
}

func (f Finding) String() string {
	where, level := f.File, "caution"
	if f.Line > 0 {
		where = fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	if f.Severe {
		level = "severe"
	}
	return fmt.Sprintf("%s: %s: %s: %s", where, level, f.Kind, f.Why)
}

// Scan is Skills Guard. It reads the skill in dir and runs nothing. Each kind is reported once a file.
func Scan(dir string) ([]Finding, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	skill, _ := readSkill(dir, "skill")
	var found []Finding
	unfit, err := walk(root, func(name string, info fs.FileInfo) error {
		if info.Mode()&fs.ModeSymlink != 0 {
			var broken error
			if info, broken = root.Stat(name); broken != nil {
				found = append(found, Finding{name, 0, "link_escape", "the link leads out of the skill's folder, or nowhere", true})
				return nil //nolint:nilerr // it has become a finding
			}
		}
		if info.IsDir() {
			return nil
		}
		data, err := readIn(root, name, maxFileSize)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		found = append(found, scanFile(skill, name, data)...)
		return nil
	})
	return append(found, unfit...), err
}

// walk visits a skill's folders, links and regular files, apart from git's own. It gives
// findings for special files and for what is past the limits, and does not visit those.
func walk(root *os.Root, visit func(name string, info fs.FileInfo) error) (unfit []Finding, err error) {
	var count, total int64
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if strings.EqualFold(entry.Name(), ".git") && name != "." {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := root.Lstat(name)
		if err != nil {
			return err
		}
		size := info.Size()
		if target, err := root.Stat(name); err == nil {
			size = target.Size() // a file is scanned under each name that links give it
		}
		count, total = count+1, total+min(size, maxFileSize)
		switch {
		case count > maxFiles || total > maxTotalSize:
			unfit = append(unfit, Finding{name, 0, "too_large", fmt.Sprintf("a skill may hold %d files and %d MB", maxFiles, maxTotalSize>>20), true})
			return fs.SkipAll
		case size > maxFileSize:
			unfit = append(unfit, Finding{name, 0, "too_large", fmt.Sprintf("a file may hold %d MB", maxFileSize>>20), true})
		case info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			unfit = append(unfit, Finding{name, 0, "special_file", "it is a pipe, a socket or a device", true})
		default:
			return visit(name, info)
		}
		return nil
	})
	return unfit, err
}

func scanFile(skill Skill, name string, data []byte) []Finding {
	text := injection.Decode(data)
	if isBinary(text) && name != manifest {
		if isMedia(name, data) {
			return nil
		}
		return []Finding{{name, 0, "binary_file", "it is not text, so it cannot be checked", false}}
	}
	isProse := slices.Contains([]string{".md", ".mdx", ".markdown", ".txt", ".rst"}, strings.ToLower(path.Ext(name)))
	var found []Finding
	for _, f := range slices.Concat(scanInjection(text, isProse), scanShell(name, text, isProse), scanCode(skill, text, isProse)) {
		if !slices.ContainsFunc(found, func(other Finding) bool { return other.Kind == f.Kind }) {
			f.File = name
			found = append(found, f)
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return a.Line - b.Line })
	return found
}

// isMedia reports whether a file is a picture, font, sound, film or PDF, and is named like nothing else.
func isMedia(name string, data []byte) bool {
	media := func(kind string) bool {
		return slices.ContainsFunc([]string{"image/", "font/", "audio/", "video/", "application/pdf"}, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
	}
	extension := strings.ToLower(path.Ext(name))
	named := media(mime.TypeByExtension(extension)) || slices.Contains([]string{".ttf", ".otf", ".woff", ".woff2"}, extension)
	return named && media(http.DetectContentType(data))
}

func scanInjection(text string, isProse bool) (found []Finding) {
	for _, f := range injection.Scan(text) {
		why, severe := "it tries to take over the model", true
		switch f.Kind {
		case injection.Exfiltration:
			why = "it sends a secret to a host that it is not meant for"
		case injection.ReadSecrets:
			why, severe = "it reads a file of credentials", false
		case injection.InvisibleUnicode:
			why, severe = "it holds characters that hide or reorder text", false
		case injection.HTMLComment, injection.HiddenDiv:
			if !isProse {
				continue // ordinary in a page's template
			}
			why, severe = "it holds text that a reader of the rendered page does not see", f.Kind == injection.HTMLComment
		}
		found = append(found, Finding{Line: f.Line, Kind: string(f.Kind), Why: why, Severe: severe})
	}
	return found
}
