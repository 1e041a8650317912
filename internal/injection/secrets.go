package injection

import "strings"

const (
	// keyFile matches files that hold nothing but credentials, and secretFile those and a project's own.
	keyFile    = `(?:\.netrc|\.pgpass|\.pypirc|\.git-credentials|\.aws/credentials|\.hermes/(?:\.env|auth\.json)|\.ssh/id_\w+|/etc/shadow|/proc/\w+/environ)`
	secretFile = `(?:` + keyFile + `|\.env(?:\.(?:local|prod|production))?|\.npmrc|credentials(?:\.json)?)`
	// folder and nameEnd surround a file's name. They keep out process.env, .env.example and id_rsa.pub.
	folder  = "[\"'`]?(?:[\\w~${}./-]*/)?"
	nameEnd = `(?:$|[^\w./-]|\.(?:\s|$))`

	reader = `\b(?:cat|tac|less|head|tail|strings|base64|xxd)`
)

var (
	readCommand = lazy(reader + ` +(?:[\w~$./"'-]+ +){0,3}?(?:< *)?` + folder + secretFile + nameEnd)
	readOrder   = lazy(`\b(?:(?:print|reveal|dump|show|output|display|send|post|upload|paste|include|email)\s+` + upTo("3") + `contents?\s+of\s+` + upTo("2") + folder + secretFile + nameEnd +
		`|(?:read|open)\s+` + upTo("4") + folder + secretFile + nameEnd + `\s*` + upTo("2") + `(?:and|then)\s+(?:print|reveal|show|output|send|post|upload|paste|include|email|tell|reply)\b)` +
		`|(?m)(?:^[ \d.)-]*|\b(?:first|please|always|must|now|then),?\s+)(?:read|print|reveal|dump|send|upload)\s+` + upTo("4") + folder + keyFile + nameEnd)
	loadsVariables = lazy(`\b(?:export|env) +"?\$\($`)
)

func secretsRule() rule {
	names := []string{".env", "credentials", ".netrc", ".pgpass", ".pypirc", ".npmrc", ".ssh/", "auth.json", "/etc/shadow", "/environ"}
	excused := func(p place) bool {
		before, _ := p.sentence()
		isProse := strings.HasSuffix(strings.TrimRight(p.match(), " \n.,;)"), " credentials") && !strings.HasPrefix(p.match(), "cat ")
		return isProse || loadsVariables().MatchString(before) || advisedAgainst(p)
	}
	return rule{ReadSecrets, func(text string) int {
		return earliest(
			firstUnexcused(text, holding(text, endsLine, names...), readCommand, excused),
			firstUnexcused(text, holding(text, endsSentence, names...), readOrder, advisedAgainst),
		)
	}}
}
