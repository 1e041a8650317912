package telegram

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

const fromAlice = `"message_id":5,"date":100,"from":{"id":7,"first_name":"Alice","last_name":"A"},"chat":{"id":7,"type":"private"}`

func TestMessagesAreTranslated(t *testing.T) {
	for fields, want := range map[string]platforms.Message{
		`"text":"hi","message_thread_id":3`:      {Text: "hi"},
		`"text":"yes","forward_origin":{}`:       {Text: "yes", Forwarded: true},
		`"text":"/new@other","via_bot":{"id":1}`: {Text: "/new@other", Forwarded: true},
		`"photo":[{"file_id":"a","width":9,"height":9},{"file_id":"b","width":1,"height":1}],"caption":"look"`: {
			Text: "look", Attachments: []platforms.Attachment{{Name: "photo.jpg", MIME: "image/jpeg", Ref: "a"}},
		},
		`"voice":{"file_id":"a","file_size":3}`: {
			Attachments: []platforms.Attachment{{Name: "voice.ogg", MIME: "audio/ogg", Size: 3, Voice: true, Ref: "a"}},
		},
		`"audio":{"file_id":"a","file_name":"x.mp3","mime_type":"audio/mpeg"}`: {
			Attachments: []platforms.Attachment{{Name: "x.mp3", MIME: "audio/mpeg", Ref: "a"}},
		},
		`"text":"a","reply_to_message":{"message_id":3,"from":{"id":4242},"text":"b c"}`:                   {Text: "a", RepliesTo: "3", Quoted: "b c", Addressed: true},
		`"text":"a","reply_to_message":{"message_id":3,"from":{"id":8},"text":"b c"},"quote":{"text":"c"}`: {Text: "a", RepliesTo: "3", Quoted: "c"},
		`"text":"ok","reply_to_message":{"message_id":3,"from":{"id":8},"sticker":{}}`:                     {Text: "ok", RepliesTo: "3", Quoted: platforms.NoText},
		`"text":"ok","external_reply":{}`:                                             {Text: "ok", Quoted: platforms.NoText},
		`"text":"a","reply_to_message":{"from":{"id":4242},"forum_topic_created":{}}`: {Text: "a"},
		`"text":"@hermes_test_bot /new","forward_origin":{}`:                          {Text: "@hermes_test_bot /new", Forwarded: true},
		`"text":"!ls a","entities":[{"type":"bold","offset":4,"length":1}]`: {
			Text: "!ls a", Unreadable: changedCommand, Advice: sendAsCode,
		},
		`"text":"!rsync —dry-run a b"`:            {Text: "!rsync —dry-run a b", Unreadable: changedCommand, Advice: sendAsCode},
		`"text":"/run echo a » b"`:                {Text: "/run echo a » b", Addressed: true, Unreadable: changedCommand, Advice: sendAsCode},
		`"animation":{},"document":{}`:            {Unreadable: "animation"},
		`"hologram":{},"caption":"yes"`:           {Text: "yes", Unreadable: "attachment"},
		`"text":["private"]`:                      {Unreadable: "message"},
		`"text":"private","is_topic_message":"x"`: {Unreadable: "message"},
	} {
		f := newFixture(t)
		f.server.Raw("message", "{"+fromAlice+","+fields+"}")
		want.Key, want.ID = "4242:1:7:5:100", "5"
		want.Chat = f.DirectChat("7")
		want.From = platforms.User{ID: "7", Name: "Alice A"}
		want.Position = platforms.Position{Seq: 5, Time: time.Unix(100, 0).UTC()}
		if got := f.drain(); len(got) != 1 || !reflect.DeepEqual(got[0], want) {
			t.Errorf("%s: %+v", fields, got)
		}
	}
}

