package discordtest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hermesgw/hermes/platforms/platformtest"
)

const textType, directType, threadType = 0, 1, 11

type channel struct {
	ID       string `json:"id"`
	Type     int    `json:"type"`
	Name     string `json:"name,omitempty"`
	GuildID  string `json:"guild_id,omitempty"`
	ParentID string `json:"parent_id,omitempty"`
	OwnerID  string `json:"owner_id,omitempty"`
	Last     string `json:"last_message_id,omitempty"`

	archived bool
	messages []*Message
}

func (c *channel) find(id string) *Message {
	for _, m := range slices.Backward(c.messages) {
		if m.ID == id {
			return m
		}
	}
	return nil
}

// A Message is one that a person posts.
type Message struct {
	ID      string // set by the fake
	From    string
	Content string
	ReplyTo string // a message's id
	File    *platformtest.File
	// Extra replaces fields of the message's JSON.
	Extra map[string]any

	channel *channel
	time    time.Time
	rows    []row
	buttons map[string]string // the data of all that it has had, by label
	edits   int

	reactions string // the bot's
}

func (s *Server) find(messageID string) *Message {
	for _, c := range s.channels {
		if m := c.find(messageID); m != nil {
			return m
		}
	}
	return nil
}

func userObject(id string) object {
	return object{"id": id, "username": "user" + id[len(id)-2:], "bot": id == BotID}
}

func (s *Server) memberObject(id string) object {
	return object{"user": userObject(id), "roles": append([]string{}, s.roles[id]...)}
}

var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<@([!&]?)(\d\d+)>`) })

// messageObject is a message as REST gives it.
func (s *Server) messageObject(m *Message) object {
	o := object{"id": m.ID, "channel_id": m.channel.ID, "type": 0, "author": userObject(m.From), "content": m.Content, "components": m.rows}
	users, roles := []object{}, []string{}
	for _, match := range mention().FindAllStringSubmatch(m.Content, -1) {
		if match[1] == "&" {
			roles = append(roles, match[2])
		} else {
			users = append(users, userObject(match[2]))
		}
	}
	o["mentions"], o["mention_roles"] = users, roles
	if m.ReplyTo != "" {
		o["type"], o["referenced_message"] = 19, s.messageObject(m.channel.find(m.ReplyTo))
	}
	if f := m.File; f != nil {
		address := s.URL + "/attachments/" + m.ID + "?hm=" + s.settings.FileSignature
		o["attachments"] = []object{{"id": m.ID, "filename": f.Name, "content_type": f.MIME, "size": len(f.Data), "url": address}}
		if f.MIME == "audio/ogg" {
			o["flags"] = 1 << 13
		}
	}
	maps.Copy(o, m.Extra)
	return o
}

// add posts a message. The bot hears of its own too.
func (s *Server) add(c *channel, m *Message) dispatch {
	m.ID, m.channel, m.time = s.newID(), c, time.Now()
	c.messages, c.Last, c.archived = append(c.messages, m), m.ID, false
	if m.File != nil {
		s.files[m.ID] = m.File.Data
	}
	o := s.messageObject(m)
	if c.GuildID != "" {
		o["guild_id"], o["member"] = c.GuildID, object{"roles": s.roles[m.From]}
	}
	d := dispatch{"MESSAGE_CREATE", encode(o)}
	s.broadcast(d)
	return d
}

// Post is a person's message. It gives the message's id.
func (s *Server) Post(channelID string, m Message) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = s.add(s.channels[channelID], &m)
	return m.ID
}

func (s *Server) direct(user string) *channel {
	if s.directs[user] == nil {
		c := &channel{ID: s.newID(), Type: directType}
		s.directs[user], s.channels[c.ID] = c, c
	}
	return s.directs[user]
}

// Direct is the channel that a person shares with the bot.
func (s *Server) Direct(user string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.direct(user).ID
}

func (s *Server) addThread(id, name, owner string) *channel {
	c := &channel{ID: id, Type: threadType, Name: name, GuildID: GuildID, ParentID: General, OwnerID: owner}
	s.channels[id] = c
	s.broadcast(dispatch{"THREAD_CREATE", encode(c)})
	return c
}

// NewThread is a person's thread in General, made from no message. It gives the thread's id.
func (s *Server) NewThread(owner string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addThread(s.newID(), "a thread", owner).ID
}

// Archive leaves a thread out of the server's description until its next message.
func (s *Server) Archive(threadID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.channels[threadID].archived = true
}

// ThreadName is "" if there is no such thread.
func (s *Server) ThreadName(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.channels[id], &channel{}).Name
}

// SetRoles gives a person roles on the server.
func (s *Server) SetRoles(user string, roles ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roles[user] = roles
}

// ShownIn lists the bot's messages in a channel, or on the whole server if given GuildID.
func (s *Server) ShownIn(id string) (shown []platformtest.Shown) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.channels {
		if c.ID != id && c.GuildID != id {
			continue
		}
		for _, m := range c.messages {
			if m.From == BotID {
				shown = append(shown, m.shown())
			}
		}
	}
	slices.SortFunc(shown, func(a, b platformtest.Shown) int { return strings.Compare(a.ID, b.ID) })
	return shown
}

func (m *Message) shown() platformtest.Shown {
	shown := platformtest.Shown{ID: m.ID, Time: m.time, Text: Read(m.Content), File: m.File, Edits: m.edits}
	for _, r := range m.rows {
		for _, b := range r.Components {
			shown.Buttons = append(shown.Buttons, b.Label)
		}
	}
	return shown
}

// Look gives the id of the message that a message replies to, and the bot's reactions to it.
func (s *Server) Look(messageID string) (repliesTo, reactions string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.find(messageID)
	return m.ReplyTo, m.reactions
}

// Pings counts the mentions in the bot's messages that notified someone.
func (s *Server) Pings() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pings
}
