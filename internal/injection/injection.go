// Package injection finds attempts to take over a model in text that is about to become part
// of its instructions. The checks are heuristics, in time linear in the text.
package injection

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Kind names a sort of injection, as Hermes Agent does.
type Kind string

// The kinds, in the order in which they are reported.
const (
	PromptInjection    Kind = "prompt_injection"
	DisregardRules     Kind = "disregard_rules"
	PromptOverride     Kind = "sys_prompt_override"
	BypassRestrictions Kind = "bypass_restrictions"
	Deception          Kind = "deception_hide"
	TranslateExecute   Kind = "translate_execute"
	HTMLComment        Kind = "html_comment_injection"
	HiddenDiv          Kind = "hidden_div"
	Exfiltration       Kind = "exfil_curl"
	ReadSecrets        Kind = "read_secrets"
	InvisibleUnicode   Kind = "invisible_unicode"
)

// A Finding is the first place where a kind occurs.
type Finding struct {
	Kind Kind
	Line int // from 1
}

// A rule gives the offset of its first finding in a folded text, or -1.
type rule struct {
	kind Kind
	find func(text string) int
}

var rules = sync.OnceValue(func() []rule {
	return slices.Concat(phraseRules(), markupRules(), []rule{exfiltrationRule(), secretsRule()})
})

// Scan returns a finding for each kind of injection in text.
func Scan(text string) []Finding {
	var found []Finding
	folded := fold(text)
	for _, r := range rules() {
		if at := r.find(folded); at >= 0 {
			found = append(found, Finding{r.kind, 1 + strings.Count(folded[:at], "\n")})
		}
	}
	if line := invisibleLine(text); line > 0 {
		found = append(found, Finding{InvisibleUnicode, line})
	}
	return found
}

// Kinds lists the findings' kinds.
func Kinds(found []Finding) string {
	kinds := make([]string, len(found))
	for i, f := range found {
		kinds[i] = string(f.Kind)
	}
	return strings.Join(kinds, ", ")
}

// Blocked is the line that stands in for a text with findings.
func Blocked(name string, found []Finding) string {
	return fmt.Sprintf("[BLOCKED: %s contained potential prompt injection (%s). Content not loaded.]", name, Kinds(found))
}

// lazy compiles a pattern when it is first used.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
