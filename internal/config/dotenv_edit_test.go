package config

import (
	"maps"
	"testing"
)

// FuzzAssign wants one variable of a .env changed, and every other left as it was.
func FuzzAssign(f *testing.F) {
	f.Add("A=1 # note\r\nexport KEY='x\ny' # z\rB=\"2\"", "it's \\ \"new\"")
	f.Add("KEY=1\nKEY=#2\n# end", "$A #b")
	read := func(text string) (map[string]string, error) {
		values := map[string]string{}
		return values, eachAssignment(splitLines(text), dotenvFile, func(a assignment, _ int) { values[a.name] = a.value })
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		want, err := read(text)
		if err != nil {
			return
		}
		expect := func(edited string) {
			if got, err := read(edited); err != nil || !maps.Equal(got, want) {
				t.Errorf("%q holds %q, want %q (%v)", edited, got, want, err)
			}
		}
		if edited, err := assign(text, "KEY", value); err == nil {
			want["KEY"] = value
			expect(edited)
		}
		edited, _ := unassign(text, "KEY") // it fails only as read does
		delete(want, "KEY")
		expect(edited)
	})
}
