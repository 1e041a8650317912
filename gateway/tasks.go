package gateway

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/gateway/queue"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	// maxTasks is how many tasks of one source work at once.
	maxTasks = 64
	// maxTaskBacklog stops tasks that write faster than their chat takes messages.
	maxTaskBacklog = 5000
)

// A source has lanes of its own, so that a flood of its tasks holds up nobody else.
type source struct {
	task.Source
	lanes *queue.Lanes
}

// Serve has the gateway run a source's tasks. Call it before Run.
func (g *Gateway) Serve(name string, s task.Source) {
	g.sources[name] = source{s, queue.NewLanes(maxTasks, g.step)}
}

// Tasks is the gateway as a source sees it.
func (g *Gateway) Tasks() task.Queue { return taskQueue{g} }

type taskQueue struct {
	g *Gateway
}

func laneChat(source, lane string) platforms.Chat { return platforms.Chat{Platform: source, ID: lane} }

func laneName(source, lane string) string {
	return queue.Conversation(laneChat(source, lane), platforms.User{})
}

func (q taskQueue) Submit(tx *store.Tx, t task.Task) {
	t.Text, t.Instructions, t.Earlier = q.g.Redact(t.Text), q.g.Redact(t.Instructions), slices.Clone(t.Earlier)
	for i, m := range t.Earlier {
		t.Earlier[i].Text = q.g.Redact(m.Text)
	}
	q.g.push(tx, queue.Item{Kind: queue.Work, Chat: laneChat(t.Source, t.Lane), Task: &t})
}

func (q taskQueue) Cancel(tx *store.Tx, source, lane string) {
	q.g.stopItems(tx, queue.Items(tx, laneName(source, lane))...)
}

func (q taskQueue) Post(tx *store.Tx, source, ref string, to platforms.Chat, markdown string) {
	q.g.postFor(tx, source, ref, to, platforms.Outgoing{Text: markup.Parse(q.g.Redact(markdown))})
}

// PostText is Queue.Post for a text that is not to be read as Markdown.
func (g *Gateway) PostText(tx *store.Tx, source, ref string, to platforms.Chat, text markup.Text) {
	text = slices.Clone(text)
	for i, span := range text {
		text[i].Text, text[i].URL = g.Redact(span.Text), g.Redact(span.URL)
	}
	g.postFor(tx, source, ref, to, platforms.Outgoing{Text: text})
}

// postFor queues a letter whose loss is reported to a source.
func (g *Gateway) postFor(tx *store.Tx, source, ref string, to platforms.Chat, out platforms.Outgoing) {
	letter := queue.Letter{Chat: to, Outgoing: out, Tag: queue.Tag{Kind: taskLetter, Subject: source + "/" + ref}}
	if queue.Backlog(tx, to) < maxTaskBacklog {
		g.outbox.Post(tx, letter)
	} else {
		g.outbox.Refuse(tx, letter, fmt.Errorf("%d messages already wait for that chat; send to it less often", maxTaskBacklog))
	}
}

func (q taskQueue) Alert(tx *store.Tx, text string) { q.g.tellOwners(tx, q.g.Redact(text)) }

func (q taskQueue) Role(chat platforms.Chat, user platforms.User) (authz.Role, error) {
	d, err := q.g.decide(chat, user)
	return d.Role, err
}

func (q taskQueue) Locate(target string) (chats []platforms.Chat, err error) {
	name, address, _ := strings.Cut(strings.TrimSpace(target), ":")
	if name = strings.ToLower(name); name != "all" || address != "" {
		chat, err := q.g.locate(name, address)
		if err != nil {
			return nil, err
		}
		return []platforms.Chat{chat}, nil
	}
	for _, name := range slices.Sorted(maps.Keys(q.g.links)) {
		chat, err := q.g.locate(name, "")
		if err == nil {
			chats = append(chats, chat)
		} else if !errors.Is(err, errNoHome) {
			return nil, err
		}
	}
	if len(chats) == 0 {
		return nil, errors.New("no platform has a home: send /sethome in a chat, or name one as PLATFORM:ID")
	}
	return chats, nil
}
