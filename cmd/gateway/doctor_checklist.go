package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/install"
)

func (x *exam) checkAllowlist(context.Context) []finding {
	var all []finding
	for _, variable := range allowAllFlags(x.settings) {
		all = append(all, warned(fmt.Sprintf("Anyone may talk to the agent as a guest, at your cost (%s, from %s).", variable, x.settings.Source(variable)),
			"Remove it, and any * in an allowlist; admit people with `hermes pairing approve`."))
	}
	return orPassed(all, "Only those who are listed or paired are admitted.")
}

func (x *exam) checkPairing(context.Context) []finding {
	h := x.state()
	if h.err != nil {
		return []finding{skipped("The database cannot be read.")}
	}
	var all []finding
	if hasPlatform(x.settings) && !ownerIsNamed(x.settings, h.people) {
		all = append(all, warned("No owner is named, so everyone who is listed or paired may do everything.", "`hermes setup --claim` gives a code that makes its sender the owner."))
	}
	if n := len(h.people.Pending); n > 0 {
		all = append(all, noted(fmt.Sprintf("Requests that wait: %d.", n), "`hermes pairing list` shows them."))
	}
	for _, c := range enabledChannels(x.settings) {
		if c.pairs && !x.settings.Access.Platforms[c.name].PairStrangers {
			all = append(all, noted("Strangers on "+c.title+" get no pairing code.", "To admit people without looking up their ids, set unauthorized_dm_behavior: pair."))
		}
	}
	return orPassed(all, fmt.Sprintf("People paired: %d.", len(h.people.Approved)))
}

func (x *exam) checkCommands(context.Context) []finding {
	var all []finding
	const review = "Remove what is no longer needed, in config.yaml or with /approvals in chat."
	if list := x.settings.Approvals.Allowlist; len(list) > 0 {
		grade := noted
		if slices.ContainsFunc(list, func(entry string) bool { return strings.HasPrefix(entry, "*") || strings.HasPrefix(entry, "sudo *") }) {
			grade = warned
		}
		all = append(all, grade(fmt.Sprintf("command_allowlist runs these unasked: %q.", list), review))
	}
	if list := x.settings.Terminal.Sandbox.Outside; len(list) > 0 {
		all = append(all, warned(fmt.Sprintf("terminal.sandbox.outside runs these outside the sandbox: %q.", list), review))
	}
	return orPassed(all, "No command is approved for good.")
}

func (x *exam) checkCwd(context.Context) []finding {
	const choose = "Set terminal.cwd to a project folder, or remove it so that each conversation has a workspace."
	cwd := x.settings.Terminal.Cwd
	if cwd == "" || !x.isLocal() {
		return []finding{passed("Each conversation starts in a workspace of its own.")}
	}
	info, err := os.Stat(cwd)
	if err != nil || !info.IsDir() {
		return []finding{warned("terminal.cwd is "+cwd+", which is no folder.", choose)}
	}
	for _, sensitive := range []string{"/", "/etc", userHome(x.home), filepath.Dir(userHome(x.home)), x.home} {
		if other, err := os.Stat(sensitive); err == nil && os.SameFile(info, other) {
			return []finding{warned("terminal.cwd is "+cwd+", which holds more than the agent's work.", choose)}
		}
	}
	return []finding{passed("Owners' commands start in " + cwd + ".")}
}

func checkUser(context.Context) []finding {
	if os.Geteuid() == 0 {
		return []finding{warned("This is root, so a command that leaves the sandbox can do anything.", "Run the gateway, and this check, as an ordinary user.")}
	}
	return []finding{passed("This is not root.")}
}

func (x *exam) checkUpdates(ctx context.Context) []finding {
	address := x.settings.Upkeep.ReleaseURL
	switch {
	case address == "":
		return []finding{noted("This is "+version()+". No release address is set, so a newer one would go unnoticed.", "Set HERMES_RELEASE_URL, or update from source now and then.")}
	case x.offline:
		return []finding{skipped(notOnline)}
	}
	newest, err := install.Newest(ctx, address)
	if err != nil {
		return []finding{warned(err.Error(), "Check HERMES_RELEASE_URL.")}
	}
	switch is, verdict := compareRelease(newest); is {
	case outdated:
		return []finding{warned(verdict, "`hermes update` installs it.")}
	case incomparable:
		return []finding{noted(verdict)}
	default:
		return []finding{passed(verdict)}
	}
}
