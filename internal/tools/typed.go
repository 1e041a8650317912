package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/internal/sandbox"
)

const (
	// maxInput bounds one input with what is held back, and also what earlier ones have set.
	maxInput = 16 << 10
	// maxTerminalLine is below where a terminal silently cuts a line: 4,095 bytes on Linux, 1,023 on macOS.
	maxTerminalLine = 1000
	// maxUnfinishedLines is how far a statement is followed in a program that is not known to be a shell.
	maxUnfinishedLines = 50
)

// typed follows the input of one process, to give the policy the shell text that each part amounts to.
//
// A shell gets only whole commands, so what it runs is what was judged. Any other program gets
// its input at once. That is judged as a here-document to it, and as commands too where it reads
// as such, because the program may have started a shell.
type typed struct {
	place                sandbox.Place
	terminal, unconfined bool
	// command started the process, and shell says that it reads commands from its input.
	command string
	shell   bool
	// child is an interpreter that was started by input, and may still be reading.
	child string
	// state is what earlier commands did to the folder, variables, functions and aliases.
	state string

	// held has not been sent.
	held string
	// These have been sent: a line without its end, the lines of an open shell command,
	// and those of an open statement in another language.
	line, open, statement string
}

// An input is what to send, and the command to judge first.
type input struct{ send, command string }

func newTyped(command string, place sandbox.Place, terminal, unconfined bool) *typed {
	t := &typed{place: place, terminal: terminal, unconfined: unconfined, command: command}
	switch reader := shellReading(command, place); {
	case reader == nil || reader.Remote:
	case reader.Dir == "":
		t.shell, t.state = true, "cd \"$UNKNOWN\"\n"
	default:
		t.shell, t.place.Dir = true, reader.Dir
	}
	return t
}

