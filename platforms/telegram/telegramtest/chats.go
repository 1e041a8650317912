package telegramtest

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// A Message is one of the bot's, as its chat shows it now.
type Message struct {
	ID      int64
	Chat    int64
	Topic   int64
	ReplyTo int64 // a message's id
	Time    time.Time
	Text    string   // without formats
	HTML    string   // as it was sent; empty if it was sent plain
	Buttons []Button // row after row
	Edits   int
	File    *File // sent in place of Text

	removed    []Button // by edits
	connection int
}

// A Button is one key of an inline keyboard.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

// Messages are the bot's messages in a chat, oldest first.
func (s *Server) Messages(chat int64) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	var messages []Message
	for _, m := range s.messages {
		if m.Chat == chat {
			messages = append(messages, m)
		}
	}
	return messages
}

// Answer is the note with which the bot answered a press, if it has.
func (s *Server) Answer(press string) (note string, answered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	note, answered = s.answers[press]
	return note, answered
}

func (m Message) object() object {
	chat := object{"id": m.Chat, "type": "private"}
	if m.Chat < 0 {
		chat["type"] = "supergroup"
	}
	o := object{"message_id": m.ID, "date": m.Time.Unix(), "chat": chat}
	if m.Text != "" {
		o["text"] = m.Text
	}
	if m.Topic != 0 {
		o["message_thread_id"], o["is_topic_message"] = m.Topic, true
	}
	return o
}

func (s *Server) send(r Request) object {
	m := Message{Chat: r.Chat(), Topic: r.number("message_thread_id"), Time: time.Now(), connection: r.connection}
	if m.Chat == 0 {
		return badRequest("chat not found")
	}
	var reply struct {
		ID       int64 `json:"message_id"`
		Optional bool  `json:"allow_sending_without_reply"`
	}
	_ = json.Unmarshal([]byte(r.Params.Get("reply_parameters")), &reply) // most have none
	if !slices.Contains(s.deleted, reply.ID) {
		m.ReplyTo = reply.ID
	} else if !reply.Optional {
		return badRequest("message to be replied not found")
	}
	fill := m.fill
	if r.Method == "sendDocument" {
		fill = m.attach
	}
	if err := fill(r); err != nil {
		return badRequest(err.Error())
	}
	s.pings += m.pings(r)
	s.messageID++
	m.ID = s.messageID
	s.messages = append(s.messages, m)
	return success(m.object())
}

func (s *Server) edit(r Request) object {
	chat, id := r.Chat(), r.number("message_id")
	i := slices.IndexFunc(s.messages, func(m Message) bool { return m.Chat == chat && m.ID == id })
	if i < 0 {
		return badRequest("message to edit not found")
	}
	old, m := s.messages[i], s.messages[i]
	if err := m.fill(r); err != nil {
		return badRequest(err.Error())
	}
	if m.Text == old.Text && m.HTML == old.HTML && slices.Equal(m.Buttons, old.Buttons) {
		return badRequest("message is not modified")
	}
	s.pings += m.pings(r)
	m.removed = slices.Concat(old.Buttons, old.removed)
	m.Edits++
	s.messages[i] = m
	return success(m.object())
}

// Delete removes a person's message.
func (s *Server) Delete(message int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deleted = append(s.deleted, message)
}

// Reactions lists those that the bot has set on a message, in order. "" is a removal.
func (s *Server) Reactions(message int64) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.reactions[message])
}

// react knows a few of the emoji that Telegram allows.
func (s *Server) react(r Request) object {
	set := []struct{ Type, Emoji string }{{Type: "emoji"}}
	_ = json.Unmarshal([]byte(r.Params.Get("reaction")), &set) // a removal has none
	if len(set) != 1 || set[0].Type != "emoji" || !strings.Contains("👍👎❤🔥👀", set[0].Emoji) {
		return badRequest("REACTION_INVALID")
	}
	id := r.number("message_id")
	s.reactions[id] = append(s.reactions[id], set[0].Emoji)
	return success(true)
}

func (s *Server) answerPress(r Request) object {
	press, note := r.Params.Get("callback_query_id"), r.Params.Get("text")
	if _, answered := s.answers[press]; answered {
		return badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	if units(note) > 200 {
		return badRequest("MESSAGE_TOO_LONG")
	}
	s.answers[press] = note
	if user := s.pressers[press]; note != "" {
		s.notes[user] = append(s.notes[user], note)
	}
	return success(true)
}

// fill sets the text and buttons of m from a request, if Telegram would accept them.
func (m *Message) fill(r Request) (err error) {
	m.Text, m.HTML, m.Buttons = r.Params.Get("text"), "", nil
	if r.Params.Get("parse_mode") == "HTML" {
		m.HTML = m.Text
		if m.Text, err = stripHTML(m.HTML); err != nil {
			return errors.New("can't parse entities: " + err.Error())
		}
	}
	if strings.TrimSpace(m.Text) == "" {
		return errors.New("message text is empty")
	}
	if units(m.Text) > 4096 {
		return errors.New("message is too long")
	}
	return m.setButtons(r)
}

func (m *Message) setButtons(r Request) error {
	var keyboard struct {
		Rows [][]Button `json:"inline_keyboard"`
	}
	if field := r.Params.Get("reply_markup"); field != "" && json.Unmarshal([]byte(field), &keyboard) != nil {
		return errors.New("can't parse reply keyboard markup JSON object")
	}
	m.Buttons = slices.Concat(keyboard.Rows...)
	if slices.ContainsFunc(m.Buttons, func(b Button) bool { return b.Data == "" || len(b.Data) > 64 }) {
		return errors.New("BUTTON_DATA_INVALID")
	}
	return nil
}

// setCommands checks a command menu.
func setCommands(r Request) object {
	var menu []struct{ Command, Description string }
	if json.Unmarshal([]byte(r.Params.Get("commands")), &menu) != nil || len(menu) > 100 {
		return badRequest("BOT_COMMANDS_TOO_MUCH")
	}
	for _, c := range menu {
		if c.Command == "" || len(c.Command) > 32 || strings.Trim(c.Command, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			return badRequest("BOT_COMMAND_INVALID")
		}
		if c.Description == "" || len([]rune(c.Description)) > 256 {
			return badRequest("BOT_COMMAND_DESCRIPTION_INVALID")
		}
	}
	return success(true)
}

func units(s string) int { return len(utf16.Encode([]rune(s))) }
