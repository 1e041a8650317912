package config

import (
	"cmp"
	"slices"
	"strings"
)

// entrySections hold keys that the user names, and Hermes Agent writes them empty.
const entrySections = "channel_prompts channel_overrides personalities"

// A Channel is what the operator has set for one chat or thread.
type Channel struct {
	Model        string // as Choose takes it
	Instructions string
}

// A channelDraft is one entry of channel_prompts or of channel_overrides.
type channelDraft struct {
	platform, id, path                    string
	prompt, systemPrompt, provider, model string
}

// A personalityDraft is one entry of agent.personalities.
type personalityDraft struct {
	name, prompt, tone, style string
}

// channelTable has the keys of each channel and personality that doc names.
func (d *draft) channelTable(doc *document) (keys []*key) {
	add := func(dst *string, all ...string) { keys = append(keys, &key{names: all, field: text(dst), rare: true}) }
	for _, p := range d.platforms() {
		channel := func(e *entry) *channelDraft {
			c := &channelDraft{platform: p.name, id: cmp.Or(p.chat.read(e.name), p.user.read(e.name), e.name), path: e.path}
			d.channels = append(d.channels, c)
			return c
		}
		for _, e := range doc.childrenOfAll(onPlatform(p.name, "channel_prompts")...) {
			add(&channel(e).prompt, e.path)
		}
		for _, e := range doc.childrenOfAll(onPlatform(p.name, "channel_overrides")...) {
			c := channel(e)
			add(&c.model, doc.orShort(e.path, e.path+".model")...)
			add(&c.provider, e.path+".provider")
			add(&c.systemPrompt, e.path+".system_prompt")
		}
	}
	for _, e := range doc.childrenOfAll("personalities", "agent.personalities") {
		p := &personalityDraft{name: strings.ToLower(e.name)}
		d.personalities = append(d.personalities, p)
		add(&p.prompt, doc.orShort(e.path, e.path+".system_prompt")...)
		add(&p.tone, e.path+".tone")
		add(&p.style, e.path+".style")
		add(new(string), e.path+".description") // a note for the operator
	}
	return keys
}

func (d *document) childrenOfAll(paths ...string) (all []*entry) {
	for _, path := range paths {
		all = append(all, d.children(path)...)
	}
	return all
}

// resolveChannelModels joins each provider to its model.
func (l *loader) resolveChannelModels() {
	for _, c := range l.channels {
		if c.provider == "" || strings.EqualFold(c.provider, "auto") {
			continue
		}
		k := l.byName[c.path+".provider"]
		if id, _ := l.splitProvider(c.provider + ":" + c.model); id == "" {
			c.model = ""
			l.warnAbout(k, "names no provider, so the default model answers there; declare it under providers")
		} else if c.model == "" {
			l.warnAbout(k, "has no effect alone; name a model beside it")
		} else {
			c.model = c.provider + ":" + c.model
		}
	}
}

// Channel gives each setting from the thread's entry, or else from its chat's.
func (s *Settings) Channel(platform, chat, thread string) Channel {
	var model, systemPrompt, prompt string
	for _, id := range []string{chat + ":" + thread, thread, chat} {
		for _, c := range s.loaded.channels {
			if c.platform == platform && id != "" && c.id == id {
				model, systemPrompt, prompt = cmp.Or(model, c.model), cmp.Or(systemPrompt, c.systemPrompt), cmp.Or(prompt, c.prompt)
			}
		}
	}
	return Channel{Model: model, Instructions: paragraphs(systemPrompt, prompt)}
}

// Personalities gives the instructions of each, by its name in lower case.
func (s *Settings) Personalities() map[string]string {
	labelled := func(label, text string) string {
		if text == "" {
			return ""
		}
		return label + text
	}
	all := map[string]string{}
	for _, p := range s.loaded.personalities {
		if text := paragraphs(p.prompt, labelled("Your tone: ", p.tone), labelled("Your style: ", p.style)); text != "" {
			all[p.name] = text
		}
	}
	return all
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
