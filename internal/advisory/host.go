package advisory

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Host is where programs are looked for.
type Host struct {
	Home string
	// Environ holds NAME=value pairs. The last of a name counts.
	Environ []string
}

func (h Host) paths(variable string) []string {
	for _, pair := range slices.Backward(h.Environ) {
		if value, ok := strings.CutPrefix(pair, variable+"="); ok {
			return filepath.SplitList(value)
		}
	}
	return nil
}

// find gives a program's path, or "".
func (h Host) find(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	for _, dir := range h.paths("PATH") {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// names lists a folder. What cannot be read cannot be imported either.
func names(folder string) []string {
	dir, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	all, _ := dir.Readdirnames(-1)
	return all
}

func children(folder, prefix string) (paths []string) {
	for _, name := range names(folder) {
		if strings.HasPrefix(name, prefix) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}
