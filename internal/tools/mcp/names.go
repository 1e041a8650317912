package mcp

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
)

const (
	maxName    = 64
	hashLength = 12
)

// toolName is mcp__SERVER__TOOL. If that is too long, has characters that providers refuse
// or could be another tool's, it is mended and ends in a hash. No other tool affects it.
func toolName(server, tool string) string {
	name := "mcp__" + server + "__" + tool
	if strings.Contains(server+"_", "__") {
		return hashed(name, server+"\x00"+tool)
	}
	return fit(name, server+"\x00"+tool)
}

// fit returns name if every provider takes it and it cannot be mistaken for a mended one.
func fit(name, identity string) string {
	ending := name[strings.LastIndexByte(name, '_')+1:]
	looksHashed := len(ending) == hashLength && strings.Trim(ending, "0123456789abcdef") == ""
	if name == "" || len(name) > maxName || looksHashed || plain(name) != name {
		return hashed(name, identity)
	}
	return name
}

func hashed(name, identity string) string {
	sum := sha256.Sum256([]byte(identity))
	name = plain(name)
	return name[:min(len(name), maxName-hashLength-1)] + "_" + hex.EncodeToString(sum[:hashLength/2])
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, name)
}
