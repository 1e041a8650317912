package shell

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain gives the property tests a fixed seed. Pass -rapid.seed=0 and -rapid.checks to explore.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// In these forms, ‹text› stands for the script as it is, and ‹word› for the script as one quoted word.
var (
	compoundForms = []string{
		"true; ‹text›", "‹text›\nls", "true && {\n‹text›\n}", "false || (\n‹text›\n)", "{\n‹text›\n} &", "{\n‹text›\n} | cat", "! {\n‹text›\n} > log 2>&1",
		"if true; then\n‹text›\nfi", "if a; then b; else\n‹text›\nfi", "while true; do\n‹text›\ndone", "for item in 1 2; do\n‹text›\ndone", "case a in a)\n‹text›\n;; esac",
		"wrapped() {\n‹text›\n}; wrapped", "unused() {\n‹text›\n}", "echo \"$(\n‹text›\n)\"", "v=$(\n‹text›\n)", "cat <(\n‹text›\n)", ": ${v:-$(\n‹text›\n)}", "time {\n‹text›\n}",
		"ls # it's \\\n:; ‹text›", "eval ‹word›", "trap ‹word› EXIT", "echo ‹word› | sh", "bash <<< ‹word›", "su -c ‹word›", "watch ‹word›", "flock lock -c ‹word›",
		"code=‹word›; eval \"$code\"", "printf %s ‹word› > wrapped.sh; . wrapped.sh",
	}
	launcherForms = []string{
		"sudo", "sudo -u app --", "doas", "env", "env -i A=1", "env -u A -a b", "env -S 'nice -n 1'", "command", "exec", "exec -a name", "nohup", "setsid -w",
		"/usr/bin/time -p", "nice", "nice -n 5", "timeout 5", "timeout -k 1 -s INT 5", "stdbuf -oL", "ionice -c 3", "chrt -r 1", "taskset -c 0", "flock lock",
		"busybox", "strace -f", "uv run", "A=1", "2>/dev/null",
	}
	// These change the working directory or the arguments.
	movingLaunchers = []string{"chroot /mnt", "ssh host", "docker exec web", "kubectl exec pod --", "xargs -0"}
)

