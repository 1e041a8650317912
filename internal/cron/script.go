package cron

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hermesgw/hermes/internal/prose"
)

// scriptPath finds a script, which must lie in scripts/ once every link is followed.
func (s *Scheduler) scriptPath(name string) (string, error) {
	dir := filepath.Join(s.Home, "scripts")
	if name = expandHome(name); !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	refusal := fmt.Errorf("the script must be a file in %s, and no link may lead out of it; put it there and give its name", dir)
	dir, errDir := filepath.EvalSymlinks(dir)
	path, errPath := filepath.EvalSymlinks(name)
	if errDir != nil || errPath != nil || !strings.HasPrefix(path, dir+string(filepath.Separator)) {
		return "", refusal
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", refusal
	}
	return path, nil
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// staysAsleep reports a script whose last line is {"wakeAgent": false}.
func staysAsleep(output string) bool {
	gate := struct{ WakeAgent bool }{true}
	return json.Unmarshal([]byte(prose.LastLine(output)), &gate) == nil && !gate.WakeAgent
}
