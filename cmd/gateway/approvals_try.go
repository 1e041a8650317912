package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/sandbox"
)

func approvalsTestCommand(yolo *bool) *cobra.Command {
	cmd := &cobra.Command{Use: "test COMMAND", Short: "Explain the verdict on a command, without running it"}
	cmd.Flags().SetInterspersed(false) // the command's own options are not ours
	jsonl := cmd.Flags().Bool("jsonl", false, `read {"command": …, "deny": […]} lines and print a verdict for each, under default settings`)
	origin := cmd.Flags().String("as", string(approval.Chat), "who asks: chat, cron, single_query or unattended")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		origins := []approval.Origin{approval.Chat, approval.Cron, approval.SingleQuery, approval.Unattended}
		switch {
		case !slices.Contains(origins, approval.Origin(*origin)):
			return fmt.Errorf("--as takes one of %v", origins)
		case *jsonl && len(args) == 0:
			return judgeLines(cmd.Context(), os.Stdin, os.Stdout, approval.Origin(*origin))
		case *jsonl || len(args) == 0:
			return errors.New("give either a command, as in: hermes approvals test 'rm -rf build', or --jsonl with lines on standard input")
		}
		return explain(cmd.Context(), strings.Join(args, " "), approval.Origin(*origin), *yolo)
	}
	return cmd
}

// explain judges a command as an owner's, under the home's settings, short of smart review.
func explain(ctx context.Context, text string, origin approval.Origin, yolo bool) error {
	app, err := openApp(yolo)
	if err != nil {
		return err
	}
	settings := app.config.Current()
	for _, warning := range app.warnings(settings) {
		fmt.Fprintln(os.Stderr, warning)
	}
	command := trial(text, origin, userHome(app.home))
	if settings.Terminal.Cwd != "" {
		command.Place.Dir = settings.Terminal.Cwd
	}
	if command.Sandbox = sandbox.Confined; !settings.Terminal.Sandbox.Enabled {
		command.Sandbox = sandbox.Disabled
	}
	if settings.Terminal.Backend.Name != "local" {
		elsewhere, session := app.remoteBackend(settings.Terminal, "", nil), sandbox.Session{ID: "trial", Owner: true}
		confinement := elsewhere.Confinement(session)
		if confinement.Mode == sandbox.Unavailable {
			return fmt.Errorf("no command can run, since the backend is %s", confinement.Summary)
		}
		// Only the machine knows its home, and nothing is started for a test.
		command.Sandbox, command.Place = confinement.Mode, sandbox.Place{Dir: "/workspace", Home: "/root", Backend: confinement.Backend}
		defer fmt.Println("It would run on:", plainText(confinement.Summary))
	}
	printVerdict(app.policy(nil).Check(ctx, command))
	return nil
}

func printVerdict(v approval.Verdict) {
	fmt.Println("Verdict:", v.Decision)
	for _, f := range v.Findings {
		fmt.Printf("- %s: %s\n", f.Level, plainText(f.String()))
		if f.Command != "" {
			fmt.Println("    in:", plainText(f.Command))
		}
		if f.Why != "" {
			fmt.Println("    why:", f.Why)
		}
		if f.CoveredBy != "" {
			fmt.Println("    covered by:", f.CoveredBy)
		}
	}
	if len(v.Findings) == 0 {
		fmt.Println("Nothing dangerous was found.")
	}
	if v.Because != "" {
		fmt.Println("Because:", v.Because)
	}
	if v.Leaving != "" {
		fmt.Printf("It needs an owner's leave to run outside the sandbox: %s.\n", plainText(v.Leaving))
	}
}

// trial is an owner's command in a project folder under the home, with no regard to the sandbox.
func trial(text string, origin approval.Origin, home string) approval.Command {
	return approval.Command{
		Text: text, Origin: origin, Role: authz.Owner, Sandbox: sandbox.Disabled, SkipReview: true,
		Place: sandbox.Place{Home: home, Dir: filepath.Join(home, "project")},
	}
}

type lineVerdict struct {
	Verdict  approval.Decision  `json:"verdict"`
	Findings []approval.Finding `json:"findings"`
	Error    string             `json:"error,omitempty"`
}

// judgeLines answers each line as soon as it has read it. A line that it cannot read is blocked.
func judgeLines(ctx context.Context, input io.Reader, output io.Writer, origin approval.Origin) error {
	hermesHome, err := config.Home()
	if err != nil {
		return err
	}
	var rules *approval.Rules
	policy := approval.Policy{Host: shell.Env{HermesHome: hermesHome}, Rules: func() *approval.Rules { return rules }}
	home := userHome(hermesHome)

	lines := bufio.NewScanner(asText(input))
	lines.Buffer(nil, 64*shell.MaxBytes)
	encoder := json.NewEncoder(output)
	encoder.SetEscapeHTML(false)
	var firstBad error
	for n := 1; lines.Scan(); n++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var line struct {
			Command *string  `json:"command"`
			Deny    []string `json:"deny"`
		}
		answer := lineVerdict{Verdict: approval.Block, Findings: []approval.Finding{}}
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil || line.Command == nil {
			answer.Error = fmt.Sprintf(`line %d is not of the form {"command": "…", "deny": ["…"]}`, n)
			firstBad = cmp.Or(firstBad, errors.New(answer.Error))
		} else {
			rules = approval.Compile(approval.Settings{Mode: approval.Manual, Deny: line.Deny})
			v := policy.Check(ctx, trial(*line.Command, origin, home))
			answer.Verdict, answer.Findings = v.Decision, v.Findings
		}
		if err := encoder.Encode(answer); err != nil {
			return err
		}
	}
	return errors.Join(lines.Err(), firstBad)
}
