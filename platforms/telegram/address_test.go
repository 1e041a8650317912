package telegram

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/telegram/telegramtest"
)

func over(kind string, offset, length int) []entity {
	return []entity{{Type: kind, Offset: offset, Length: length}}
}

func TestReadText(t *testing.T) {
	const us = "@" + telegramtest.Username // 16 units
	f := newFixture(t)
	for _, c := range []struct {
		text      string
		entities  []entity
		want      string
		addressed bool
	}{
		{"@Hermes_Test_Bot, hi", nil, "hi", true},
		{"hi " + us + "!", nil, "hi " + us + "!", true},
		{us + "2 a" + us, nil, us + "2 a" + us, false},
		{us + " /new", nil, "/new", true},
		{"/new", nil, "/new", true},
		{"/etc/hosts is gone", nil, "/etc/hosts is gone", false},
		{"Hermes: hi", []entity{{Type: "text_mention", Length: 6, User: user{ID: 4242}}}, "hi", true},
		{"Bob: hi", []entity{{Type: "text_mention", Length: 3, User: user{ID: 8}}}, "Bob: hi", false},
		{"say " + us, over("code", 4, 16), "say `" + us + "`", false},

		{"!echo 😀 date", over("code", 9, 4), "!echo 😀 `date`", false},
		{us + " !echo date", over("code", 23, 4), "!echo `date`", true},
		{"/run" + us + " echo date", over("code", 26, 4), "/run echo `date`", true},
		{"!ls -l", over("code", 0, 6), "!ls -l", false},
		{"!ls -l", over("code", 0, 3), "!ls -l", false},
		{"! ls -l", over("pre", 2, 5), "! ls -l", false},
		{"/run ls -l", over("code", 5, 5), "/run ls -l", true},
		{"!a  b  c", over("spoiler", 3, 3), "!a || b || c", false},
		{"!cat init.py", over("italic", 5, 4), "!cat __init__.py", false},
		{"/pair ABC", over("code", 6, 3), "/pair ABC", true},
		{"yes", over("code", 0, 3), "yes", false},
		{"fix\nx", []entity{{Type: "pre", Offset: 4, Length: 1, Language: "go"}}, "fix\n```go\nx\n```", false},
		{"!echo «a» —", over("code", 1, 10), "!echo «a» —", false},
		{"a — «b»", nil, "a — «b»", false},
		{"!!! now", over("bold", 4, 3), "!!! now", false},
	} {
		m := platforms.Message{Text: c.text}
		ok, err := f.readText(t.Context(), &m, &message{Entities: c.entities})
		if !ok || err != nil || m.Text != c.want || m.Addressed != c.addressed || m.Unreadable != "" {
			t.Errorf("%q: %+v, %v", c.text, m, err)
		}
	}
	if n := len(f.server.Requests("")); n != 1 {
		t.Errorf("%d requests", n)
	}
}

func TestAnyEntitiesOnlyAddMarks(t *testing.T) {
	kinds := rapid.SampledFrom([]string{"code", "pre", "bold", "italic", "spoiler", "url"})
	entities := rapid.Custom(func(t *rapid.T) entity {
		return entity{Type: kinds.Draw(t, "type"), Offset: rapid.IntRange(-1, 12).Draw(t, "offset"), Length: rapid.OneOf(rapid.IntRange(0, 8), rapid.Int()).Draw(t, "length")}
	})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(!|/run )?[a 😀é]{0,10}`).Draw(t, "text")
		typed, _ := asTyped(text, 0, locate(text, rapid.SliceOf(entities).Draw(t, "entities")))
		if got := strings.NewReplacer("`", "", "\n", "", "_", "", "|", "").Replace(typed); got != text {
			t.Fatalf("%q became %q", text, typed)
		}
	})
}
