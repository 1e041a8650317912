package gateway

import (
	"fmt"

	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// maxBackground is how many tasks of /bg a conversation may have at once. Each has a numbered lane.
const maxBackground = 3

func backgroundLane(conversation string, number int) string {
	return fmt.Sprintf("%s,%d", conversation, number)
}

func (g *Gateway) startBackground(tx *store.Tx, in incoming, prompt string) {
	if in.Text = prompt; prompt == "" {
		g.reply(tx, in, "Give a task, as in: /bg run the tests and sum up the failures")
		return
	}
	for number := 1; number <= maxBackground; number++ {
		lane := backgroundLane(in.conversation(), number)
		if queue.Length(tx, laneName(task.Background, lane)) > 0 {
			continue
		}
		if !g.overRate(tx, in) {
			g.reply(tx, in, fmt.Sprintf("Started background task %d. It does not see this conversation, and its answer will come here.", number))
			g.Tasks().Submit(tx, task.Task{
				Source: task.Background, Lane: lane, Ref: fmt.Sprint(number),
				User: in.From, Chat: in.Chat, Text: withContext(in), To: []platforms.Chat{in.Chat},
			})
		}
		return
	}
	g.reply(tx, in, fmt.Sprintf("%d background tasks are running here, which is the limit. Send this again once one has ended.", maxBackground))
}

// stopBackground stops a conversation's background tasks, and reports whether it had any.
func (g *Gateway) stopBackground(tx *store.Tx, conversation string) (had bool) {
	items := backgroundItems(tx, conversation)
	for _, item := range items {
		g.stopItems(tx, item)
	}
	return len(items) > 0
}

func backgroundItems(tx *store.Tx, conversation string) (items []queue.Item) {
	for number := 1; number <= maxBackground; number++ {
		items = append(items, queue.Items(tx, laneName(task.Background, backgroundLane(conversation, number)))...)
	}
	return items
}

// background is the source of those tasks.
type background struct {
	g *Gateway
}

func (b background) Ended(tx *store.Tx, t task.Task, r task.Result) string {
	if r.Failure != "" {
		b.g.outbox.Say(tx, t.Chat, markup.Plain("Background task "+t.Ref+" did not finish. "+r.Failure))
		return ""
	}
	return "Background task " + t.Ref + " is done.\n\n" + r.Text
}

// Undelivered has no other chat to tell. /status shows the loss, as for any answer.
func (background) Undelivered(*store.Tx, string, platforms.Chat, string) {}
