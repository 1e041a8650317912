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
	var d description
	d.addHeading(r)
	d.add(markup.Block, d.visible(r.Command+r.Change))
	d.addPlace(r)
	d.addLosses(r)
	if d.spelledOut {
		d.plain("\nIt holds hidden characters, which are spelled out in <angle brackets>.")
	}
	return d.text
}

// A description is a request's text as it is being put together.
type description struct {
	text       markup.Text
	spelledOut bool // some hidden character was
}

func (d *description) add(style markup.Style, text string) {
	d.text = append(d.text, markup.Span{Text: text, Style: style})
}

func (d *description) plain(text string) { d.add(0, text) }

func (d *description) visible(s string) string {
	shown, changed := shell.Visible(s)
	d.spelledOut = d.spelledOut || changed
	return shown
}

func (d *description) oneLine(s string) string {
	return strings.ReplaceAll(d.visible(s), "\n", "<U+000A>")
}

func (d *description) addHeading(r approval.Request) {
	d.add(markup.Bold, fmt.Sprintf("⚠️ Approval needed (request #%d)", r.ID))
	if r.Chat.Platform != authz.Terminal {
		d.plain(", asked by " + nameOf(r.Asker))
	}
	if r.ForOwners {
		d.plain(" on " + r.Chat.Platform + ", who is not an owner")
	}
	for _, reason := range r.Reasons {
		d.plain("\n• " + d.oneLine(reason))
	}
	d.plain("\n")
}

func (d *description) addPlace(r approval.Request) {
	switch {
	case r.Command != "":
		d.plain("\nRuns in ")
		d.add(markup.Code, d.oneLine(r.Dir))
	case r.Writes != "":
		d.plain("\nWrites to ")
		d.add(markup.Code, d.oneLine(r.Writes))
	default:
		d.plain("\nRuns in its server")
	}
	switch {
	case r.Backend != "":
		d.plain(", on ")
		d.add(markup.Bold, d.oneLine(r.Backend))
	case r.Unconfined:
		d.plain(", ")
		d.add(markup.Bold, "outside the sandbox")
		d.plain(", with all the rights of the gateway's account")
	default:
		d.plain(", inside the sandbox")
	}
	if r.Leaving != "" {
		d.plain(" (" + d.oneLine(r.Leaving) + ")")
	}
	d.plain(".")
	if r.ForOwners && r.Unconfined && r.Command != "" {
		d.plain(" Its folder and HOME are the asker's, whose files can change what a program does.")
	}
}

func (d *description) addLosses(r approval.Request) {
	for _, loss := range r.Losses {
		d.plain("\n🗑 " + d.oneLine(loss))
	}
	switch {
	case r.Undoable && len(r.Except) > 0:
		d.plain("\n↩️ That much can be undone with /rollback, but not " + d.oneLine(strings.Join(r.Except, ", nor ")) + ".")
	case r.Undoable:
		d.plain("\n↩️ This can be undone with /rollback.")
	case r.Obstacle != "":
		d.plain("\n")
		d.add(markup.Bold, "This cannot be undone")
		d.plain(": " + d.oneLine(r.Obstacle) + ".")
	}
}

func question(r approval.Request, always bool) string {
	text := "Reply yes or no within " + duration(r.Timeout) + "."
	if r.ForOwners {
		text += fmt.Sprintf(" Only an owner can approve it; /approve %d and /deny %[1]d work too.", r.ID)
	}
	if r.Scope.Offered() {
		text += "\n/approve session also allows " + scope(r.Scope) + " until /new."
	}
	switch {
	case !always:
	case r.Confirm != "":
		text += "\n/approve always stops this question for everyone."
	case r.Scope.Folder != "":
		text += "\n/approve always allows that for good."
	default:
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
	if r.Confirm != "" {
		if r.Outcome.Approved() {
			return "Confirmed."
		}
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
