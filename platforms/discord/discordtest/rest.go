package discordtest

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hermesgw/hermes/platforms/platformtest"
)

const suppressEmbeds, ephemeral = 1 << 2, 1 << 6

func (s *Server) routes() map[string]handler {
	return map[string]handler{
		"GET /gateway/bot":                                    s.gateway,
		"GET /oauth2/applications/@me":                        s.application,
		"POST /users/@me/channels":                            s.openDirect,
		"GET /guilds/{guild}/members/{user}":                  s.getMember,
		"GET /channels/{channel}":                             s.inChannel(func(_ *http.Request, _ upload, c *channel) answer { return ok(c) }),
		"POST /channels/{channel}/typing":                     s.inChannel(func(*http.Request, upload, *channel) answer { return answer{status: http.StatusNoContent} }),
		"GET /channels/{channel}/messages":                    s.inChannel(s.history),
		"POST /channels/{channel}/messages":                   s.inChannel(s.create),
		"GET /channels/{channel}/messages/{message}":          s.onMessage(func(_ upload, _ *channel, m *Message) answer { return ok(s.messageObject(m)) }),
		"PATCH /channels/{channel}/messages/{message}":        s.onMessage(s.edit),
		"POST /channels/{channel}/messages/{message}/threads": s.onMessage(s.startThread),
		"GET /applications/{app}/commands":                    func(*http.Request, upload) answer { return answer{http.StatusOK, s.commands} },
		"PUT /applications/{app}/commands":                    s.putCommands,
		"POST /interactions/{id}/{token}/callback":            s.callback,
		"POST /webhooks/{app}/{token}":                        s.followUp,

		"PUT /channels/{channel}/messages/{message}/reactions/{emoji}/@me":    s.react,
		"DELETE /channels/{channel}/messages/{message}/reactions/{emoji}/@me": s.react,
	}
}

// An upload is a request's JSON, and its file if it has one.
type upload struct {
	json []byte
	file *platformtest.File
}

func readUpload(r *http.Request) (u upload, err error) {
	parts, err := r.MultipartReader()
	if err != nil {
		u.json, err = io.ReadAll(r.Body)
		return u, err
	}
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return u, nil
		} else if err != nil {
			return u, err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return u, err
		}
		if part.FormName() == "payload_json" {
			u.json = data
		} else {
			u.file = &platformtest.File{Name: part.FileName(), MIME: part.Header.Get("Content-Type"), Data: data}
		}
	}
}

func invalid() answer { return refuse(http.StatusBadRequest, 50035) }

func (s *Server) inChannel(handle func(*http.Request, upload, *channel) answer) handler {
	return func(r *http.Request, u upload) answer {
		c := s.channels[r.PathValue("channel")]
		if c == nil {
			return refuse(http.StatusNotFound, 10003)
		}
		return handle(r, u, c)
	}
}

func (s *Server) onMessage(handle func(upload, *channel, *Message) answer) handler {
	return s.inChannel(func(r *http.Request, u upload, c *channel) answer {
		m := c.find(r.PathValue("message"))
		if m == nil {
			return refuse(http.StatusNotFound, 10008)
		}
		return handle(u, c, m)
	})
}

func (s *Server) gateway(*http.Request, upload) answer {
	return ok(object{
		"url": "ws" + strings.TrimPrefix(s.URL, "http") + "/socket/",
		"session_start_limit": object{
			"total": 1000, "remaining": 1000 - s.settings.StartsUsed - s.counts["identify"], "reset_after": time.Hour.Milliseconds(),
		},
	})
}

func (s *Server) application(*http.Request, upload) answer {
	flags := 1 << 19              // Message Content Intent
	if s.settings.Close == 4014 { // which IDENTIFY gets without it
		flags = 0
	}
	return ok(object{"id": appID, "name": "Hermes", "flags": flags})
}

func (s *Server) openDirect(_ *http.Request, u upload) answer {
	var body struct {
		Recipient string `json:"recipient_id"`
	}
	if json.Unmarshal(u.json, &body) != nil || !strings.HasPrefix(body.Recipient, "8000") {
		return refuse(http.StatusBadRequest, 50033)
	}
	return ok(s.direct(body.Recipient))
}

func (s *Server) getMember(r *http.Request, _ upload) answer {
	return ok(s.memberObject(r.PathValue("user")))
}

// history gives the oldest messages after an id, newest first.
func (s *Server) history(r *http.Request, _ upload, c *channel) answer {
	after, _ := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	if limit < 1 || limit > 100 {
		return invalid()
	}
	page := []object{}
	for _, m := range c.messages {
		if id, _ := strconv.ParseInt(m.ID, 10, 64); id > after && len(page) < limit {
			page = append(page, s.messageObject(m))
		}
	}
	slices.Reverse(page)
	return ok(page)
}

