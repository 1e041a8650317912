package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"mvdan.cc/sh/v3/syntax"

	"github.com/hermesgw/hermes/approval/shell"
)

// asText reads input as people save it, with or without a byte order mark.
func asText(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// plainText makes what a stranger or a model wrote safe to print on one line.
func plainText(s string) string {
	shown, _ := shell.Visible(s)
	return strings.ReplaceAll(strings.ReplaceAll(shown, "\n", "<U+000A>"), "\t", " ")
}

// shellWord quotes a path for a shell. Paths and our own words hold no NUL, which is all that Quote refuses.
func shellWord(s string) string {
	quoted, _ := syntax.Quote(s, syntax.LangBash)
	return quoted
}

func printNotes(notes []string) {
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, plainText(note))
	}
}
