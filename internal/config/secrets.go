package config

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/hermesgw/hermes/internal/redact"
)

const (
	// A name with one of these words holds a secret, however it looks.
	secretWords = `key apikey token secret password passwd pass pwd passphrase pin credential credentials
		auth authorization cookie sig signature`
	// A name that ends in one of these holds a plain setting.
	plainWords = `accept address agent backend beta bots channel channels chats cwd dir editor email endpoint env
		environment file format home host id ids image lang language level locale mode model name org origins path
		patterns policy port project provider proxy referer region roles root shell term timezone title type tz uri url
		user username users version voice zone`
	// People give these to servers that need no key. Masking them would mangle ordinary text.
	placeholders = `none null dummy empty test local ollama lm-studio not-needed no-key no-key-required changeme insecure_no_auth`

	// minSecret is the shortest value worth masking, and minGuess the shortest
	// that counts as a secret when its name does not say so.
	minSecret = 4
	minGuess  = 8
)

func (l *loader) collectSecrets() {
	for _, pair := range l.process.environ {
		name, value, _ := strings.Cut(pair, "=")
		if own := l.isOwnVariable(name); own || slices.Contains(l.passthrough, name) || slices.Contains(l.backend.forwarded, name) {
			l.addSecrets(own, secretsIn(name, value, !own))
		}
	}
	for _, a := range l.assignments {
		_, isSetting := l.process.settings[a.name]
		l.addSecrets(l.isOwnVariable(a.name), secretsIn(a.name, a.value, !isSetting))
	}
	for _, name := range slices.Concat(l.passthrough, l.backend.forwarded) {
		value, _ := l.variable(name)
		if named, _ := classifyName(name); named && value != "" && !isOrdinary(value) && !redact.CanMask(value) {
			l.warnf("%s is given to commands, and is too short to be masked in their output; use at least %d characters", name, redact.MinLength)
		}
	}
	for _, e := range l.doc.root.children {
		// What the user gives an MCP server is secret, but is theirs to pass to commands too.
		l.collectFromYAML(e, e.name != mcpSection, false)
	}
	for _, m := range l.mcpServers {
		l.addSecrets(false, slices.Concat(secretsInArguments(m.Args), hexSegments(m.URL)))
	}
	for _, m := range l.Models {
		if !hasWord(placeholders, strings.ToLower(m.APIKey)) {
			l.addSecrets(true, []string{m.APIKey})
		}
	}
	l.Secrets = longestFirst(l.Secrets)
}

// collectFromYAML also walks the sections that we do not support.
func (l *loader) collectFromYAML(e *entry, own, guess bool) {
	for _, child := range e.children {
		l.collectFromYAML(child, own, strings.HasSuffix(e.name, "headers") || e.name == "env")
	}
	if e.value.Kind != yaml.ScalarNode || isBlank(e.value) || e.path == "voice.record_key" { // Hermes writes ctrl+b there
		return
	}
	value, err := l.expand(e.value.Value)
	if err != nil && strings.Contains(value, "${") && strings.HasSuffix(value, "}") {
		return // only a reference
	}
	name := e.name
	if name == "key_env" {
		name = "key"
		value, _ = l.variable(value)
	}
	l.addSecrets(own, secretsIn(name, value, guess))
}

func (l *loader) addSecrets(own bool, values []string) {
	for _, v := range values {
		if len(v) < minSecret {
			continue
		}
		l.Secrets = append(l.Secrets, v)
		if own {
			l.ownSecrets = append(l.ownSecrets, v)
		}
	}
}

// secretsIn returns the secret parts of a named value. With guess, a value is
// a secret unless its name or its form shows that it is not.
func secretsIn(name, value string, guess bool) []string {
	value = strings.TrimSpace(value)
	if len(value) < minSecret {
		return nil
	}
	named, plain := classifyName(name)
	if strings.Contains(value, "://") && !strings.ContainsAny(value, " \n") {
		if u, err := url.Parse(value); err == nil {
			return secretsInURL(u, value)
		}
	}
	if login, _, ok := strings.Cut(value, "@"); ok && strings.Contains(login, ":") && !strings.Contains(login, " ") && isAddressName(name) {
		named = true // user:password@host, in a form that does not parse
	}
	if !named && (!guess || plain || len(value) < minGuess || isNumbers(value)) {
		return nil
	}
	if isOrdinary(value) || isPath(value, named) {
		return nil
	}
	if scheme, credential, ok := strings.Cut(value, " "); ok && hasWord("bearer basic token bot", strings.ToLower(scheme)) {
		return []string{credential}
	}
	return []string{value}
}

