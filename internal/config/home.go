package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Home returns the absolute path of HERMES_HOME, by default ~/.hermes.
func Home() (string, error) {
	home := strings.TrimSpace(os.Getenv("HERMES_HOME"))
	if home == "" {
		home = "~/.hermes"
	}
	home, err := expandTilde(home)
	if err != nil {
		return "", fmt.Errorf("cannot find your home folder (%w); set HERMES_HOME to a full path", err)
	}
	return filepath.Abs(home)
}

func expandTilde(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	user, err := os.UserHomeDir()
	return filepath.Join(user, path[1:]), err
}

// Profile returns the home of a profile: profiles/NAME under the root home, or the root
// itself for "default". The folder need not exist.
func Profile(name string) (home string, err error) {
	const maxName = 64
	if name == "" || len(name) > maxName || name[0] == '-' || strings.Trim(name, capitals+strings.ToLower(capitals)+digits+"_-") != "" {
		return "", errors.New("a profile's name is up to 64 letters, digits, _ and -, as in: hermes -p work")
	}
	root, err := Home()
	if err != nil {
		return "", err
	}
	if ProfileName(root) != "" { // HERMES_HOME is itself a profile
		root = filepath.Dir(filepath.Dir(root))
	}
	if name = strings.ToLower(name); name == "default" {
		return root, nil
	}
	return filepath.Join(root, "profiles", name), nil
}

// ProfileName gives the name of the profile whose home this is, or "" for a root home.
func ProfileName(home string) string {
	if filepath.Base(filepath.Dir(home)) != "profiles" {
		return ""
	}
	return filepath.Base(home)
}
