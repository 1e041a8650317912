package advisory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Python lists the packages that a Python, or a script installed beside one, could import.
func (h Host) Python(program string) []Package {
	if program = h.find(program); program == "" {
		return nil
	}
	var all []Package
	seen := map[string]bool{}
	for _, folder := range append(h.paths("PYTHONPATH"), h.siteFolders(program)...) {
		if folder, err := filepath.EvalSymlinks(folder); err == nil && !seen[folder] {
			seen[folder] = true
			all = append(all, distributions(folder)...)
		}
	}
	return all
}

// siteFolders errs towards too many, since only running Python could tell exactly.
func (h Host) siteFolders(program string) []string {
	prefix := filepath.Dir(filepath.Dir(program))
	prefixes := []string{prefix}
	if isolated(prefix) {
		return sitesUnder(prefixes)
	}
	if target, err := filepath.EvalSymlinks(program); err == nil && target != program {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(target)))
	}
	if slices.Contains(prefixes, "/usr") { // where Debian's and Fedora's pip install
		prefixes = append(prefixes, "/usr/local")
	}
	if filepath.Base(filepath.Dir(program)) == "shims" { // pyenv, asdf and mise choose a version by the folder
		prefixes = slices.Concat(prefixes, children(filepath.Join(prefix, "versions"), ""), children(filepath.Join(prefix, "installs", "python"), ""))
	}
	return sitesUnder(slices.Concat(prefixes, []string{filepath.Join(h.Home, ".local")}, children(filepath.Join(h.Home, "Library", "Python"), "")))
}

// isolated reports whether prefix is a virtual environment that sees no packages but its own.
func isolated(prefix string) bool {
	settings, err := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	return err == nil && !strings.Contains(strings.ToLower(strings.ReplaceAll(string(settings), " ", "")), "include-system-site-packages=true")
}

func sitesUnder(prefixes []string) (folders []string) {
	slices.Sort(prefixes)
	for _, prefix := range slices.Compact(prefixes) {
		for _, lib := range slices.Concat(children(filepath.Join(prefix, "lib"), "python"), children(filepath.Join(prefix, "lib64"), "python")) {
			folders = append(folders, filepath.Join(lib, "site-packages"), filepath.Join(lib, "dist-packages"))
		}
	}
	return folders
}

// distributions reads the names NAME-VERSION.dist-info and NAME-VERSION[-pyX.Y].egg-info.
func distributions(folder string) (all []Package) {
	for _, entry := range names(folder) {
		kind := filepath.Ext(entry)
		if kind != ".dist-info" && kind != ".egg-info" {
			continue
		}
		if parts := strings.Split(strings.TrimSuffix(entry, kind), "-"); len(parts) > 1 && parts[1] != "" {
			all = append(all, Package{PyPI, pythonName(parts[0]), parts[1], folder})
		}
	}
	return all
}

// pythonName is the normal form of a name on PyPI.
func pythonName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' }), "-")
}
