package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hermesgw/hermes/platforms"
)

// An update holds the few fields of the API's Update that we read.
type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
	Press   *struct {
		ID      string  `json:"id"`
		From    user    `json:"from"`
		Message message `json:"message"`
		Data    string  `json:"data"`
	} `json:"callback_query"`

	malformed bool
}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
	Username  string `json:"username"`
}

type message struct {
	ID   int64 `json:"message_id"`
	Date int64 `json:"date"`
	From user  `json:"from"`
	Chat struct {
		ID   int64  `json:"id"`
		Type string `json:"type"`
	} `json:"chat"`
	Thread  int64  `json:"message_thread_id"`
	InTopic bool   `json:"is_topic_message"`
	Text    string `json:"text"`
	Caption string `json:"caption"`

	Entities        []entity  `json:"entities"`
	CaptionEntities []entity  `json:"caption_entities"`
	ReplyTo         *original `json:"reply_to_message"`
	ExternalReply   present   `json:"external_reply"` // to a message in another chat or topic
	Quote           struct {
		Text string `json:"text"`
	} `json:"quote"`

	Audio     *file  `json:"audio"`
	Document  *file  `json:"document"`
	Photo     []file `json:"photo"` // one for each size
	Video     *file  `json:"video"`
	VideoNote *file  `json:"video_note"`
	Voice     *file  `json:"voice"`

	SenderChat    present `json:"sender_chat"` // From is then a stand-in, shared by many people
	ForwardOrigin present `json:"forward_origin"`
	ForwardDate   present `json:"forward_date"` // from older servers
	ViaBot        present `json:"via_bot"`

	Animation   present `json:"animation"`
	Checklist   present `json:"checklist"`
	Contact     present `json:"contact"`
	Dice        present `json:"dice"`
	Game        present `json:"game"`
	LivePhoto   present `json:"live_photo"`
	Location    present `json:"location"`
	PaidMedia   present `json:"paid_media"`
	Poll        present `json:"poll"`
	RichMessage present `json:"rich_message"`
	Sticker     present `json:"sticker"`
	Story       present `json:"story"`
}

// An original is a message that another replies to.
type original struct {
	ID           int64   `json:"message_id"`
	From         user    `json:"from"`
	Text         string  `json:"text"`
	Caption      string  `json:"caption"`
	TopicCreated present `json:"forum_topic_created"`
}

// present records that a field was there, whatever it held.
type present bool

func (p *present) UnmarshalJSON(value []byte) error {
	*p = string(value) != "null"
	return nil
}

// decodeUpdate relies on encoding/json to fill the other fields when one has the wrong type.
func decodeUpdate(raw json.RawMessage) update {
	var u update
	err := json.Unmarshal(raw, &u)
	u.malformed = err != nil || u.ID <= 0 || (u.Message != nil && u.Message.Chat.ID == 0)
	return u
}

// message is what the gateway should hear of u, if anything.
func (u update) message(botID string) (platforms.Message, bool) {
	if p := u.Press; p != nil {
		m, ok := p.Message.envelope(p.From)
		m.Key = fmt.Sprintf("%s:%d:press:%s", botID, u.ID, p.ID)
		m.Press = &platforms.Press{ID: p.ID, Data: p.Data}
		return m, ok && !u.malformed && p.ID != ""
	}
	in := u.Message
	if in == nil || bool(in.SenderChat) || in.From.is(botID) {
		return platforms.Message{}, false
	}
	m, ok := in.envelope(in.From)
	// An update's id alone comes round again, with another bot or after an idle week.
	m.Key = fmt.Sprintf("%s:%d:%d:%d:%d", botID, u.ID, in.Chat.ID, in.ID, in.Date)
	m.ID = strconv.FormatInt(in.ID, 10)
	if u.malformed {
		m.Unreadable = "message"
		return m, ok
	}
	m.Text = cmp.Or(in.Text, in.Caption)
	m.Forwarded = bool(in.ForwardOrigin || in.ForwardDate || in.ViaBot)
	if m.Attachments = in.attachments(); m.Attachments == nil {
		m.Unreadable = in.unreadable()
	}
	m.Quoted = in.Quote.Text
	if to := in.ReplyTo; to != nil && !in.repliesToTopic() {
		m.RepliesTo, m.Quoted = strconv.FormatInt(to.ID, 10), cmp.Or(m.Quoted, to.Text, to.Caption, platforms.NoText)
		m.Addressed = to.From.is(botID)
	} else if in.ExternalReply {
		m.Quoted = cmp.Or(m.Quoted, platforms.NoText)
	}
	return m, ok && (m.Text != "" || m.Unreadable != "" || m.Attachments != nil) // the rest are service messages
}

// repliesToTopic is true of a message in a topic that replies to nobody: Telegram then
// gives the topic's first message, which the bot may have made.
func (m *message) repliesToTopic() bool {
	return bool(m.ReplyTo.TopicCreated) || (m.InTopic && m.ReplyTo.ID == m.Thread)
}

func (u user) is(id string) bool { return strconv.FormatInt(u.ID, 10) == id }

// envelope fills in who, where and when. It is false unless a person or a bot acted in a chat.
func (m *message) envelope(from user) (platforms.Message, bool) {
	chat := platforms.Chat{Platform: name, ID: strconv.FormatInt(m.Chat.ID, 10), Group: m.Chat.Type != "private"}
	if m.InTopic && m.Thread != 0 {
		chat.Thread = strconv.FormatInt(m.Thread, 10)
	}
	return platforms.Message{
		Chat: chat,
		From: platforms.User{
			ID:   strconv.FormatInt(from.ID, 10),
			Name: cmp.Or(strings.TrimSpace(from.FirstName+" "+from.LastName), from.Username),
			Bot:  from.IsBot,
		},
		Position: position(m.ID, m.Date),
	}, from.ID > 0 && m.Chat.ID != 0 && m.Chat.Type != "channel"
}

// position leaves out a date that is unset, or too far off to be stored.
func position(id, date int64) platforms.Position {
	p := platforms.Position{Seq: id}
	if date > 0 && date < 1<<37 {
		p.Time = time.Unix(date, 0).UTC()
	}
	return p
}

// unreadable names what m holds that is neither text nor an attachment.
func (m *message) unreadable() string {
	for _, kind := range [...]struct {
		present present
		name    string
	}{
		{m.Animation, "animation"},
		{m.Checklist, "checklist"},
		{m.Contact, "contact"},
		{m.Dice, "dice roll"},
		{m.Game, "game"},
		{m.Location, "location"},
		{m.LivePhoto, "live photo"},
		{m.Poll, "poll"},
		{m.RichMessage && m.Text == "", "rich message"},
		{m.Sticker, "sticker"},
		{m.Story, "story"},
		{m.PaidMedia || m.Caption != "", "attachment"},
	} {
		if kind.present {
			return kind.name
		}
	}
	return ""
}
