package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hermesgw/hermes/approval"
	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
)

const notYours = "You may not answer this request."

// answerable lists the waiting requests in the sender's thread that they may answer. A
// command, unlike a bare word, also reaches from a channel into its threads.
func answerable(tx *store.Tx, in incoming, command bool) []posted {
	return slices.DeleteFunc(postedFor(tx, in), func(p posted) bool {
		inReach := p.card.Chat.Thread == in.Chat.Thread || (command && in.Chat.Thread == "")
		return !inReach || !p.MayAnswer(in.From.ID, in.Role, approval.Denied)
	})
}

// answerByWord reports false if the message is not about a prompt, and so is ordinary talk.
// A word that replies to a message is about that message alone. Any other answers only a
// request that was put to its sender, since "ok" is said for many reasons.
func (g *Gateway) answerByWord(tx *store.Tx, in incoming) bool {
	answer, ok := parseYesOrNo(in)
	if !ok {
		return false
	}
	for _, p := range postedFor(tx, in) {
		if shown := p.card.Shown; shown != nil && shown.MessageID != "" && shown.MessageID == in.repliesTo() {
			g.answer(tx, in, p, answer)
			return true
		}
	}
	if in.Quoted != "" {
		return false
	}
	requests := answerable(tx, in, false)
	putToSender := slices.ContainsFunc(requests, func(p posted) bool { return p.putTo(in) })
	switch p, plain := plainlyMeant(tx, in, requests); {
	case plain && putToSender && !otherwiseAsked(tx, in, p):
		g.answer(tx, in, p, answer)
	case len(requests) > 0 && (putToSender || in.hearing == heard):
		g.askWhich(tx, in, requests)
	default:
		return false
	}
	return true
}

// putTo reports whether the prompt asks the message's sender, who may also see other people's.
func (p posted) putTo(in incoming) bool { return p.isCopy() || p.Asker.ID == in.From.ID }

func (g *Gateway) askWhich(tx *store.Tx, in incoming, requests []posted) {
	lines := []string{"That answered nothing. Which request do you mean, if any?"}
	if len(requests) == 1 && requests[0].putTo(in) {
		lines[0] = "That answered nothing, as it could be meant for another question of the last ten minutes. Which request do you mean, if any?"
	}
	slices.SortFunc(requests, func(a, b posted) int { return cmp.Compare(a.ID, b.ID) })
	for _, r := range requests {
		lines = append(lines, fmt.Sprintf("/approve %d or /deny %[1]d, asked by %s", r.ID, nameOf(r.Asker)))
	}
	g.reply(tx, in, strings.Join(lines, "\n"))
}

// parseArguments reads what may follow /approve or /deny: a scope, and a request's number.
func parseArguments(answer approval.Outcome, arguments string) (_ approval.Outcome, id uint64, ok bool) {
	for word := range strings.FieldsSeq(strings.ToLower(arguments)) {
		n, err := strconv.ParseUint(strings.TrimPrefix(word, "#"), 10, 64)
		switch {
		case err == nil && n > 0 && id == 0:
			id = n
		case answer == approval.Once && approval.Outcome(word).Approved():
			answer = approval.Outcome(word)
		default:
			return answer, id, false
		}
	}
	return answer, id, true
}

// answerByCommand handles /approve and /deny.
func (g *Gateway) answerByCommand(tx *store.Tx, in incoming, answer approval.Outcome, arguments string) {
	answer, id, ok := parseArguments(answer, arguments)
	if !ok {
		g.reply(tx, in, "That answered nothing. Use /approve, /approve session, /approve always or /deny, with a request's number if several are waiting.")
		return
	}
	if id != 0 {
		if p, waiting := postedAs(tx, in, id); waiting {
			g.answer(tx, in, p, answer)
		} else {
			g.sayNotWaiting(tx, in, id)
		}
		return
	}
	requests := answerable(tx, in, true)
	switch p, plain := plainlyMeant(tx, in, requests); {
	case plain:
		g.answer(tx, in, p, answer)
	case len(requests) > 0:
		g.askWhich(tx, in, requests)
	case len(postedFor(tx, in)) > 0:
		g.decline(tx, in, "/approve", notYours)
	default:
		g.reply(tx, in, "No request is waiting here. If there was one, it has expired or been answered.")
	}
}

func (g *Gateway) answerByButton(tx *store.Tx, in incoming) {
	id, nonce, answer, ok := parseButton(in.Press.Data)
	if !ok {
		g.reply(tx, in, "This button does nothing.")
		return
	}
	if p, waiting := postedAs(tx, in, id); waiting && p.Nonce == nonce {
		g.answer(tx, in, p, answer)
	} else {
		g.sayNotWaiting(tx, in, id)
	}
}

// sayNotWaiting tells how a request ended only to its own chat, and to owners.
func (g *Gateway) sayNotWaiting(tx *store.Tx, in incoming, id uint64) {
	state := "has expired, or never existed"
	if past, ok := approval.RecordOf(tx, id); ok && (strings.HasPrefix(past.Conversation, queue.ChatKey(in.Chat)) || in.Role.May(authz.ApproveOthers)) {
		state = "has expired"
		if past.Outcome.Approved() || past.Outcome == approval.Denied {
			state = "was already answered"
		}
	}
	g.reply(tx, in, fmt.Sprintf("Request #%d %s, so this did nothing.", id, state))
}

// answer is where every answer ends up, whether a word, a command or a button.
func (g *Gateway) answer(tx *store.Tx, in incoming, p posted, answer approval.Outcome) {
	r, subject := p.Request, fmt.Sprintf("request #%d", p.ID)
	// A button proves that its prompt was seen. Typed text has to be later than the prompt.
	seen := in.Press != nil || (p.card.Shown != nil && in.Position.After(p.card.Shown.Position))
	switch {
	case !r.MayAnswer(in.From.ID, in.Role, approval.Denied):
		g.decline(tx, in, subject, notYours)
	case !r.MayAnswer(in.From.ID, in.Role, answer):
		g.decline(tx, in, subject, "Only an owner may give that answer. The request is still waiting.")
	case r.Lapsed() != approval.Waiting:
		g.expire(tx, r.Conversation)
		g.reply(tx, in, fmt.Sprintf("Request #%d has expired, so this did nothing.", r.ID))
	case !seen:
		g.reply(tx, in, fmt.Sprintf("You sent that before the prompt for request #%d, so it does not count. Read the prompt, then answer again.", r.ID))
	case !offers(r, answer):
		g.reply(tx, in, "This request can be approved once only. It is still waiting.")
	default:
		r = g.resolve(tx, r, answer, in)
		if in.Press != nil {
			g.reply(tx, in, outcomeLine(r))
		}
	}
}

// offers reports whether a request can take an answer at all, whoever gives it.
func offers(r approval.Request, answer approval.Outcome) bool {
	return answer == approval.Once || answer == approval.Denied || r.Scope.Offered() || (r.Confirm != "" && answer == approval.Always)
}

func (g *Gateway) approve(tx *store.Tx, in incoming, argument string) {
	g.answerByCommand(tx, in, approval.Once, argument)
}

func (g *Gateway) deny(tx *store.Tx, in incoming, argument string) {
	g.answerByCommand(tx, in, approval.Denied, argument)
}