var controlKeys = map[string]string{"\x03": "Ctrl-C", "\x04": "Ctrl-D", "\x1a": "Ctrl-Z", "\x1c": `Ctrl-\`}

// take advances t by one write. After an error t is of no use.
func (t *typed) take(data string) (input, error) {
	if name, ok := controlKeys[data]; ok {
		return t.press(data, name)
	}
	data = t.held + strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data)
	t.held = ""
	if err := t.check(data); err != nil {
		return input{}, err
	}
	if t.atPrompt() {
		return t.takeCommands(data)
	}
	return t.takeAnything(data), nil
}

func (t *typed) atPrompt() bool { return t.shell && t.child == "" }

func (t *typed) press(key, name string) (input, error) {
	switch {
	case key == "\x03" && t.held != "":
		t.held = ""
		return input{}, nil
	case !t.terminal:
		return input{}, errors.New(name + " needs a process with pty: true; use the action kill or close")
	case key == "\x04" && t.line == "":
		t.child = ""
	case key == "\x03":
		t.line, t.open, t.statement = "", "", ""
	}
	return t.keystroke(key, name), nil
}

// keystroke is input that holds no command. An unconfined process gets even that only by an owner's leave.
func (t *typed) keystroke(send, name string) input {
	if !t.unconfined {
		return input{send: send}
	}
	return input{send, commented("Send " + name + " to:\n" + t.command)}
}

// check refuses input that the process would read as something other than its text.
func (t *typed) check(data string) error {
	edits := func(r rune) bool {
		// Programs have menus to move in, and the policy asks about ESC. A shell would complete or recall.
		return unicode.IsControl(r) && r != '\n' && (t.shell || r != '\t' && r != '\x1b')
	}
	tooLong := func(line string) bool { return len(line) > maxTerminalLine }
	switch text := t.line + data; {
	case data == "":
		return Required("data")
	case len(text) > maxInput:
		return fmt.Errorf("input is limited to %d bytes, with what is unfinished before it; put it in a file", maxInput)
	case strings.ContainsFunc(data, edits):
		return errors.New("a tab or control character could edit the line unseen; send plain text, or Ctrl-C, Ctrl-D or Ctrl-Z alone")
	case t.terminal && slices.ContainsFunc(strings.Split(text, "\n"), tooLong):
		return fmt.Errorf("a terminal may cut a line of over %d bytes; put it in a file", maxTerminalLine)
	case t.atPrompt() && recallsHistory(text):
		return errors.New(`a shell may replace "!" or "^" with an earlier command; run this with the terminal tool`)
	}
	return nil
}

// takeCommands gives a shell the whole commands in data, and holds back the rest.
func (t *typed) takeCommands(data string) (input, error) {
	lines := data[:strings.LastIndexByte(data, '\n')+1]
	parsed := parseShell(lines)
	if lines == "" || parsed.unfinished {
		t.held = data
		return input{}, nil
	}
	t.held = data[len(lines):]
	command := t.state + lines
	if t.state += parsed.lasting(t.state); len(t.state) > maxInput {
		return input{}, errors.New("this shell has set too much to keep track of; start another")
	}
	if child, rest := parsed.interpreter(t.place); child != "" {
		t.child = child
		if strings.TrimSpace(rest) != "" {
			command += t.feed(rest)
		}
	}
	return t.judged(lines, command), nil
}

// takeAnything passes data on to a program that may or may not read commands.
func (t *typed) takeAnything(data string) input {
	text := t.line + data
	state, fed := t.state, t.feed(text)
	var commands strings.Builder
	t.line = ""
	for line := range strings.Lines(text) {
		follower := t
		if !strings.HasSuffix(line, "\n") { // it is judged again when it has its end
			t.line, line = line, line+"\n"
			follower = new(*t)
		}
		asCommand := follower.follow(line)
		if asCommand == "" && fed == "" {
			asCommand = commented(line)
		}
		commands.WriteString(asCommand)
	}
	return t.judged(data, state+fed+commands.String())
}

func (t *typed) judged(send, command string) input {
	if strings.TrimSpace(command) == "" {
		return t.keystroke(send, "Enter")
	}
	return input{send, strings.TrimSuffix(command, "\n")}
}

// feed gives text as a here-document to each program in which it would raise a finding.
func (t *typed) feed(text string) (fed string) {
	text = t.statement + text
	if !t.shell && (t.unconfined || raisesMore(t.command, text, t.place)) {
		fed = withInput(t.command, text)
	}
	if t.child != "" && raisesMore(t.child, text, t.place) {
		fed += withInput(t.child, text)
	}
	// SQL runs on to a semicolon.
	t.statement = text[:strings.LastIndexByte(text, '\n')+1]
	if fed != "" || strings.HasSuffix(strings.TrimSpace(t.statement), ";") || strings.Count(t.statement, "\n") > maxUnfinishedLines || len(t.statement) > maxInput {
		t.statement = ""
	}
	return fed
}

var leaveWords = []string{"exit", "exit()", "quit", "quit()", ".exit", ".quit", `\q`}

// follow gives what a shell would run on reading this line. An earlier apostrophe may have been
// no quote, so the line counts by itself too.
func (t *typed) follow(line string) (commands string) {
	if slices.Contains(leaveWords, strings.Trim(line, " ;\n")) {
		t.child = ""
	}
	candidates := []string{line}
	if t.open != "" && strings.Count(t.open, "\n") < maxUnfinishedLines && len(t.open) < maxInput {
		candidates = []string{t.open + line, line}
	}
	t.open = ""
	for _, text := range candidates {
		parsed := parseShell(text)
		if parsed.unfinished && t.open == "" {
			t.open = text
		}
		if parsed.file == nil {
			continue
		}
		commands += text
		// What is kept here is judged with all later input, though it may be no command at all.
		if lasting := parsed.lasting(t.state); lasting != "" && len(t.state+lasting) <= maxInput && len(analyze(lasting, t.place).Findings) == 0 {
			t.state += lasting
		}
		if child, _ := parsed.interpreter(t.place); child != "" {
			t.child = child
		}
	}
	return commands
}

func commented(text string) string {
	return "# " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n# ") + "\n"
}
