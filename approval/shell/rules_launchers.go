package shell

import (
	"slices"
	"strings"
)

const gnuLauncher = ordered | abbreviate

// launcherRules cover programs that exist to start another.
func launcherRules() []rule {
	return []rule{
		{names: "command", style: ordered, without: "-v -V", check: inPlace},
		{names: "builtin", style: ordered, check: inPlace},
		{names: "exec", valued: "-a", style: ordered, check: launches(0)},
		{names: "env genv", valued: "-u -C -S -a -P --unset --chdir --split-string --argv0", final: "-S --split-string", style: gnuLauncher, check: env},
		{names: "sudo sudoedit sudo-rs", style: gnuLauncher, class: privilege, host: "sudo needs root", without: "-V", check: sudo,
			valued: "-u -g -h -p -C -D -R -T -U -r -t -a -c --user --group --host --prompt --close-from --chdir --chroot --command-timeout --other-user --role --type"},
		{names: "doas pkexec run0", valued: "-u -C -a -g -D --user --group --chdir --setenv", style: ordered, class: privilege, host: "it needs root", check: launches(0)},
		{names: "su runuser sg", valued: "-c -s -g -G -u -w --command --session-command --shell --group --user", host: "it needs root", check: su},
		{names: "gosu su-exec setuidgid", style: ordered, class: privilege, host: "it needs root", check: launches(1)},
		{names: "nohup setsid daemonize", style: gnuLauncher, check: detaches},
		{names: "time gtime", valued: "-f -o --format --output", style: gnuLauncher, check: launches(0)},
		{names: "nice gnice", valued: "-n --adjustment", style: gnuLauncher, check: launches(0)},
		{names: "timeout gtimeout", valued: "-s -k --signal --kill-after", style: gnuLauncher, check: launches(1)},
		{names: "stdbuf gstdbuf", valued: "-i -o -e --input --output --error", style: gnuLauncher, check: launches(0)},
		{names: "ionice", valued: "-c -n --class --classdata", without: "-p -P -u --pid", style: gnuLauncher, check: launches(0)},
		{names: "chrt", valued: "-T -P -D --sched-runtime --sched-period --sched-deadline", without: "-p --pid -m", style: gnuLauncher, check: chrt},
		{names: "taskset", without: "-p --pid", style: gnuLauncher, check: launches(1)},
		{names: "chroot", valued: "-u -g -G --userspec --groups", style: gnuLauncher, check: chroot},
		{names: "flock", valued: "-w -E --timeout --wait --conflict-exit-code", style: gnuLauncher, check: flock},
		{names: "busybox toybox coreutils unbuffer chronic eatmydata fakeroot catchsegv torsocks nocache prlimit valgrind dbus-run-session dumb-init tini rlwrap",
			style: ordered, check: launches(0)},
		{names: "setarch faketime", style: ordered, check: launches(1)},
		{names: "caffeinate", valued: "-t -w", style: ordered, check: launches(0)},
		{names: "proxychains proxychains4 sshpass", valued: "-f -p -d -P", style: ordered, check: launches(0)},
		{names: "strace ltrace", valued: "-e -o -p -s -u -E -P -a -b -I -O -S -X", style: ordered, check: launches(0)},
		{names: "numactl", valued: "-C -N -m -i -p", style: ordered, check: launches(0)},
		{names: "cpulimit", valued: "-l -p -e", style: ordered, check: launches(0)},
		{names: "xvfb-run", valued: "-n -s -e -f -p -w", style: ordered, check: launches(0)},
		{names: "unshare setpriv firejail", valued: "-S -G -R -w --reuid --regid --groups", style: ordered, check: launches(0)},
		{names: "nsenter", valued: "-t -S -G --target", style: ordered, check: launches(0)},
		{names: "systemd-run", valued: "-u -p -E -H -M --unit --property --setenv --description --slice --uid --gid --on-active --on-calendar --working-directory",
			style: ordered, host: serviceManager, check: detaches},
		{names: "systemd-inhibit", valued: "--what --who --why --mode", style: ordered, check: launches(0)},
		{names: "watch", valued: "-n -q --interval --equexit", optional: "-d", style: gnuLauncher, check: watch},
		{names: "script", valued: "-c -O -I -B -T --command", check: scriptIn("-c --command")},
		{names: "xargs gxargs", valued: "-a -d -E -I -J -L -n -P -s -R -S --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var",
			optional: "-e -i -l", style: gnuLauncher, check: xargs},
		{names: "parallel", valued: "-j -n -N -a -I -S -d -L -P --jobs --max-args --arg-file --colsep --joblog --halt --timeout --delay --results", style: ordered, check: parallel},
		{names: "entr", style: ordered, check: func(c *call) { c.w.in = stream{}; c.shell(joined(c.operands)) }},
		{names: "screen", valued: "-S -c -e -h -p -t -T", style: ordered, without: "-X -r -x -l", check: detaches},
		{names: "tmux", valued: "-L -S -f", sub: []rule{
			{names: "new new-session new-window neww split-window splitw run-shell run respawn-pane", valued: "-s -n -c -t -e -x -y -F -l -p", style: ordered, check: tmux},
			{names: "send-keys send", valued: "-t -N", style: ordered, check: tmuxKeys},
		}},
	}
}