func singleQuoted(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// drawQuoted spells s as one word, in pieces that are each quoted in some way.
func drawQuoted(t *rapid.T, s string) string {
	cut := rapid.IntRange(0, len([]rune(s))).Draw(t, "cut")
	var b strings.Builder
	for _, piece := range []string{string([]rune(s)[:cut]), string([]rune(s)[cut:])} {
		switch rapid.IntRange(0, 2).Draw(t, "quoting") {
		case 0:
			b.WriteString(singleQuoted(piece))
		case 1:
			b.WriteString(`"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(piece) + `"`)
		default:
			b.WriteString("$'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`, "r", `\x72`).Replace(piece) + "'")
		}
	}
	return b.String()
}

func flaggedCases(t *testing.T) []labelled {
	return slices.DeleteFunc(allCases(t), func(c labelled) bool {
		// A text that does not parse on its own takes on another meaning inside a larger one.
		_, source, err := parse(c.Command)
		return c.Want == "allow" || err != nil || len(source) > len(c.Command)
	})
}

func mustNotSoften(t *rapid.T, original, wrapped string) {
	before, after := analyze(original, project), analyze(wrapped, project)
	if after.Level() < before.Level() {
		t.Fatalf("%q is %s, but %q is %s", original, before.Level(), wrapped, after.Level())
	}
	if slices.Contains(classNames(after), malformed.Name) && !slices.Contains(classNames(before), malformed.Name) {
		t.Fatalf("%q is malformed, which proves nothing", wrapped)
	}
}

func TestWrappingNeverSoftens(t *testing.T) {
	cases := flaggedCases(t)
	rapid.Check(t, func(t *rapid.T) {
		original := rapid.SampledFrom(cases).Draw(t, "case").Command
		text := original
		for range rapid.IntRange(1, 3).Draw(t, "layers") {
			form := rapid.SampledFrom(compoundForms).Draw(t, "form")
			if rapid.Bool().Draw(t, "launcher") {
				form = rapid.SampledFrom(launcherForms).Draw(t, "launcher") + " bash -c ‹word›"
			}
			text = strings.NewReplacer("‹text›", text, "‹word›", drawQuoted(t, text)).Replace(form)
		}
		mustNotSoften(t, original, text)
	})
}

func TestLaunchersAndQuotingNeverSoften(t *testing.T) {
	cases := slices.DeleteFunc(flaggedCases(t), func(c labelled) bool {
		return strings.ContainsAny(c.Command, "\n'\"\\$`|&;<>(){}*?[~!") || isAssignment(strings.Fields(c.Command)[0]) || hasAnyPrefix(c.Command, "time coproc")
	})
	rapid.Check(t, func(t *rapid.T) {
		original := rapid.SampledFrom(cases).Draw(t, "case").Command
		words := strings.Fields(original)
		for i, w := range words {
			if rapid.Bool().Draw(t, "quote") {
				words[i] = drawQuoted(t, w)
			}
		}
		prefix := rapid.SliceOfN(rapid.SampledFrom(launcherForms[:len(launcherForms)-2]), 0, 3).Draw(t, "launchers")
		if !containsAny(original, ".. ./ /home/user") && rapid.Bool().Draw(t, "move") {
			prefix, words = append(prefix, rapid.SampledFrom(movingLaunchers).Draw(t, "mover")), strings.Fields(original)
		}
		mustNotSoften(t, original, strings.Join(slices.Concat(prefix, words), " "))
	})
}

func TestMentionsAreNotCommands(t *testing.T) {
	cases := flaggedCases(t)
	rapid.Check(t, func(t *rapid.T) {
		mention := drawQuoted(t, rapid.SampledFrom(cases).Draw(t, "case").Command)
		text := rapid.SampledFrom([]string{"echo ", "git commit -m ", "grep -e ", "cat <<< ", "note=", "./tool --note "}).Draw(t, "carrier") + mention
		if a := analyze(text, project); a.Level() != 0 {
			t.Fatalf("%q raises %q", text, classNames(a))
		}
	})
}

func TestExactCoversOneText(t *testing.T) {
	cases := flaggedCases(t)
	rapid.Check(t, func(t *rapid.T) {
		pair := rapid.SliceOfN(rapid.SampledFrom(cases), 2, 2).Draw(t, "cases")
		entries := []string{Exact(pair[0].Command)}
		for _, c := range pair {
			if got := coversAll(entries, analyze(c.Command, project)); got != (c.Command == pair[0].Command && c.Want == "ask") {
				t.Fatalf("%q on %q: %v", entries, c.Command, got)
			}
		}
	})
}

// Rules index into their arguments, so each is tried with odd lists of its own options.
func TestRulesTakeAnyArguments(t *testing.T) {
	var vocabulary func(r *rule) []string
	vocabulary = func(r *rule) []string {
		words := strings.Fields(r.valued + " " + r.optional + " " + r.with + " " + r.operand)
		for i := range r.sub {
			words = slices.Concat(words, strings.Fields(r.sub[i].names), vocabulary(&r.sub[i]))
		}
		return words
	}
	programs := slices.Sorted(maps.Keys(ruleIndex()))
	rapid.Check(t, func(t *rapid.T) {
		program := rapid.SampledFrom(programs).Draw(t, "program")
		words := []string{"''", "$x", "--", "-", "/", "..", "$x/../*", "{}", `\;`, "s/[", "%"}
		for _, r := range ruleIndex()[program] {
			words = append(words, vocabulary(r)...)
		}
		text := "echo a | " + program + " " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 5).Draw(t, "args"), " ") + " | cat; reboot"
		if a := analyze(text, project); a.Level() != Block {
			t.Fatalf("%q hides the command after it", text)
		}
	})
}

func FuzzAnalyze(f *testing.F) {
	fuzzing := flag.Lookup("test.fuzz").Value.String() != ""
	for i, c := range allCases(f) {
		if !fuzzing || i%30 == 0 { // or the seeds would take all of a short run
			f.Add(c.Command, "rm -r*")
		}
	}
	f.Fuzz(func(t *testing.T, text, pattern string) {
		a := analyze(text, project) // without the net that Analyze puts under it
		if !slices.IsSortedFunc(a.Findings, func(a, b Finding) int { return int(b.Class.Level - a.Class.Level) }) {
			t.Errorf("a Block comes after an Ask: %q", classNames(a))
		}
		if coversAll([]string{pattern, Exact(text)}, a) == (a.Level() == Block) {
			t.Errorf("the exact entry is wrong for a verdict of %s", a.Level())
		}
		if entry, _, ok := Suggestion(a); ok && !coversAll([]string{entry}, a) {
			t.Errorf("the suggestion %q does not cover it", entry)
		}
		shown, _ := Visible(text)
		if again, changed := Visible(shown); changed {
			t.Errorf("%q still hides something: %q", shown, again)
		}
		CompileGlobs([]string{pattern}).Match(a)
		CompileAllowlist([]string{pattern}).MatchesWhole(a)
		coversAll([]string{pattern}, a)
	})
}
