package install

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Manager says what else looks after the binary at a path without links, and how to update it
// there. Both are empty if nothing does.
func (u Update) Manager(ctx context.Context, binary string) (name, advice string) {
	owns := func(command ...string) bool {
		return exec.CommandContext(ctx, command[0], append(command[1:], binary)...).Run() == nil
	}
	under := func(folders ...string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(binary, folder) })
	}
	switch {
	case strings.Contains(binary, "/Cellar/"):
		return "Homebrew", "run: brew upgrade hermes"
	case under("/nix/store/"):
		return "Nix", "update it in your Nix profile or configuration"
	case under("/snap/"):
		return "snap", "run: sudo snap refresh hermes"
	case owns("dpkg-query", "--search"):
		if u.Deb != "" {
			return "dpkg", fmt.Sprintf("download %s from the release address, and run: sudo apt install ./%[1]s", u.Deb)
		}
		return "dpkg", "install the newer package with apt"
	case owns("rpm", "--query", "--file"):
		return "rpm", "install the newer package with dnf or zypper"
	case owns("pacman", "--query", "--owns"):
		return "pacman", "install the newer package with pacman"
	case owns("apk", "info", "--who-owns"):
		return "apk", "install the newer package with apk"
	case inContainer() && (under("/usr/", "/bin/", "/opt/", "/app/") || filepath.Dir(binary) == "/"):
		return "a container's image", "build or pull a newer image, and recreate the container"
	}
	return "", ""
}

func inContainer() bool {
	return os.Getenv("KUBERNETES_SERVICE_HOST") != "" || slices.ContainsFunc([]string{"/.dockerenv", "/run/.containerenv"}, func(mark string) bool {
		_, err := os.Stat(mark)
		return err == nil
	})
}