// runnerRules cover project tools that run a command in the project's environment.
func runnerRules() []rule {
	const uvValued = "-p -w --python --with --with-requirements --project --directory --package --extra --group --env-file --from --index"
	return []rule{
		{names: "uv", valued: uvValued, sub: []rule{{names: "run", valued: uvValued, style: ordered, without: "-m --module", check: uvRun}}},
		{names: "uvx npx bunx pnpx", valued: uvValued + " -c --call", style: ordered, check: npx},
		{names: "poetry pipenv pdm hatch rye pipx pixi conda mamba micromamba", valued: "-C --directory", sub: []rule{
			{names: "run", valued: "-n -p -e --name --prefix --cwd --spec", style: ordered, check: launches(0)},
		}},
		{names: "npm pnpm yarn bundle rbenv pyenv asdf", valued: "-C --prefix --dir --filter --cwd", sub: []rule{
			{names: "exec dlx x", valued: "-p -c -w --package --call", style: ordered, check: npx},
		}},
		{names: "direnv", sub: []rule{{names: "exec", style: ordered, check: launches(1)}}},
		{names: "mise dotenv doppler op aws-vault", check: launchesAfterDashes},
		{names: "cross-env", style: ordered, check: launches(0)},
		{names: "nix-shell", valued: "--run --command", check: scriptIn("--run --command")},
	}
}

// launches returns the check for a launcher whose command follows skip other operands.
func launches(skip int) func(*call) {
	return func(c *call) { c.w.subshell(func() { c.launch(c.after(skip)) }) }
}

func launchesAfterDashes(c *call) {
	if c.dashes >= 0 {
		launches(c.dashes)(c)
	}
}

// scriptIn returns the check for a program that hands the value of an option to a shell.
func scriptIn(names string) func(*call) {
	return func(c *call) {
		for _, script := range c.values(names) {
			c.shell(script)
		}
	}
}

func inPlace(c *call) { c.launch(c.operands) }

func detaches(c *call) {
	c.w.subshell(func() {
		c.w.detached = true
		c.launch(c.operands)
	})
}

// launchIn launches words in the directory that one of the options names.
func (c *call) launchIn(dirOptions string, words []word) {
	c.w.subshell(func() {
		if dir, ok := c.value(dirOptions); ok {
			c.w.dir = c.w.resolve(dir.text)
		}
		c.launch(words)
	})
}

func env(c *call) {
	words := c.operands
	if text, ok := c.value("-S --split-string"); ok {
		split, ok := splitString(text.text)
		if !ok {
			c.flag(malformed, "env -S: a quote or brace is not closed")
			return
		}
		// The pieces take the option's place, and may be options themselves.
		words = slices.Concat(c.words[:1], split, words)
	} else if c.operand(0) == "-" {
		words = words[1:]
	}
	if len(words) == 0 {
		c.out.traits |= secret
	}
	c.launchIn("-C --chdir", words)
}

func sudo(c *call) {
	if c.has("-S -A -s -i -l --stdin --askpass --shell --login --list") {
		c.flag(rootShell, "")
	}
	switch {
	case c.has("-l --list"):
	case c.has("-e --edit") || c.Name == "sudoedit":
		c.write(byEdit, c.operands...)
	case len(c.operands) == 0 && c.has("-s -i --shell --login"):
		c.shellFromInput()
	default:
		c.launchIn("-D --chdir", c.operands)
	}
}

func su(c *call) {
	script, ok := c.value("-c --command --session-command")
	if c.operand(0) == "-" {
		c.operands = c.after(1)
	}
	user, named := c.value("-u --user")
	if !named && len(c.operands) > 0 {
		user = c.operands[0]
	}
	// Without a password to read, only root can become someone else, and gives up rights by it.
	if user.text == "" || user.text == "root" || !c.w.in.empty() {
		c.flag(privilege, "")
	}
	switch {
	case ok:
		c.shell(script)
	case named:
		launches(0)(c)
	case c.Name == "sg":
		c.shell(joined(c.after(1)))
	case len(c.operands) > 1:
		c.runFile(c.operands[1], true)
	default:
		c.shellFromInput()
	}
}

func chrt(c *call) {
	if strings.Trim(c.operand(0), "0123456789"+hole) == "" { // the priority, which newer versions let one omit
		c.operands = c.after(1)
	}
	launches(0)(c)
}

func chroot(c *call) {
	if len(c.operands) == 1 {
		c.shellFromInput()
	}
	c.w.subshell(func() {
		if c.w.dir = hole; c.operand(0) == "/" {
			c.w.dir = "/"
		}
		c.launch(c.after(1))
	})
}

func flock(c *call) {
	if among(c.operand(1), "-c --command") {
		c.shell(joined(c.after(2)))
		return
	}
	launches(1)(c)
}

func watch(c *call) {
	if c.has("-x --exec") {
		launches(0)(c)
		return
	}
	c.shell(joined(c.operands))
}

func tmux(c *call) {
	if len(c.operands) != 1 {
		detaches(c)
		return
	}
	c.w.subshell(func() {
		c.w.detached = true
		c.shell(c.operands[0])
	})
}

// tmuxKeys checks a line that is typed into a pane, where a shell most likely reads it.
func tmuxKeys(c *call) {
	if last := len(c.operands) - 1; last > 0 && among(c.operand(last), "Enter C-m ENTER") {
		c.newShell(joined(c.operands[:last]).text, false, nil)
	}
}

func uvRun(c *call) {
	if c.operand(0) == "-" {
		c.programFromInput()
		return
	}
	c.launchIn("--directory", c.operands)
}

func npx(c *call) {
	scriptIn("-c --call")(c)
	launches(0)(c)
}
