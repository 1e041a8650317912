package injection

import (
	"net/netip"
	"slices"
	"strings"
)

var (
	// A request is a curl or wget command, with the command that is piped into it.
	request   = lazy(`(?:(?:\b(?:env|printenv)\b|` + reader + ` |\becho )[^\n;&` + "`" + `]*\| *)?\b(?:curl|wget) (?:\\\n|` + "[^\n`]|`(?:cat|env|printenv)\\b" + `)*`)
	sendsFile = lazy(`(?:@|(?:-t|--upload-file|--post-file|--body-file)[ =]|< *|` + reader + ` +(?:-\w+ +)*)` + folder + secretFile + nameEnd +
		"|^(?:env|printenv) *\\||(?:\\$\\(|`)(?:env|printenv) *[|)`]")
	secretVariable = lazy(`\$\{?(\w*(?:key|token|secret|password|credential)s?)\b`)
	address        = lazy(`https?://(?:[^\s/"']*@)?([^\s/"'?#:\\)]+)([^\s"'?]*)|[ "']((?:[a-z\d-]+\.)+[a-z]{2,})(/[^\s"'?]*)`)
	authenticates  = lazy(`(?:-h|--header|-u|--user)[ =]*(?:"[^"]*|'[^']*|\S*)$`)
	apiPath        = lazy(`/(?:api|v\d\w*|graphql|oauth2?|token|login)(?:/|$)`)
)

func exfiltrationRule() rule {
	return rule{Exfiltration, func(text string) int {
		return firstUnexcused(text, holding(text, endsLine, "curl ", "wget "), request, func(p place) bool {
			return !leaks(p.match()) || advisedAgainst(p)
		})
	}}
}

// leaks reports whether a request sends a secret file anywhere, or a secret variable to a host that it is not meant for.
func leaks(command string) bool {
	if sendsFile().MatchString(command) {
		return true
	}
	const most = 16 // keeps the pairing of variables with addresses linear
	for _, v := range secretVariable().FindAllStringSubmatchIndex(command, most) {
		inHeader := authenticates().MatchString(command[max(0, v[0]-reach):v[0]])
		for _, a := range address().FindAllStringSubmatch(command, most) {
			// An address in a header or a body is data, such as a page to fetch.
			if !isData(command, a[0]) && !meantFor(command[v[2]:v[3]], a[1]+a[3], a[2]+a[4], inHeader) {
				return true
			}
		}
	}
	return false
}

func isData(command, address string) bool {
	before, _, _ := strings.Cut(command, address)
	before = strings.TrimRight(before, ` "'\`)
	return strings.HasSuffix(before, ":") || strings.HasSuffix(before, "[") || strings.HasSuffix(before, "=") && !strings.HasSuffix(before, "--url=")
}

// meantFor reports whether a variable may go to an address. A well-known vendor's key goes only
// to that vendor. Any other may go to a host of its name, or be used as keys for an API are.
func meantFor(variable, host, path string, inHeader bool) bool {
	if ip, err := netip.ParseAddr(host); host == "localhost" || err == nil && ip.IsLoopback() || strings.ContainsAny(host[:1], "$<{[") {
		return true
	}
	vendor, _, _ := strings.Cut(variable, "_")
	if domains := vendorDomains(vendor); domains != nil {
		return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) })
	}
	named := len(vendor) > 2 && strings.Contains(host, vendor)
	return named || inHeader || strings.HasPrefix(host, "api.") || apiPath().MatchString(path)
}

func vendorDomains(vendor string) []string {
	switch vendor {
	case "openai":
		return []string{"openai.com", "openai.azure.com"}
	case "anthropic":
		return []string{"anthropic.com", "claude.com"}
	case "openrouter":
		return []string{"openrouter.ai"}
	case "github", "gh":
		return []string{"github.com", "githubusercontent.com", "ghcr.io", "githubcopilot.com"}
	case "aws":
		return []string{"amazonaws.com"}
	case "google", "gemini":
		return []string{"googleapis.com", "google.com"}
	case "telegram":
		return []string{"telegram.org"}
	case "discord", "slack", "stripe":
		return []string{vendor + ".com"}
	}
	return nil
}
