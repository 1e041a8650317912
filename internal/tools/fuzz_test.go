package tools

import (
	"slices"
	"strings"
	"testing"
)

func FuzzPlainText(f *testing.F) {
	f.Add("\x1b[1;31ma\x1b[m\r\n10%\r20%\x1b]0;title\a\n", uint8(2))
	f.Fuzz(func(t *testing.T, output string, size uint8) {
		clean := func(size int) string {
			var out strings.Builder
			w := plainText{to: &out}
			for part := range slices.Chunk([]byte(output), size) {
				_, _ = w.Write(part) // a Builder cannot fail
			}
			return out.String()
		}
		got := clean(1 + int(size))
		if got != clean(1+len(output)) || strings.ContainsAny(got, "\x1b\r") || strings.Count(got, "\n") < strings.Count(output, "\n") {
			t.Fatalf("got %q", got)
		}
	})
}

// FuzzTypedInput runs nothing. A shell must get no line that the policy did not.
func FuzzTypedInput(f *testing.F) {
	f.Add("cd a; for x in b; do\n", "echo $x; done\nec")
	f.Add("python3\n", "print('a')\r")
	f.Fuzz(func(t *testing.T, first, second string) {
		shell := typed{shell: true}
		for _, data := range []string{first, second} {
			atPrompt := shell.atPrompt()
			in, err := shell.take(data)
			if err != nil {
				return
			}
			if atPrompt && !strings.Contains(in.command, strings.TrimSpace(in.send)) {
				t.Fatalf("%q is sent, and %q judged", in.send, in.command)
			}
		}
	})
}