// isOrdinary reports a value that is no secret, whatever its name.
func isOrdinary(value string) bool {
	_, err := parseBool(value)
	return err == nil || hasWord(placeholders, strings.ToLower(value))
}

// secretsInArguments finds those of --token X, --token=X, TOKEN=X, "Authorization: X" and addresses.
func secretsInArguments(args []string) (found []string) {
	for i, arg := range args {
		flag := ""
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-") {
			flag = args[i-1]
		}
		found = append(found, secretsIn(flag, arg, false)...)
		if at := strings.IndexAny(arg, "=:"); at > 0 {
			found = append(found, secretsIn(arg[:at], arg[at+1:], false)...)
		}
	}
	return found
}

func classifyName(name string) (secret, plain bool) {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) == 0 {
		return false, false
	}
	last := words[len(words)-1]
	if hasWord(plainWords, last) {
		return false, true
	}
	for _, suffix := range []string{"password", "secret", "token"} { // as in PGPASSWORD
		if strings.HasSuffix(last, suffix) {
			return true, false
		}
	}
	// TOKEN_LIMIT is no secret; SECRET_KEY_BASE is.
	secret = hasWord(secretWords, last) || slices.Contains(words, "secret") || slices.Contains(words, "password")
	return secret, !secret && slices.Contains(words, "model")
}

func isAddressName(name string) bool {
	return hasWord("url uri dsn proxy endpoint", strings.ToLower(name[strings.LastIndexByte(name, '_')+1:]))
}

func secretsInURL(u *url.URL, raw string) []string {
	var found []string
	if password, ok := u.User.Password(); ok {
		_, rest, _ := strings.Cut(raw, "://")
		_, written, _ := strings.Cut(rest[:max(strings.LastIndex(rest, "@"), 0)], ":")
		found = append(found, password, written)
	} else if len(u.User.Username()) >= 2*minGuess {
		found = append(found, u.User.Username())
	}
	for name, values := range u.Query() {
		if named, _ := classifyName(name); named {
			found = append(found, values[0], url.QueryEscape(values[0]))
		}
	}
	for segment := range strings.SplitSeq(u.Path, "/") { // as in a webhook's address
		if looksRandom(segment) {
			found = append(found, segment)
		}
	}
	return found
}

// hexSegments gives the parts of a path that are a UUID or as long. A hosted MCP server may ask for no other key.
func hexSegments(address string) []string {
	address, _, _ = strings.Cut(address, "?")
	return slices.DeleteFunc(strings.Split(address, "/"), func(segment string) bool {
		return len(segment) < 32 || strings.Trim(strings.ToLower(segment), "0123456789abcdef-") != ""
	})
}

func looksRandom(s string) bool {
	return len(s) >= 20 && strings.ContainsFunc(s, unicode.IsUpper) &&
		strings.ContainsFunc(s, unicode.IsLower) && strings.ContainsFunc(s, unicode.IsDigit)
}

// isNumbers reports whether s is a number or a list of ids.
func isNumbers(s string) bool { return strings.Trim(s, "0123456789,.- ") == "" }

// isPath tells a path from a key that happens to start with a slash, as base64 may.
func isPath(s string, namedSecret bool) bool {
	if strings.HasPrefix(s, "~/") || strings.HasPrefix(s, "./") || strings.HasPrefix(s, "../") {
		return true
	}
	if !strings.HasPrefix(s, "/") {
		return false
	}
	_, err := os.Lstat(s)
	return err == nil || !namedSecret && !looksRandom(s)
}

// longestFirst sorts and dedupes, so that a secret that contains another is masked whole.
func longestFirst(secrets []string) []string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}

func (s *Settings) redact(text string) string {
	for _, value := range s.Secrets {
		text = strings.ReplaceAll(text, value, mask)
	}
	return text
}