// A draft is a message as the bot posts it.
type draft struct {
	Content         string
	Flags           int
	Nonce           string
	EnforceNonce    bool `json:"enforce_nonce"`
	Components      *[]row
	AllowedMentions struct {
		Parse       *[]string
		RepliedUser bool `json:"replied_user"`
	} `json:"allowed_mentions"`
	Reference struct {
		ID       string `json:"message_id"`
		Required *bool  `json:"fail_if_not_exists"` // true if absent
	} `json:"message_reference"`
}

type row struct {
	Type       int      `json:"type"`
	Components []button `json:"components"`
}

type button struct {
	Type  int    `json:"type"`
	Style int    `json:"style"`
	Label string `json:"label"`
	Data  string `json:"custom_id"`
}

func within(s string, limit int) bool { return s != "" && utf8.RuneCountInString(s) <= limit }

func (d draft) valid(hasFile bool) bool {
	if len(d.Nonce) > 25 || !within(d.Content, 2000) && (d.Content != "" || !hasFile) {
		return false
	}
	if d.Components == nil {
		return true
	}
	seen := map[string]bool{}
	for _, r := range *d.Components {
		if r.Type != 1 || len(r.Components) < 1 || len(r.Components) > 5 {
			return false
		}
		for _, b := range r.Components {
			if b.Type != 2 || b.Style == 0 || !within(b.Label, 80) || !within(b.Data, 100) || seen[b.Data] {
				return false
			}
			seen[b.Data] = true
		}
	}
	return len(*d.Components) <= 5
}

func readDraft(u upload) (d draft, valid bool) {
	err := json.Unmarshal(u.json, &d)
	d.Content = strings.TrimSpace(d.Content)
	return d, err == nil && d.valid(u.file != nil)
}

// apply makes d the message's content, and counts whom and what that sets off.
func (s *Server) apply(d draft, m *Message) {
	m.Content = d.Content
	if d.Components != nil {
		m.rows = *d.Components
	}
	for _, r := range m.rows {
		for _, b := range r.Components {
			m.buttons[b.Label] = b.Data
		}
	}
	if parse := d.AllowedMentions.Parse; parse == nil || len(*parse) > 0 {
		s.pings += strings.Count(d.Content, "<@") + strings.Count(d.Content, "@everyone") + strings.Count(d.Content, "@here")
	}
	if m.ReplyTo != "" && (d.AllowedMentions.Parse == nil || d.AllowedMentions.RepliedUser) {
		s.pings++
	}
	if d.Flags&suppressEmbeds == 0 {
		s.counts["preview"] += strings.Count(d.Content, "://")
	}
}

func (s *Server) create(_ *http.Request, u upload, c *channel) answer {
	d, valid := readDraft(u)
	if !valid {
		return invalid()
	}
	if u.file != nil && len(u.file.Data) > 10<<20 {
		return refuse(http.StatusRequestEntityTooLarge, 40005)
	}
	if m := s.nonces[d.Nonce]; m != nil && d.Nonce != "" && d.EnforceNonce && !s.settings.ForgetNonces {
		return ok(s.messageObject(m))
	}
	m := &Message{From: BotID, File: u.file, buttons: map[string]string{}}
	if to := d.Reference; c.find(to.ID) != nil {
		m.ReplyTo = to.ID
	} else if to.ID != "" && (to.Required == nil || *to.Required) {
		return invalid()
	}
	s.apply(d, m)
	s.nonces[d.Nonce] = m
	return answer{http.StatusOK, s.add(c, m).data}
}

func (s *Server) edit(u upload, _ *channel, m *Message) answer {
	d, valid := readDraft(u)
	switch {
	case m.From != BotID:
		return refuse(http.StatusForbidden, 50005)
	case !valid:
		return invalid()
	}
	s.apply(d, m)
	m.edits++
	return ok(s.messageObject(m))
}

func (s *Server) react(r *http.Request, u upload) answer {
	return s.onMessage(func(_ upload, _ *channel, m *Message) answer {
		if m.reactions = strings.ReplaceAll(m.reactions, r.PathValue("emoji"), ""); r.Method == http.MethodPut {
			m.reactions += r.PathValue("emoji")
		}
		return answer{status: http.StatusNoContent}
	})(r, u)
}

func (s *Server) startThread(u upload, c *channel, m *Message) answer {
	var body struct{ Name string }
	switch {
	case json.Unmarshal(u.json, &body) != nil || !within(body.Name, 100):
		return invalid()
	case c.Type != textType:
		return refuse(http.StatusBadRequest, 50024)
	case s.channels[m.ID] != nil:
		return refuse(http.StatusBadRequest, 160004)
	}
	return answer{http.StatusCreated, encode(s.addThread(m.ID, body.Name, BotID))}
}
