package shell

import (
	"slices"
	"strings"
)

const (
	serviceManager = "it talks to the service manager"
	packageManager = "it changes system packages"
	hermesHome     = "it needs the gateway's home"
	jobTable       = "it needs the system's job table"

	stopVerbs = "stop restart force-reload force-stop try-restart condrestart"
)

func serviceRules() []rule {
	return []rule{
		{names: "systemctl", host: serviceManager, without: "--version", check: systemctl,
			valued: "-H -M -t -p -P -s -n -o --host --machine --type --property --signal --lines --output --state --root --job-mode --kill-whom --kill-who --when --message"},
		{names: "service rc-service invoke-rc.d", host: serviceManager},
		{names: "service rc-service invoke-rc.d", operand: stopVerbs, check: stopsOperands},
		{names: "service", with: "--full-restart", check: stopsOperands},
		{names: "supervisorctl sv initctl", operand: stopVerbs + " down shutdown kill term", check: stopsOperands},
		{names: "s6-svc", with: "-d -r -t -k", check: stopsOperands},
		{names: "pm2", operand: "stop restart delete reload", check: stopsGatewayOnly},
		{names: "brew", sub: []rule{{names: "services", host: serviceManager}, {names: "services", operand: "stop restart kill", check: stopsOperands}}},
		{names: "loginctl", host: serviceManager, sub: []rule{
			{names: "terminate-user kill-user", class: stopGateway},
			{names: "terminate-session kill-session", class: forceKill},
			{names: "poweroff reboot", class: powerOff},
		}},
		{names: "launchctl", host: serviceManager, sub: []rule{
			{names: "stop kill unload bootout remove disable", check: stopsOperands},
			{names: "kickstart", with: "-k", check: stopsOperands},
			{names: "submit bootstrap", check: registersJob},
			{names: "load", class: scheduleJob},
			{names: "asuser bsexec", style: ordered, check: launches(1)},
			{names: "reboot", class: powerOff},
		}},
	}
}

func systemRules() []rule {
	const (
		installs = "install reinstall upgrade update dist-upgrade full-upgrade add in"
		removes  = "remove purge autoremove erase del rm"
		dryRun   = "-s --simulate --dry-run"
	)
	return []rule{
		{names: "apt apt-get aptitude dnf yum zypper apk snap port", valued: "-o -t", operand: installs, without: dryRun, host: packageManager},
		{names: "apt apt-get aptitude dnf yum zypper apk snap port", valued: "-o -t", operand: removes, without: dryRun, host: packageManager, class: uninstall},
		{names: "brew", sub: []rule{
			{names: installs, host: packageManager},
			{names: "uninstall remove rm", host: packageManager, class: uninstall},
		}},
		{names: "dpkg", with: "-i --install --configure", host: packageManager},
		{names: "dpkg", with: "-r -P --remove --purge", host: packageManager, class: uninstall},
		{names: "rpm", with: "-i -U --install --upgrade", without: "-q --query", host: packageManager},
		{names: "rpm", with: "-e --erase", host: packageManager, class: uninstall},
		{names: "pacman", with: "-S -U --sync --upgrade", without: "-s -i -l", host: packageManager},
		{names: "pacman", with: "-R --remove", host: packageManager, class: uninstall},
		{names: "crontab", valued: "-u", host: jobTable, check: crontab},
		{names: "crontab", valued: "-u", with: "-r", class: scheduleJob},
		{names: "at batch", valued: "-f -q -t", without: "-l -c -V", class: scheduleJob, host: jobTable, check: (*call).shellFromInput},
		{names: "useradd adduser userdel deluser groupdel delgroup usermod gpasswd chpasswd visudo insmod rmmod", class: alterSystem},
		{names: "modprobe", without: "-n -c -D --dry-run --showconfig --show-depends", class: alterSystem},
		{names: "passwd", without: "-S --status", class: alterSystem},
		{names: "iptables ip6tables", valued: "-t", class: alterSystem,
			with: "-A -I -D -R -F -X -P --append --insert --delete --replace --flush --delete-chain --policy"},
		{names: "iptables-restore ip6tables-restore", without: "-t --test", class: alterSystem},
		{names: "ufw nft", operand: "enable disable reset flush default allow deny reject add insert replace delete", without: "-c --check --dry-run", class: alterSystem},
		{names: "nft", with: "-f --file", without: "-c --check", class: alterSystem},
		{names: "firewall-cmd", check: firewallCmd},
		{names: "ip", operand: "down del delete flush", class: takeDown},
		{names: "ifconfig nmcli wg-quick tailscale", operand: "down off disconnect", class: takeDown},
		{names: "ifdown umount swapoff", class: takeDown},
		{names: "journalctl", with: "--vacuum-time --vacuum-size --vacuum-files", class: deleteOutside},
		{names: "sysctl", with: "-w -p --write --load --system", class: alterSystem},
		{names: "setenforce", operand: "0 Permissive permissive", class: alterSystem},
	}
}

