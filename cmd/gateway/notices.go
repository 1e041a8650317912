package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/config"
)

const (
	withoutModel = "Without a model, !COMMAND still runs a shell command. Try: !rm -rf no-such-folder"
	noAllowlist  = "No user allowlists configured. All unauthorized users will be denied.\n" +
		"Set GATEWAY_ALLOW_ALL_USERS=true in %s to allow open access,\n" +
		"or configure platform allowlists (e.g., TELEGRAM_ALLOWED_USERS=your_id).\n" +
		"Neither is needed for those who are paired, or who send the claim code of `hermes setup`."
)

// greet says at start-up what the operator should know.
func (d *daemon) greet(logs *logs) {
	s, dotenv := d.config.Current(), filepath.Join(d.home, ".env")
	if d.gateway.Authorizer.Rules().Empty() && (hasPlatform(s) || !s.Listens()) {
		logs.announce(fmt.Sprintf(noAllowlist, dotenv))
	}
	for _, warning := range d.warnings(s) {
		logs.announce(warning)
	}
	if len(s.Models) == 0 {
		logs.announce(s.ModelProblem)
	}
	if isDaemon(s) {
		return
	}
	fmt.Fprintf(os.Stderr, "\nNo platform is set up, so this terminal is the chat. /help lists its commands; Ctrl-D ends it.\n"+
		"`hermes setup` connects Telegram, Discord, Slack, WhatsApp or email; or put TELEGRAM_BOT_TOKEN=… in %s.\n", dotenv)
	if len(s.Models) == 0 {
		fmt.Fprintln(os.Stderr, withoutModel)
	}
	fmt.Fprintln(os.Stderr)
}

func (a *app) warnings(s *config.Settings) []string {
	return slices.Concat(s.Warnings, unsupportedLine(s), a.bypasses(s), serverWarnings(s))
}

// bypasses names each setting that switches a guard off, with its source.
func (a *app) bypasses(s *config.Settings) []string {
	var lines []string
	add := func(on bool, effect, key string) {
		if on {
			lines = append(lines, fmt.Sprintf("⚠ %s (%s, from %s)", effect, key, s.Source(key)))
		}
	}
	const yolo = "YOLO mode: approval prompts are skipped, except to leave the sandbox"
	if a.yoloFlag {
		lines = append(lines, "⚠ "+yolo+" (the --yolo flag)")
	}
	add(s.Approvals.YOLO, yolo, "HERMES_YOLO_MODE")
	add(s.Approvals.Mode == "off", "Approvals are off: prompts are skipped, except to leave the sandbox", "approvals.mode")
	add(s.Approvals.CronApprove, "Scheduled jobs run flagged commands unasked", "approvals.cron_mode")
	add(s.Approvals.SingleQueryApprove, "Single queries run flagged commands unasked", "approvals.single_query_mode")
	add(s.Approvals.UnattendedApprove, "Unattended turns run flagged commands unasked", "approvals.unattended_mode")
	add(!s.Terminal.Sandbox.Enabled, "The sandbox is off for owners", "terminal.sandbox.enabled")
	add(s.Security.AllowPrivateURLs, "Private addresses can be reached", "security.allow_private_urls")
	for _, variable := range allowAllFlags(s) {
		add(true, "Anyone may talk to the agent as a guest", variable)
	}
	return lines
}

// allowAllFlags names the variables that admit everyone, and are on.
func allowAllFlags(s *config.Settings) (variables []string) {
	if s.Access.AllowAll {
		variables = append(variables, "GATEWAY_ALLOW_ALL_USERS")
	}
	for _, name := range platformNames(s) {
		if s.Access.Platforms[name].AllowAll {
			variables = append(variables, strings.ToUpper(name)+"_ALLOW_ALL_USERS")
		}
	}
	return variables
}

func brokenSettings(err error) string {
	return "⚠ The settings on disk are broken, so the last good ones stay in force: " + err.Error()
}
