package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const pgrepValued = "-u -U -g -G -P -s -t -F -d -O -r --signal --euid --uid --parent --pgroup --group --session --terminal --pidfile --delimiter --older"

func processRules() []rule {
	return []rule{
		{names: "kill", style: raw, check: kill},
		{names: "pkill", style: raw, check: pkill},
		{names: "killall", style: raw, check: killall},
		{names: "killall5", class: killAll},
		{names: "pgrep", valued: pgrepValued, check: findsPIDs},
		{names: "pidof", valued: "-o", check: findsPIDs},
		{names: "fuser lsof", check: findsUsers},
		{names: "ps", style: raw, check: ps},
		{names: "grep egrep rg awk", valued: "-F", check: filtersProcesses},
		{names: "shutdown", without: "-c -k --show", check: powersOff},
		{names: "reboot halt poweroff", without: "-w --wtmp-only", check: powersOff},
		{names: "init telinit", operand: "0 6", check: powersOff},
		{names: "init telinit", operand: "1 s S", class: stopService},
		{names: "kexec", with: "-e --exec", class: powerOff},
	}
}

// powersOff flags the system's program, and not a project's script of the same name.
func powersOff(c *call) {
	if program := c.words[0].text; !strings.Contains(program, "/") || c.Remote || !c.w.isOwn(c.w.resolve(program)) {
		c.flag(powerOff, "")
	}
}

// findsUsers follows the processes that have the gateway's files open.
func findsUsers(c *call) {
	if slices.ContainsFunc(c.operands, func(w word) bool { return c.w.placeOf(w) == settings }) {
		c.out.traits |= gatewayPID
		if c.Name == "fuser" && c.has("-k --kill") {
			c.flag(killGateway, "")
		}
	}
}

func (w *walker) pid() string {
	if w.env.PID == 0 || w.remote {
		return ""
	}
	return strconv.Itoa(w.env.PID)
}

// signalName returns a signal without its prefix, by name if it is one that matters here.
func signalName(s string) string {
	if s = strings.TrimPrefix(strings.ToUpper(s), "SIG"); strings.TrimLeft(s, "0") == "9" {
		return "KILL"
	}
	return s
}

// takeSignal removes -9, -KILL and the like from args, where they can stand anywhere.
func takeSignal(args []word) (signal string, rest []word) {
	for _, arg := range args {
		name := signalName(strings.TrimPrefix(arg.text, "-"))
		if _, err := strconv.Atoi(name); strings.HasPrefix(arg.text, "-") && (err == nil || name == hole || among(name, "KILL TERM HUP INT QUIT STOP CONT USR1 USR2 ABRT SEGV")) {
			signal = name
		} else {
			rest = append(rest, arg)
		}
	}
	return signal, rest
}

func kill(c *call) {
	signal, targets := "", c.args
	switch first := c.operand(0); {
	case among(first, "-l -L --list --table"):
		return
	case among(first, "-s -n --signal"):
		signal, targets = c.operand(1), c.after(2)
	case strings.HasPrefix(first, "-") && first != "--":
		signal, targets = first[1:], c.after(1)
	}
	if signal == "0" && !slices.ContainsFunc(targets, func(w word) bool { return hasAnyPrefix(w.text, "-s -n") }) {
		return
	}
	for _, target := range targets {
		pid, err := strconv.Atoi(strings.TrimSpace(target.text))
		switch {
		case pid == -1:
			c.flag(killAll, "")
		case target.from&gatewayPID != 0, err == nil && strconv.Itoa(max(pid, -pid)) == c.w.pid():
			c.flag(killGateway, "")
		case pid == 1:
			c.flag(forceKill, "it signals init")
		case target.from&processes != 0 && signalName(signal) == "KILL":
			c.flag(forceKill, "")
		}
	}
}

func pkill(c *call) {
	signal, args := takeSignal(c.args)
	c.options = (&rule{valued: pgrepValued}).parse(args)
	if value, ok := c.value("--signal"); ok {
		signal = signalName(value.text)
	}
	c.signalMatches(signal, c.selectsGateway())
}

