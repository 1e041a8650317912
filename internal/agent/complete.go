package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

// shrunkResult is what is left of a tool result when the conversation is too long.
const shrunkResult = 1000

// complete calls the model. A conversation that is too long is summarised or, failing that,
// cut. The stored history is cut only once a shorter one has worked, so that neither an
// outage nor one message that can never fit costs the conversation.
func (r *run) complete(ctx context.Context, model Model, c tools.Caller) (llm.Reply, error) {
	request := r.newRequest(ctx, c)
	crowded := r.crowded(model)
	if crowded {
		r.compactIfAllowed(ctx, model)
	}
	// Some servers cut a long request silently rather than refuse it.
	request.Messages = r.withPictures(r.messages, c)
	for llm.Size(request.Messages...) > model.window()*llm.BytesPerToken {
		if !shorten(&request) {
			break
		}
	}

	var stop func()
	request.OnText, stop = r.Person.Stream()
	defer stop()
	ask := r.blindIfNeedBe(model)
	reply, err := ask(ctx, request)
	if errors.Is(err, llm.ErrOverflow) && !crowded && r.compactIfAllowed(ctx, model) {
		request.Messages = r.withPictures(r.messages, c)
		reply, err = ask(ctx, request)
	}
	for errors.Is(err, llm.ErrOverflow) && shorten(&request) {
		reply, err = ask(ctx, request)
	}
	if err != nil {
		return reply, err
	}
	if r.Task != nil && request.OnText != nil && reply.Message.Text != "" && len(reply.Message.Calls) > 0 {
		request.OnText(reply.Message.Text + " ") // a stream holds back an unfinished word, and no answer will bring this one
	}
	r.account.charge(reply.Usage)
	r.account.Context = reply.Usage.Input + reply.Usage.Output
	if cut := len(r.messages) - len(request.Messages); cut > 0 {
		r.messages, r.dropped = r.messages[cut:], r.dropped+cut
		r.note(markup.Plain("This conversation grew too long and was not summarised, so I have dropped its oldest part."))
	}
	return reply, nil
}

// shorten cuts a request's long results or, without any, its oldest messages. It reports whether it could.
func shorten(request *llm.Request) bool {
	request.Messages = slices.Clone(request.Messages) // the history keeps its results whole
	if shrinkResults(request.Messages) {
		return true
	}
	cut := olderHalf(request.Messages)
	request.Messages = request.Messages[cut:]
	return cut > 0
}

// olderHalf counts the messages to drop so that about half the bytes remain. It cuts only
// before a person's message, so no call loses its result and the present turn stays whole.
// Dropping much at once keeps the providers' prompt caches valid between cuts.
func olderHalf(messages []llm.Message) int {
	cut, dropped, half := 0, 0, llm.Size(messages...)/2
	for i, m := range messages {
		if opensTurn(m) && i > 0 {
			cut = i
			if dropped >= half {
				break
			}
		}
		dropped += llm.Size(messages[i])
	}
	return cut
}

// shrinkResults cuts the older half of the long tool results, and reports whether there were any.
func shrinkResults(messages []llm.Message) bool {
	const note = "… [cut, because the conversation is too long for the model]"
	var long []*llm.Message
	for i, m := range messages {
		if m.Role == llm.ToolResult && len(m.Text) > shrunkResult+len(note) {
			long = append(long, &messages[i])
		}
	}
	for _, m := range long[:(len(long)+1)/2] {
		m.Text = m.Text[:shrunkResult] + note
	}
	return len(long) > 0
}