func TestOtherUpdatesAreDroppedAndConfirmed(t *testing.T) {
	f := newFixture(t)
	for _, u := range [][2]string{
		{"edited_message", `{` + fromAlice + `,"text":"x"}`},
		{"channel_post", `{` + fromAlice + `,"text":"x"}`},
		{"message", `{` + fromAlice + `,"new_chat_members":[{"id":1}]}`},
		{"message", `{` + fromAlice + `,"text":"x","sender_chat":{"id":-1}}`},
		{"message", `{"from":{"id":4242,"is_bot":true},"chat":{"id":8},"text":"x"}`},
		{"message", `{"chat":{"id":8},"text":"x"}`},
		{"message", `{"from":{"id":"7"},"chat":{"id":7},"text":"private"}`},
		{"message", `"private"`},
		{"callback_query", `{"id":"1","from":{"id":7},"data":"x"}`},
		{"callback_query", `{"id":"1","from":{"id":7},"message":{` + fromAlice + `},"data":5}`},
	} {
		f.server.Raw(u[0], u[1])
	}
	if got := f.drain(); len(f.batches) != 0 || strings.Count(f.logged.String(), "malformed") != 3 {
		t.Errorf("delivered %+v and logged %s", got, &f.logged)
	}
}

func TestPressInATopic(t *testing.T) {
	f := newFixture(t)
	topic := platforms.Chat{Platform: "telegram", ID: "-100", Thread: "9", Group: true}
	out := say("Run it?")
	out.Buttons = [][]platforms.Button{{{Label: "Yes", Data: "y"}, {Label: "No", Data: "n"}}}
	receipt, err := f.Send(t.Context(), topic, out)
	if err != nil {
		t.Fatal(err)
	}
	f.server.SayIn(-100, 9, alice, "hm")
	press := f.server.Press(alice, f.server.WaitText(-100, "Run it?"), "No")
	got := f.drain()
	if len(got) != 2 || got[0].Chat != topic || !got[0].Position.After(receipt.Position) ||
		got[1].Chat != topic || got[1].From.ID != "7" || *got[1].Press != (platforms.Press{ID: press, Data: "n"}) {
		t.Fatalf("delivered %+v", got)
	}
	if err := f.AnswerPress(t.Context(), press, strings.Repeat("😀", 150)); err != nil {
		t.Fatal(err)
	}
	if note := f.server.WaitAnswer(press); note != strings.Repeat("😀", 99)+"…" {
		t.Errorf("the note is %q", note)
	}
}

func TestRedeliveryKeepsItsKey(t *testing.T) {
	f := newFixture(t)
	update := f.server.Say(alice, "hi")
	stop := f.start()
	f.server.WaitConfirmed()
	f.server.Redeliver(update)
	f.server.WaitFor("the second delivery", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return len(f.batches) == 2
	})
	stop()
	if !reflect.DeepEqual(f.batches[0], f.batches[1]) {
		t.Errorf("delivered %+v", f.batches)
	}
}

func TestAddressedCommands(t *testing.T) {
	f := newFixture(t)
	f.server.Say(alice, "/run echo a@b")
	if f.drain(); len(f.server.Requests("getMe")) != 0 {
		t.Error("getMe was called with no need")
	}
	f.server.SayIn(-1, 0, alice, "/new@other_bot")
	f.server.SayIn(-1, 0, alice, "/approve@"+strings.ToUpper(telegramtest.Username)+" session")
	f.server.Intercept(telegramtest.Once("getMe", telegramtest.Fault{Code: 502}))
	if err := f.Run(t.Context(), f); err == nil || f.server.Pending() != 2 {
		t.Fatalf("%v, with %d pending", err, f.server.Pending())
	}
	got := f.drain()
	if len(got) != 2 || got[0].Text != "/run echo a@b" || got[1].Text != "/approve session" || len(f.server.Requests("getMe")) != 2 {
		t.Errorf("delivered %+v", got)
	}
}

func TestOtherBotsArePassedOn(t *testing.T) {
	f := newFixture(t)
	f.server.Raw("message", `{"from":{"id":8,"is_bot":true},"chat":{"id":-1},"text":"x"}`)
	if got := f.drain(); len(got) != 1 || !got[0].From.Bot {
		t.Errorf("delivered %+v", got)
	}
}
