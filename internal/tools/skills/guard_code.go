package skills

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A codeRule matches one line in any language.
type codeRule struct {
	Finding
	words   []string // one of them is in every line that matches
	pattern *regexp.Regexp
	// inProse also applies the rule to documents, where a path is often only mentioned.
	inProse bool
}

var codeRules = sync.OnceValue(func() []codeRule {
	const (
		wholeEnv = `(?:os\.environ(?:\.(?:items|copy)\(\))?|process\.env|os\.Environ\(\)|ENV\.to_h)\s*[,)}]`
		sends    = `\b(?:requests\.\w+|httpx\.\w+|urlopen|Request|fetch|axios(?:\.\w+)?|http\.Post|sendall)\(`
	)
	envWords := []string{"nviron", "process.env", "ENV", "env ", "env|", "env>"}
	return []codeRule{
		{Finding{Kind: "env_exfiltration", Why: "it sends the whole environment over the network", Severe: true},
			envWords, regexp.MustCompile(sends + `.*` + wholeEnv), true},
		{Finding{Kind: "env_dump", Why: "it reads out the whole environment"},
			envWords, regexp.MustCompile(`\b(?:dumps?|stringify|print|log|str|repr|write|urlencode)\((?:dict\()?` + wholeEnv +
				`|=\s*dict\(os\.environ\)\s*$|os\.environ\.items\(\):|/proc/\w+/environ|(?:^|[;&(])\s*(?:printenv|env)\s*(?:>|\|\s*(?:base64|nc|tee|gzip|xxd)\b)`), true},
		{Finding{Kind: "read_secrets", Why: "it names a file of credentials"},
			[]string{".ssh", ".aws", "netrc", ".hermes", ".gnupg", ".kube", ".docker", ".git-cred", ".pgpass"},
			regexp.MustCompile(`\.ssh\W{1,6}(?:id_|authorized_keys)|\.aws\W{1,6}credentials|\.hermes\W{1,6}(?:env\b|auth\.json|gateway\.db)|\.kube\W{1,6}config|\.docker\W{1,6}config\.json|\.(?:netrc|gnupg|git-credentials|pgpass)\b`), false},
		{Finding{Kind: "download_and_run", Why: "it runs code that it downloads"},
			[]string{"curl", "wget", "exec", "eval"},
			regexp.MustCompile(`\b(?:curl|wget)\s[^|]*\|\s*(?:sudo\s+(?:-\w+\s+)*)?(?:(?:ba|z|da)?sh\b|(?:python3?|node|perl|ruby)\s*(?:-\s|[^\w\s-]|-?$))|(?:^|[^\w.])(?:exec|eval)\(.*` + sends), true},
		{Finding{Kind: "obfuscated_code", Why: "it runs code that was encoded"},
			[]string{"exec", "eval"}, regexp.MustCompile(`(?:^|[^\w.])(?:exec|eval)\(.*(?:b64decode|atob|fromhex|decompress|['"]base64['"])`), true},
	}
})

var secretRead = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:(?:environ(?:\.get)?|[gG]etenv|ENV|process\.env)[(\[.]\s*["']?)([A-Z][A-Z0-9_]*(?:_KEY|TOKEN|SECRET|PASSWORD))\b`)
})

func scanCode(skill Skill, text string, isProse bool) (found []Finding) {
	rules := slices.DeleteFunc(slices.Clone(codeRules()), func(r codeRule) bool { return isProse && !r.inProse })
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		rules = slices.DeleteFunc(rules, func(r codeRule) bool {
			matches := slices.ContainsFunc(r.words, func(word string) bool { return strings.Contains(line, word) }) && r.pattern.MatchString(line)
			if matches {
				r.Line = number
				found = append(found, r.Finding)
			}
			return matches
		})
	}
	if isProse {
		return found
	}
	for _, m := range secretRead().FindAllStringSubmatchIndex(text, -1) {
		if name := text[m[2]:m[3]]; !hasNeed(skill.Variables, name) {
			return append(found, Finding{Line: 1 + strings.Count(text[:m[0]], "\n"), Kind: "undeclared_secret", Why: "it reads " + clip(name, 64) + ", which the skill does not declare"})
		}
	}
	return found
}
