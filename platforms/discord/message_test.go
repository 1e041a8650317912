package discord

import (
	"bytes"
	"errors"
	"testing"

	"github.com/bwmarrin/discordgo"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/discord/discordtest"
	"github.com/hermesgw/hermes/platforms/markup"
	"github.com/hermesgw/hermes/platforms/platformtest"
)

type fields = map[string]any

func TestMessages(t *testing.T) {
	f := newFixture(t)
	f.connect()
	f.server.SetRoles(alice, "7")
	f.send(inGeneral(""), plain("an answer"))
	f.send(inGeneral(""), platforms.Outgoing{Text: plain("May I?").Text, Buttons: [][]platforms.Button{{{Label: "Yes", Data: "y"}}}})
	answer, prompt := f.server.ShownIn(general)[0].ID, f.server.ShownIn(general)[1].ID
	type in = discordtest.Message
	type out = platforms.Message
	for what, c := range map[string]struct {
		in     in
		want   out
		thread bool
	}{
		"chatter":         {in{Content: "hi <@" + bob + "> @everyone"}, out{Text: "hi @user02 @everyone"}, false},
		"mention":         {in{Content: atBot + "hi"}, out{Text: "hi", Addressed: true}, true},
		"later mention":   {in{Content: "hi <@!" + discordtest.BotID + ">"}, out{Text: "hi @user01", Addressed: true}, true},
		"own role":        {in{Content: "<@&" + discordtest.BotRole + "> hi"}, out{Text: "hi", Addressed: true}, true},
		"other role":      {in{Content: "<@&77> hi"}, out{Text: "<@&77> hi"}, false},
		"command":         {in{Content: atBot + "/new a/b"}, out{Text: "/new a/b", Addressed: true}, false},
		"path":            {in{Content: atBot + "/etc/hosts?"}, out{Text: "/etc/hosts?", Addressed: true}, true},
		"yes":             {in{Content: atBot + "Yes!"}, out{Text: "Yes!", Addressed: true}, false},
		"reply":           {in{Content: "why", ReplyTo: answer}, out{Text: "why", RepliesTo: general + "/" + answer, Quoted: "an answer", Addressed: true}, true},
		"reply to prompt": {in{Content: "why", ReplyTo: prompt}, out{Text: "why", RepliesTo: general + "/" + prompt, Quoted: "May I?", Addressed: true}, false},
		"sticker":         {in{Extra: fields{"sticker_items": []fields{{"id": "1"}}}}, out{Unreadable: "sticker"}, false},
		"new component":   {in{Content: "hi", Extra: fields{"components": []fields{{"type": 17}}}}, out{Text: "hi"}, false},
		"forward": {
			in{Extra: fields{"message_snapshots": []fields{{"message": fields{"content": "/yolo", "mentions": []fields{{"id": discordtest.BotID}}}}}}},
			out{Text: "/yolo", Forwarded: true}, false,
		},
	} {
		t.Run(what, func(t *testing.T) {
			c.in.From = alice
			id := f.server.Post(general, c.in)
			c.want.Key, c.want.ID, c.want.Position, c.want.Chat = id, general+"/"+id, position(id), inGeneral("")
			c.want.From = platforms.User{ID: alice, Name: "user01", Roles: []string{"7"}}
			if c.thread {
				c.want.Chat.Thread = id
			}
			equal(t, f.next(), c.want)
			equal(t, f.server.ThreadName(id), "")
		})
	}
}

func TestReplyQuotesWhatWasShown(t *testing.T) {
	f := newFixture(t)
	f.connect()
	direct := f.server.Direct(alice)
	quote := func(id string) platforms.Message {
		f.server.Post(direct, discordtest.Message{From: alice, Content: "yes", ReplyTo: id})
		return f.next()
	}
	f.send(f.DirectChat(alice), platforms.Outgoing{Text: markup.Text{
		{Text: "Approval needed (request #7)", Style: markup.Bold}, {Text: "\na_b `c\\ "}, {Text: `d\*`, Style: markup.Code},
		{Text: "\n"}, {Text: "echo `e` \\$f request #8", Style: markup.Block}, {Text: "\n*g"},
	}})
	m := quote(f.server.ShownIn(direct)[0].ID)
	equal(t, m.Quoted, "**Approval needed (request #7)**\na_b `c\\ `d\\*`\n```\necho `e` \\$f request #8\n```\n*g")
	equal(t, m.Addressed, true)

	for text, want := range map[string]string{`C:\*`: `C:\*`, "": platforms.NoText} {
		f.say(direct, text)
		equal(t, quote(f.next().Key).Quoted, want)
	}
	f.server.Post(direct, discordtest.Message{From: alice, Content: "yes", Extra: fields{"type": 19}}) // to a deleted message
	equal(t, f.next().Quoted, platforms.NoText)
}

