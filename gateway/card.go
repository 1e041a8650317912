package gateway

import (
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// questionRoom is kept free in a card for its question, and later for its outcome.
const questionRoom = 600

// card gives the message that carries the buttons in a chat, and what has to go ahead of it if the
// request is too long for one.
func (g *Gateway) card(r approval.Request, in platforms.Chat, ending string) (card, ahead markup.Text) {
	body := describe(r)
	if len(g.outbox.Split(in, body, questionRoom)) > 1 {
		return markup.Plain(fmt.Sprintf("Request #%d is shown whole above.\n\n%s", r.ID, ending)), body
	}
	return append(body, markup.Span{Text: "\n\n" + ending}), nil
}

// describe shows a request. All that the model or a person wrote is literal text, with what
// cannot be seen spelled out.
func describe(r approval.Request) markup.Text {
	if r.Confirm != "" {
		return markup.Plain(fmt.Sprintf("/%s %s (request #%d)", r.Confirm, consequences[r.Confirm], r.ID))
	}
	spelled := false
	visible := func(s string) string {
		shown, changed := shell.Visible(s)
		spelled = spelled || changed
		return shown
	}
	oneLine := func(s string) string { return strings.ReplaceAll(visible(s), "\n", "<U+000A>") }

	text := markup.Text{{Text: fmt.Sprintf("⚠️ Approval needed (request #%d)", r.ID), Style: markup.Bold}}
	if r.Chat.Platform != authz.Terminal {
		text = append(text, markup.Span{Text: ", asked by " + nameOf(r.Asker)})
	}
	if r.ForOwners {
		text = append(text, markup.Span{Text: " on " + r.Chat.Platform + ", who is not an owner"})
	}
	for _, reason := range r.Reasons {
		text = append(text, markup.Span{Text: "\n• " + oneLine(reason)})
	}
	text = append(text, markup.Span{Text: "\n"}, markup.Span{Text: visible(r.Command + r.Change), Style: markup.Block})
	switch {
	case r.Command != "":
		text = append(text, markup.Span{Text: "\nRuns in "}, markup.Span{Text: oneLine(r.Dir), Style: markup.Code})
	case r.Writes != "":
		text = append(text, markup.Span{Text: "\nWrites to "}, markup.Span{Text: oneLine(r.Writes), Style: markup.Code})
	default:
		text = append(text, markup.Span{Text: "\nRuns in its server"})
	}
	switch {
	case r.Backend != "":
		text = append(text, markup.Span{Text: ", on "}, markup.Span{Text: oneLine(r.Backend), Style: markup.Bold})
	case r.Unconfined:
		text = append(text, markup.Span{Text: ", "}, markup.Span{Text: "outside the sandbox", Style: markup.Bold},
			markup.Span{Text: ", with all the rights of the gateway's account"})
	default:
		text = append(text, markup.Span{Text: ", inside the sandbox"})
	}
	if r.Leaving != "" {
		text = append(text, markup.Span{Text: " (" + oneLine(r.Leaving) + ")"})
	}
	text = append(text, markup.Span{Text: "."})
	if r.ForOwners && r.Unconfined && r.Command != "" {
		text = append(text, markup.Span{Text: " Its folder and HOME are the asker's, whose files can change what a program does."})
	}
	for _, loss := range r.Losses {
		text = append(text, markup.Span{Text: "\n🗑 " + oneLine(loss)})
	}
	if r.Undoable && len(r.Except) > 0 {
		text = append(text, markup.Span{Text: "\n↩️ That much can be undone with /rollback, but not " + oneLine(strings.Join(r.Except, ", nor ")) + "."})
	} else if r.Undoable {
		text = append(text, markup.Span{Text: "\n↩️ This can be undone with /rollback."})
	} else if r.Obstacle != "" {
		text = append(text, markup.Span{Text: "\n"}, markup.Span{Text: "This cannot be undone", Style: markup.Bold}, markup.Span{Text: ": " + oneLine(r.Obstacle) + "."})
	}
	if spelled {
		text = append(text, markup.Span{Text: "\nIt holds hidden characters, which are spelled out in <angle brackets>."})
	}
	return text
}

func question(r approval.Request, always bool) string {
	text := "Reply yes or no within " + duration(r.Timeout) + "."
	if r.ForOwners {
		text += fmt.Sprintf(" Only an owner can approve it; /approve %d and /deny %[1]d work too.", r.ID)
	}
	if r.Scope.Offered() {
		text += "\n/approve session also allows " + scope(r.Scope) + " until /new."
	}
	if always && r.Confirm != "" {
		text += "\n/approve always stops this question for everyone."
	} else if always && r.Scope.Folder != "" {
		text += "\n/approve always allows that for good."
	} else if always {
		text += "\n/approve always allows that for good, in every conversation."
	}
	return text
}

func scope(s approval.Scope) string {
	exact := "this exact command"
	if s.Folder != "" {
		exact += " in this folder"
	}
	switch {
	case s.Outside:
		return exact + " outside the sandbox"
	case s.Exact:
		return exact
	}
	return `any command flagged only as "` + strings.Join(s.Classes, `" or "`) + `"`
}

func outcomeLine(r approval.Request) string {
	if r.Confirm != "" && r.Outcome.Approved() {
		return "Confirmed."
	} else if r.Confirm != "" {
		return fmt.Sprintf("/%s was not confirmed, so nothing has changed.", r.Confirm)
	}
	switch r.Outcome {
	case approval.Once:
		return fmt.Sprintf("✅ Request #%d approved once by %s.", r.ID, nameOf(r.By))
	case approval.ForSession:
		return fmt.Sprintf("✅ Request #%d approved for this session by %s.", r.ID, nameOf(r.By))
	case approval.Always:
		return fmt.Sprintf("✅ Request #%d approved for always by %s.", r.ID, nameOf(r.By))
	case approval.Denied:
		return fmt.Sprintf("🚫 Request #%d denied by %s. It was not run.", r.ID, nameOf(r.By))
	case approval.TimedOut:
		return fmt.Sprintf("⌛ Request #%d timed out with no answer. It was not run.", r.ID)
	case approval.Undeliverable:
		return fmt.Sprintf("⚠️ The prompt for request #%d could not be delivered. It was not run.", r.ID)
	}
	return fmt.Sprintf("Request #%d was cancelled. It was not run.", r.ID)
}