func killall(c *call) {
	signal, args := takeSignal(c.args)
	c.options = (&rule{valued: "-s -u -o -y -n --signal --user --older-than --younger-than"}).parse(args)
	if value, ok := c.value("-s --signal"); ok {
		signal = signalName(value.text)
	}
	regex := c.has("-r -m --regexp")
	if regex && signal != "0" {
		c.flag(killByRegex, "")
	}
	c.signalMatches(signal, len(c.operands) == 0 && c.has("-u --user") || slices.ContainsFunc(c.operands, func(name word) bool {
		return c.w.isGateway(baseName(name.text)) || regex && c.w.matchesGateway(name.text, false, false)
	}))
}

func (c *call) signalMatches(signal string, gateway bool) {
	if signal == "KILL" || signal == hole {
		c.flag(forceKill, "")
	}
	if gateway && signal != "0" {
		c.flag(killGateway, "")
	}
}

// selectsGateway reports whether the arguments of pgrep or pkill would select the gateway.
func (c *call) selectsGateway() bool {
	if file, ok := c.value("-F --pidfile"); ok {
		return strings.HasSuffix(file.text, "gateway.pid")
	}
	if len(c.operands) == 0 {
		return c.has("-u -U --euid --uid") && !c.has("-P -t -g -s")
	}
	full, exact := c.has("-f --full"), c.has("-x --exact")
	return c.has("-v --inverse") || slices.ContainsFunc(c.operands, func(pattern word) bool {
		return c.w.matchesGateway(pattern.text, full, exact)
	})
}

// isGateway reports whether name is one that the gateway's process goes by.
func (w *walker) isGateway(name string) bool {
	name = strings.ToLower(name)
	return among(name, "hermes gateway hermes-gateway hermes-agent") || name != "" && name == strings.ToLower(w.env.Program)
}

// matchesGateway reports whether a regular expression matches the gateway's name or, if full, its command line.
func (w *walker) matchesGateway(pattern string, full, exact bool) bool {
	const compileCost = 1 << 10
	if pattern == hole || !w.spend(compileCost+compileCost*strings.Count(pattern, "{")+16*len(pattern)) {
		return false
	}
	// A pattern that names Hermes is meant for it, unless the name is only a folder's.
	if lower := strings.ToLower(pattern); strings.Contains(lower, "hermes") && !strings.Contains(lower, "/") || hasAnyPrefix(lower, "gateway/run gateway.run") {
		return true
	}
	if exact {
		pattern = "^(" + pattern + ")$"
	}
	re, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return strings.Contains(strings.ToLower(pattern), "gateway")
	}
	for _, name := range []string{"hermes", "gateway", w.env.Program} {
		if name != "" && (re.MatchString(name) || full && (re.MatchString(name+" gateway run") || re.MatchString("/usr/local/bin/"+name+" gateway run"))) {
			return true
		}
	}
	return false
}

func findsPIDs(c *call) {
	c.out = stream{traits: opaque | processes}
	if c.selectsGateway() {
		c.out.traits |= gatewayPID
	}
}

func ps(c *call) {
	c.out = stream{traits: opaque | processes}
	if slices.ContainsFunc(c.args, func(w word) bool { return c.w.isGateway(w.text) }) {
		c.out.traits |= gatewayPID
	}
}

// filtersProcesses follows ps | grep hermes and ps | awk '/hermes/'.
func filtersProcesses(c *call) {
	if !c.w.in.is(processes) || c.has("-v") || len(c.operands) == 0 {
		return
	}
	pattern := c.operand(0)
	if c.Name == "awk" {
		parts := strings.SplitN(pattern, "/", 3)
		if len(parts) < 3 {
			return
		}
		pattern = parts[1]
	}
	if c.w.matchesGateway(pattern, true, false) {
		c.out.traits |= gatewayPID
	}
}
