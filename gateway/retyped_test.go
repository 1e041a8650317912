package gateway

import (
	"strings"
	"testing"
)

func TestRetypedSigns(t *testing.T) {
	for command, want := range map[string]rune{
		`grep “a b” f`:         '“',
		`grep „a b“ f`:         '„',
		`awk ‘{print $1}’`:     '‘',
		`rsync —dry-run a b`:   '—',
		`echo \”a`:             '”',
		`cp "a b" ‘c d’`:       '‘',
		`echo 'a\' \" » f`:     '»',
		`cat "Bob’s — é.txt"`:  0,
		`echo "\"“" '"”' café`: 0,
	} {
		if got := retypedSign(command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func FuzzRetypedSign(f *testing.F) {
	f.Add(`grep "a\" “b” f`)
	f.Fuzz(func(t *testing.T, text string) {
		if quoted := "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"; retypedSign(quoted) != 0 || retypedSign(quoted+"”") != '”' {
			t.Errorf("%q is misread", quoted)
		}
	})
}
