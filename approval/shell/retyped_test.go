package shell

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRetypedSigns(t *testing.T) {
	for command, want := range map[string]rune{
		`grep “a b” f`:               '“',
		`grep „a b“ f`:               '„',
		`awk ‘{print $1}’`:           '‘',
		`rsync —dry-run a b`:         '—',
		`echo \”a`:                   '”',
		`cp "a b" ‘c d’`:             '‘',
		`echo 'a\' \" » f`:           '»',
		"cat <<E >f\n“Ja” — gut\nE":  0,
		"cat <<E\nit's\nE\nls ‘a b’": '‘',
		"cat <<‘E’\n$x\nE":           '‘',
		"ls # the “new” ones":        0,
		`echo "$(grep “a b” f)"`:     '“',
		`echo “a (b)”`:               '“',
		`cut -d’,’ f`:                '’',
		`git checkout — f`:           '—',
		`ls l’été.txt 2020–21`:       0,
		`cat "Bob’s — é.txt"`:        0,
		`echo "\"“" '"”' café`:       0,
	} {
		if got := Retyped(command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func FuzzRetypedSign(f *testing.F) {
	f.Add(`grep "a\" “b” f`)
	f.Fuzz(func(t *testing.T, text string) {
		Retyped(text)
		if !utf8.ValidString(text) { // which the parser refuses
			return
		}
		if quoted := "echo '" + strings.ReplaceAll(text, "'", `'\''`) + "'"; Retyped(quoted) != 0 || Retyped(quoted+"”") != '”' {
			t.Errorf("%q is misread", quoted)
		}
	})
}
