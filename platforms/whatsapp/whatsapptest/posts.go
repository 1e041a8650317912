package whatsapptest

import (
	"errors"
	"slices"
	"time"
	"unicode/utf16"

	"go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"

	"github.com/hermesgw/hermes/platforms/platformtest"
)

const maxText = 65536

// A Post is one of the gateway's messages, as a phone decrypted it.
type Post struct {
	platformtest.Shown
	Content *waE2E.Message
}

// A fault is what befalls one of the gateway's messages.
type fault struct {
	code   int
	cut    bool
	before *Letter
}

// RefuseNextSend answers the gateway's next message with an error, such as 429.
func (s *Server) RefuseNextSend(code int) { s.plan(fault{code: code}) }

// CutNextSend accepts the gateway's next message, and cuts the connection before confirming it.
func (s *Server) CutNextSend() { s.plan(fault{cut: true}) }

// OvertakeNextSend sends a letter just before it accepts the gateway's next message.
func (s *Server) OvertakeNextSend(l Letter) { s.plan(fault{before: &l}) }

func (s *Server) plan(f fault) { s.locked(func() { s.faults = append(s.faults, f) }) }

// Posts lists the gateway's messages to a person, to Self or to platformtest.Group, oldest first.
func (s *Server) Posts(chat int) (posts []Post) {
	s.locked(func() { posts = slices.Clone(s.posts[chat]) })
	return posts
}

func (s *Server) post(c *client, node *binary.Node) {
	attrs := node.AttrGetter()
	id, to := attrs.String("id"), attrs.JID("to")
	confirm := func(code int) {
		ack := binary.Attrs{"class": "message", "id": id, "from": to, "t": s.now()}
		if code != 0 {
			ack["error"] = code
		}
		c.send(element("ack", ack))
	}
	if attrs.OptionalString("category") == "peer" { // a request to the account's phone, which ignores it
		confirm(0)
		return
	}
	var f fault
	if len(s.faults) > 0 {
		f, s.faults = s.faults[0], s.faults[1:]
	}
	if f.before != nil {
		s.send(*f.before)
	}
	if f.code == 0 {
		f.code = s.show(id, to, node)
	}
	if f.cut {
		s.leave(c)
		return
	}
	confirm(f.code)
}

// show puts a message in its chat, unless its id is there already. It gives an error code, or 0.
func (s *Server) show(id string, to types.JID, node *binary.Node) int {
	chat, known := personAt(to)
	if to == Group {
		chat, known = platformtest.Group, true
	}
	if !known {
		return 404
	}
	if token := s.tokens[chat]; token != nil && !slices.Equal(token, bytesOf(node, "tctoken")) {
		return 463
	}
	content, err := s.decrypt(chat, node)
	if err != nil {
		s.t.Errorf("whatsapptest: message %s cannot be read: %v", id, err)
		return 479
	}
	if _, repeat := s.posted[id]; repeat {
		return 0
	}
	text := content.GetConversation() + content.GetExtendedTextMessage().GetText()
	post := Post{platformtest.Shown{ID: id, Time: time.Now(), Text: Read(text)}, content}
	if document := content.GetDocumentMessage(); document != nil {
		if post.File, err = s.fetch(document); err != nil {
			s.t.Errorf("whatsapptest: the file of message %s cannot be read: %v", id, err)
		}
	} else if text == "" || len(utf16.Encode([]rune(text))) > maxText {
		return 400
	}
	s.counters.Pings += len(content.GetExtendedTextMessage().GetContextInfo().GetMentionedJID())
	s.posts[chat], s.posted[id] = append(s.posts[chat], post), chat
	return 0
}

// decrypt reads a message on the phone of the person it is for. For the group, that is person 0.
func (s *Server) decrypt(chat int, node *binary.Node) (*waE2E.Message, error) {
	reader := max(chat, 0)
	for _, part := range childrenOf(node, "participants") {
		if person, _ := personAt(part.AttrGetter().JID("jid")); person != reader {
			continue
		}
		p := s.phone(reader, 0)
		content, err := p.open(part.GetChildByTag("enc"))
		switch {
		case err == nil && chat == platformtest.Group:
			return p.openInGroup(content, node.GetChildByTag("enc"))
		case err == nil && chat == Self:
			return content.GetDeviceSentMessage().GetMessage(), nil
		}
		return content, err
	}
	return nil, errors.New("it has no copy for the recipient's phone")
}