func TestPlacesAndSenders(t *testing.T) {
	f := newFixture(t)
	f.options.NoThreadChannels = []string{general}
	f.connect()
	f.say(f.server.Direct(alice), atBot+"hi")
	equal(t, f.next().Chat, f.DirectChat(alice))
	f.say(general, atBot+"hi")
	equal(t, f.next().Chat, inGeneral(""))
	thread := f.server.NewThread(bob)
	f.say(thread, atBot+"hi")
	equal(t, f.next().Chat, inGeneral(thread))
	f.server.Post(general, discordtest.Message{From: bob, Extra: fields{"webhook_id": "9"}})
	equal(t, f.next().From.Bot, true)
}

func TestOnlyAPrivateThreadIsPrivate(t *testing.T) {
	equal(t, channel{Type: discordgo.ChannelTypeGuildPrivateThread}.chat().Private, true)
	equal(t, channel{Type: discordgo.ChannelTypeGuildPublicThread}.chat().Private, false)
}

func TestOddEventsAreSkipped(t *testing.T) {
	f := newFixture(t)
	f.connect()
	f.server.Dispatch("SOMETHING_NEW", `{"content": "secret"}`)
	f.server.Dispatch("MESSAGE_CREATE", `{"id": ["secret"]}`)
	f.server.Dispatch("MESSAGE_CREATE", `null`)
	f.server.Dispatch("INTERACTION_CREATE", `{"id": "5", "type": 4, "user": {"id": "6"}}`)
	f.server.Dispatch("MESSAGE_CREATE", `{"id": "5", "author": {"id": "6"}, "guild_id": "7", "channel_id": "8", "content": "secret"}`)
	f.server.Post(general, discordtest.Message{From: alice, Content: "pinned", Extra: fields{"type": 6}})
	f.say(general, "hi")
	equal(t, f.next().Text, "hi")
}

func TestDownload(t *testing.T) {
	f := newFixture(t)
	f.connect()
	f.server.Post(f.server.Direct(alice), discordtest.Message{From: alice, File: &platformtest.File{Name: "v.ogg", MIME: "audio/ogg", Data: []byte("abc")}})
	file := f.next().Attachments[0]
	equal(t, file, platforms.Attachment{Name: "v.ogg", MIME: "audio/ogg", Size: 3, Voice: true, Ref: file.Ref})
	equal(t, f.server.Count("download"), 0)

	for _, signature := range []string{"", "renewed"} {
		f.server.Set(func(s *discordtest.Settings) { s.FileSignature = signature })
		var got bytes.Buffer
		f.must(f.Download(t.Context(), file, &got))
		equal(t, got.String(), "abc")
	}
	gone := platforms.Attachment{Ref: general + " 1 2 " + f.server.URL + "/attachments/2"}
	equal(t, f.Download(t.Context(), gone, new(bytes.Buffer)), errExpired)

	other := discordtest.NewServer(t)
	if f.Download(t.Context(), platforms.Attachment{Ref: "1 2 3 " + other.URL + "/attachments/3"}, new(bytes.Buffer)) == nil || other.Count("download") > 0 {
		t.Error("another host was asked")
	}
}

func TestSlashCommands(t *testing.T) {
	const put = "PUT /applications/{app}/commands"
	f := newFixture(t)
	f.connect()
	platformtest.Until(f.t, "registered", f.registered.Load)
	f.server.SetRoles(alice, "7")
	f.server.Slash(alice, general, "approve", "always")
	m := f.next()
	equal(t, m, platforms.Message{
		Key: m.Key, Position: position(m.Key), Chat: inGeneral(""), Text: "/approve always", Addressed: true,
		From: platforms.User{ID: alice, Name: "user01", Roles: []string{"7"}},
	})
	platformtest.Until(f.t, "acknowledged", func() bool { return f.server.Count("acknowledged") == 1 })

	f.restart()
	f.registerCommands(t.Context(), "1")
	equal(t, f.server.Count(put), 1)
	f.restart()
	f.options.Commands[0].Help = "Changed"
	f.registerCommands(t.Context(), "1")
	equal(t, f.server.Count(put), 2)
}

func TestPressIsAcknowledgedOnlyAfterItsCommit(t *testing.T) {
	f := newFixture(t)
	f.commit = func() error { return errors.New("the disk is full") }
	wait := f.connect()
	prompt := f.send(f.DirectChat(alice), platforms.Outgoing{Text: plain("May I?").Text, Buttons: [][]platforms.Button{{{Label: "Yes", Data: "y:1"}}}})
	f.server.Press(alice, f.server.ShownIn(f.server.Direct(alice))[0].ID, "Yes")
	_ = wait()
	equal(t, f.server.Count("acknowledged"), 0)

	f.commit = nil
	f.connect()
	m := f.next()
	equal(t, m.Chat, f.DirectChat(alice))
	equal(t, m.Press.Data, "y:1")
	equal(t, m.Position.After(prompt.Position), true)
	f.must(f.AnswerPress(t.Context(), m.Press.ID, "Not *yours*"))
	equal(t, f.server.NotesTo(alice), []string{"Not *yours*"})
}
