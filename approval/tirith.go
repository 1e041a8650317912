package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/prose"
)

const (
	// maxArgument is safely below what the kernel lets one argument hold.
	maxArgument = 100 << 10
	scanPrefix  = "scan-"
)

// Tirith is an outside program that scans a command's content.
type Tirith struct {
	Enabled bool
	Path    string
	// Fallback, if set, gives the program when Path leads to none. It does not wait for one.
	Fallback func() (string, error)
	Timeout  time.Duration
	// FailOpen lets a command go on when Tirith gives no answer.
	FailOpen bool
	// Home holds the folders that Tirith runs in, where no command can plant a policy for it.
	Home string
}

type tirithReport struct {
	Action   string `json:"action"`
	Bypassed bool   `json:"bypass_honored"`
	Findings []struct {
		Rule        string `json:"rule_id"`
		Severity    string `json:"severity"`
		Title       string `json:"title"`
		Description string `json:"description"`
		Remediation string `json:"remediation"`
	} `json:"findings"`
}

func missing(err error) bool {
	return errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
}

// scan gives Tirith's findings. Its exit code says too little, so only a valid report counts.
func (t Tirith) scan(ctx context.Context, command string) ([]Finding, error) {
	if !t.Enabled {
		return nil, nil
	}
	program, err := exec.LookPath(t.Path)
	if missing(err) && t.Fallback != nil {
		program, err = t.Fallback()
	}
	if err != nil {
		return nil, err
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	home, err := t.freshHome()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)

	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "check", "--offline", "--no-daemon", "--json", "--non-interactive", "--shell", "posix")
	if len(command) <= maxArgument && !strings.Contains(command, "\x00") {
		cmd.Args = append(cmd.Args, "--", command)
	} else {
		cmd.Stdin = strings.NewReader(command)
	}
	cmd.Dir, cmd.WaitDelay = home, 100*time.Millisecond
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TIRITH_LOG=0"}
	output, runErr := cmd.Output()

	var report tirithReport
	if json.Unmarshal(output, &report) == nil && slices.Contains([]string{"allow", "warn", "warn_ack", "block"}, report.Action) {
		return report.findings(t.FailOpen), nil
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s took longer than %v", program, t.Timeout)
	}
	return nil, errors.Join(fmt.Errorf("%s printed no valid report", program), runErr)
}

// freshHome makes a folder for one scan, as Tirith saves the last command that it flagged
// even with its log off. It also removes the folders that a killed gateway left behind.
func (t Tirith) freshHome() (string, error) {
	if err := os.MkdirAll(t.Home, 0o700); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(t.Home)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), scanPrefix) && time.Since(info.ModTime()) > t.Timeout+time.Minute {
			_ = os.RemoveAll(filepath.Join(t.Home, entry.Name())) // the next scan tries again
		}
	}
	return os.MkdirTemp(t.Home, scanPrefix)
}

// findings gives what the report holds against a command. Tirith also reports what it could
// not check, such as any package while it is offline. That is no answer, so failOpen drops it.
func (r tirithReport) findings(failOpen bool) []Finding {
	finding := func(title, detail string) Finding {
		return Finding{Class: "Tirith: " + title, Level: Ask, Detail: detail, cover: coverExact}
	}
	switch {
	case r.Bypassed:
		return []Finding{finding("the command switches the scan off", "")}
	case r.Action == "allow":
		return nil
	case len(r.Findings) == 0:
		return []Finding{finding(r.Action, "")}
	}
	var all []Finding
	for _, f := range r.Findings {
		if failOpen && f.Rule == "analysis_incomplete" {
			continue
		}
		detail := f.Description
		if f.Remediation != "" && !strings.Contains(detail, "Safer:") {
			detail += " Safer: " + f.Remediation
		}
		all = append(all, finding("["+f.Severity+"] "+f.Title, prose.OneLine(detail)))
	}
	return all
}