func firewallCmd(c *call) {
	if slices.ContainsFunc(c.flags, func(o option) bool { return hasAnyPrefix(o.name, "--add- --remove- --set- --panic-on") }) {
		c.flag(alterSystem, "")
	}
}

func systemctl(c *call) {
	verb, units := c.operand(0), c.after(1)
	switch {
	case c.has("--dry-run") && among(verb, "poweroff reboot halt kexec exit rescue emergency suspend hibernate"): // other verbs ignore it
	case among(verb, "poweroff reboot halt kexec soft-reboot"),
		among(verb, "start isolate") && c.hasOperand("poweroff.target reboot.target halt.target shutdown.target runlevel0.target runlevel6.target"):
		c.flag(powerOff, "")
	case among(verb, "exit isolate rescue emergency"):
		c.flag(stopGateway, "it stops every service")
	case among(verb, "edit link revert set-default set-property"):
		c.flag(editSystem, "")
	case among(verb, "suspend hibernate hybrid-sleep"):
		c.flag(stopService, "")
	case among(verb, "stop restart try-restart condrestart reload-or-restart try-reload-or-restart force-reload disable mask kill freeze"):
		c.w.subshell(func() {
			c.w.elsewhere = c.w.elsewhere || c.has("-H --host")
			c.stops(units)
		})
	case strings.Contains(verb, hole):
		c.flag(unknownEffect, "the verb is chosen at run time")
	case verb == "show" && slices.ContainsFunc(units, c.w.isGatewayUnit):
		c.out.traits |= gatewayPID
	}
}

func (c *call) stops(units []word) {
	if slices.ContainsFunc(units, c.w.isGatewayUnit) {
		c.flag(stopGateway, "")
	} else {
		c.flag(stopService, "")
	}
}

func stopsOperands(c *call) { c.stops(c.operands) }

func stopsGatewayOnly(c *call) {
	if slices.ContainsFunc(c.operands, c.w.isGatewayUnit) {
		c.flag(stopGateway, "")
	}
}

// isGatewayUnit reports whether a unit, label or pattern names the gateway's service, of any profile.
func (w *walker) isGatewayUnit(unit word) bool {
	name := strings.TrimSuffix(strings.ToLower(baseName(unit.text)), ".service")
	if len(name) > len("hermes") {
		name = strings.ReplaceAll(name, hole, "*")
	}
	if name == "gateway" && w.env.Program != name {
		return false
	}
	return w.isGateway(name) || containsAny(name, "hermes-gateway hermes.gateway") || hasAnyPrefix(name, "hermes@ user@") ||
		len(name) < 256 && hasWildcard(name) && (fnmatch(name, "hermes-gateway") || fnmatch(name, "hermes"))
}

func registersJob(c *call) {
	if c.w.env.Supervised && c.w.env.MacOS && !c.w.elsewhere {
		c.flag(launchdJob, "")
	} else {
		c.flag(scheduleJob, "")
	}
	launchesAfterDashes(c)
}

// crontab checks the jobs that the text itself writes.
func crontab(c *call) {
	table := c.w.in
	if len(c.operands) > 0 && !isStdin(c.operand(0)) {
		table, _ = c.w.load(c.operands[0])
	}
	if table.is(fetched | decoded) {
		c.flagUnseen(table, pipeRemote)
	}
	c.w.subshell(func() {
		c.w.in, c.w.dir, c.w.detached = stream{}, c.w.env.Home, true
		for line := range strings.Lines(c.w.textOf(table)) {
			fields, schedule := strings.Fields(line), 5
			if strings.HasPrefix(line, "@") {
				schedule = 1
			}
			if len(fields) > schedule && !strings.HasPrefix(fields[0], "#") {
				c.newShell(strings.Join(fields[schedule:], " "), false, nil)
			}
		}
	})
}
