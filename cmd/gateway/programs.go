package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/install"
	"github.com/hermesgw/hermes/internal/tools/browser"
)

const (
	tirithName   = "tirith"
	tirithByHand = "hermes tools install tirith"
)

func toolsCommand() *cobra.Command {
	get := &cobra.Command{Use: "install NAME", Short: "Install tirith now, verified, into HERMES_HOME/bin", Args: exactly(1)}
	get.RunE = func(cmd *cobra.Command, args []string) error { return installProgram(cmd.Context(), args[0]) }
	cmd := group("tools", "List the optional programs, and install Tirith", get)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(*cobra.Command, []string) error { return listPrograms(*asJSON) }
	return cmd
}

// An optionalProgram adds a feature if it is there.
type optionalProgram struct {
	Name    string `json:"name"`
	Purpose string `json:"purpose"`
	State   string `json:"state"` // installed, missing, failed, off or unavailable
	Path    string `json:"path,omitempty"`
	Advice  string `json:"advice,omitempty"`
}

func lookedUp(name, purpose, path, advice string) optionalProgram {
	if path == "" {
		return optionalProgram{Name: name, Purpose: purpose, State: "missing", Advice: advice}
	}
	return optionalProgram{Name: name, Purpose: purpose, State: "installed", Path: path}
}

func onPath(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return ""
}

func (a *app) optionalPrograms(s *config.Settings) []optionalProgram {
	chromium, _ := browser.Find(s.Browser.Path)
	all := []optionalProgram{a.tirithState(s), lookedUp("chromium", "the browser tools", chromium, "apt install chromium, or set browser.executable_path")}
	for _, p := range [][3]string{
		{"python3", "execute_code", "apt install python3"},
		{"git", "skills from a repository", "apt install git"},
		{"npx", "MCP servers from npm", "apt install npm"},
		{"uvx", "MCP servers from PyPI", "pipx install uv"},
		{"docker", "terminal.backend: docker", "apt install docker.io"},
		{"cosign", "proof of who built Tirith", "apt install cosign"},
	} {
		all = append(all, lookedUp(p[0], p[1], onPath(p[0]), p[2]))
	}
	return all
}

func (a *app) tirithState(s *config.Settings) optionalProgram {
	t, own := s.Security.Tirith, a.ownTirith(s)
	path := onPath(t.Path)
	if t.Path == tirithName {
		path = cmp.Or(path, onPath(own.Path()))
	}
	p := lookedUp(tirithName, "scanning commands", path, "installs on demand are off; run `"+tirithByHand+"`")
	switch cause, at := own.Failure(); {
	case !t.Enabled:
		p.State, p.Advice = "off", "security.tirith_enabled is false"
	case path != "":
	case t.Path != tirithName:
		p.Advice = "security.tirith_path leads to no program; correct or remove it"
	case !install.HasTirith():
		p.State, p.Advice = "unavailable", install.ErrNoBuild.Error()
	case cause != "":
		p.State, p.Advice = "failed", fmt.Sprintf("at %s: %s; `%s` tries again", at.Format(time.DateTime), cause, tirithByHand)
	case s.Upkeep.LazyInstalls():
		p.Advice = "it is fetched when first needed, or now by `" + tirithByHand + "`"
	}
	return p
}

func listPrograms(asJSON bool) error {
	a, err := openApp(false)
	if err != nil {
		return err
	}
	all := a.optionalPrograms(a.config.Current())
	if asJSON {
		return printJSON(all)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "PROGRAM\tFOR\tSTATE\tWHERE, OR HOW TO GET IT")
	for _, p := range all {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", p.Name, p.Purpose, p.State, plainText(cmp.Or(p.Advice, p.Path)))
	}
	return w.Flush()
}

func installProgram(ctx context.Context, name string) error {
	if name != tirithName {
		return usagef("only tirith is installed this way; `hermes tools` says how to get the others")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	a, err := openApp(false)
	if err != nil {
		return err
	}
	s := a.config.Current()
	own := a.ownTirith(s)
	fmt.Printf("Fetching Tirith %s…\n", install.TirithVersion)
	signed, err := own.Install(ctx)
	if err != nil {
		return errors.New("Tirith was not installed: " + plainText(err.Error()))
	}
	provenance := "though without cosign its signature was not checked"
	if signed {
		provenance = "and cosign confirms who built it"
	}
	fmt.Printf("Installed %s. Its SHA-256 is right, %s.\n", own.Path(), provenance)
	if used := a.tirithState(s); used.Path != own.Path() || used.Advice != "" {
		fmt.Printf("It is not in use: %s.\n", cmp.Or(used.Advice, used.Path+" comes first"))
	}
	return nil
}

func (a *app) ownTirith(s *config.Settings) install.Tirith {
	return install.Tirith{Dir: filepath.Join(a.home, "bin"), Mirror: s.Upkeep.TirithMirror, SHA256: s.Upkeep.TirithSHA256, Environ: s.Terminal.Environ}
}

// tirithFallback finds the gateway's own copy, and in a process that stays has a missing one fetched.
func (a *app) tirithFallback(s *config.Settings) func() (string, error) {
	if s.Security.Tirith.Path != tirithName {
		return nil
	}
	own := a.ownTirith(s)
	return func() (string, error) {
		path, err := exec.LookPath(own.Path())
		if err == nil {
			return path, nil
		}
		if a.installer != nil && s.Upkeep.LazyInstalls() {
			a.installer.Start(own, a.log)
		}
		return "", fmt.Errorf("%w; it is not installed yet, and `hermes tools` says why", &exec.Error{Name: tirithName, Err: exec.ErrNotFound})
	}
}

// installOnDemand lets missing programs be fetched, until stop is called.
func (a *app) installOnDemand() (stop func()) {
	a.installer = &install.Background{}
	return a.installer.Close
}
