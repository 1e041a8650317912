package skills

import (
	"path"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/approval/shell"
)

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh", "dash", "shell"}, strings.ToLower(name))
}

// scanShell classifies a shell script, or a document's shell blocks, as commands are.
func scanShell(name, text string, isProse bool) []Finding {
	lines := strings.Split(text, "\n")
	interpreted := strings.HasPrefix(text, "#!") && slices.ContainsFunc(strings.Fields(lines[0]), func(word string) bool { return isShell(path.Base(word)) })
	switch {
	case interpreted || isShell(strings.TrimPrefix(path.Ext(name), ".")):
		return classify(lines, 1)
	case isProse:
		return scanBlocks(lines)
	}
	return nil
}

// scanBlocks takes for a shell block whatever a model might: at any depth, inside another block, or
// never closed. A Markdown parser finds fewer, and deep nesting costs it quadratic time.
func scanBlocks(lines []string) (found []Finding) {
	var open fence
	var block []string
	end := func(at int) {
		if block != nil {
			found = append(found, classify(block, at-len(block)+1)...)
		}
		open, block = fence{}, nil
	}
	for i, line := range lines {
		switch f := readFence(line); {
		case isShell(f.language):
			end(i)
			open = f
		case open.marks == "":
		case f.language == "" && strings.HasPrefix(f.marks, open.marks):
			end(i)
		default:
			block = append(block, unquote(line, open.quotes))
		}
	}
	end(len(lines))
	return found
}

// A fence is a line that opens or closes a block of code. Other lines give the zero value.
type fence struct {
	marks, language string
	quotes          int // how deep in quotations it stands
}

func readFence(line string) fence {
	text := strings.TrimLeft(line, " \t>-+*.)0123456789") // the marks of quotations and lists
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return fence{}
	}
	info := strings.TrimLeft(text, text[:1])
	f := fence{marks: strings.TrimSuffix(text, info), quotes: strings.Count(strings.TrimSuffix(line, text), ">")}
	f.language = strings.TrimLeft(info, " \t{.")
	if end := strings.IndexAny(f.language, " \t\r{},:"); end >= 0 {
		f.language = f.language[:end]
	}
	return f
}

func unquote(line string, depth int) string {
	for ; depth > 0 && strings.HasPrefix(strings.TrimSpace(line), ">"); depth-- {
		_, line, _ = strings.Cut(line, ">")
	}
	return line
}

const malformed = "malformed executable payload"

// classify judges lines of shell, of which the first has the given number.
func classify(lines []string, number int) (found []Finding) {
	analysis := shell.Analyze(strings.Join(lines, "\n"), shell.Env{Dir: "/home/user/work", Home: "/home/user", HermesHome: "/home/user/.hermes"})
	// A placeholder such as <file> must not hide the other lines.
	if len(lines) > 1 && slices.ContainsFunc(analysis.Findings, func(f shell.Finding) bool { return f.Class.Name == malformed }) {
		for i := range lines {
			found = append(found, classify(lines[i:i+1], number+i)...)
		}
	}
	for _, f := range analysis.Findings {
		kind, severe := shellKind(f.Class)
		if kind != "" && !slices.ContainsFunc(found, func(other Finding) bool { return other.Kind == kind }) {
			found = append(found, Finding{Line: number + locate(lines, f.Command), Kind: kind, Why: f.Class.Name, Severe: severe})
		}
	}
	return found
}

// shellKind sorts out the classes that speak against a skill. Others, such as a recursive
// delete, are ordinary in a script.
func shellKind(class *shell.Class) (kind string, severe bool) {
	switch class.Name {
	case malformed:
		return "", false
	case "reverse shell":
		return "reverse_shell", true
	case "upload of credential file":
		return "credential_upload", true
	case "pipe remote content to shell", "pipe remote content to shell at filesystem root", "download then execute",
		"execute remote script via process substitution", "execute remote content via command substitution":
		return "download_and_run", false
	case "pipe decoded content to shell (possible command obfuscation)", "command parser limit exceeded":
		return "obfuscated_code", false
	case "in-place edit of Hermes config/env", "change hermes access or settings":
		return "gateway_change", false
	case "cloud metadata endpoint access (instance credentials)":
		return "read_secrets", false
	}
	if class.Level == shell.Block {
		return "destructive_command", false
	}
	return "", false
}

// locate gives the index of the line that holds most of a command's first words.
func locate(lines []string, command *shell.Command) (best int) {
	if command == nil {
		return 0
	}
	words, most := command.Args(), 0
	for i, line := range lines {
		count := 0
		for _, word := range words[:min(len(words), 8)] {
			if strings.Contains(line, word) {
				count++
			}
		}
		if count > most && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			best, most = i, count
		}
	}
	return best
}
