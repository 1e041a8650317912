package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

func interruptionNotice(c call) markup.Text {
	what, _ := shell.Visible(cmp.Or(c.Deed, c.Name+" "+c.Subject))
	return markup.Text{
		{Text: "⚠️ This was interrupted when the gateway stopped. It may have run in part or in full, and I have not run it again:\n"},
		{Text: what, Style: markup.Block},
	}
}

// directAnswer shows the result of a command that the person typed.
func directAnswer(result tools.Result) markup.Text {
	var remarks []string
	switch {
	case result.Error != "":
		remarks = append(remarks, result.Error)
	case result.ExitCode != nil && *result.ExitCode != 0:
		remarks = append(remarks, fmt.Sprintf("Exit code %d.", *result.ExitCode))
	}
	if result.Note != "" {
		remarks = append(remarks, result.Note)
	}

	output := strings.TrimRight(result.Output, "\n")
	if strings.TrimSpace(output) == "" {
		if len(remarks) == 0 {
			return markup.Plain("Done, with no output.")
		}
		return markup.Plain(strings.Join(remarks, " "))
	}
	answer := markup.Text{{Text: output, Style: markup.Block}}
	if len(remarks) > 0 {
		answer = append(answer, markup.Span{Text: "\n" + strings.Join(remarks, " ")})
	}
	return answer
}

// failedEditsFooter tells the person what did not change, whatever the model claims.
func failedEditsFooter(failed map[string]string) markup.Text {
	if len(failed) == 0 {
		return nil
	}
	footer := markup.Text{{Text: "\n\n⚠️ These edits failed, whatever the text above says:"}}
	for _, path := range slices.Sorted(maps.Keys(failed)) {
		cause, _, _ := strings.Cut(failed[path], "\n")
		footer = append(footer, markup.Span{Text: "\n• "}, markup.Span{Text: path, Style: markup.Code}, markup.Span{Text: ": " + cause})
	}
	return footer
}

// forOwners keeps what only an owner can act on from everyone else.
func forOwners(role authz.Role, detail, otherwise string) string {
	if role.May(authz.Administer) {
		return detail
	}
	return otherwise
}

func explainNoModel(role authz.Role, err error) string {
	return forOwners(role, err.Error(), "This bot has no model that works. An owner has to set one up.")
}
