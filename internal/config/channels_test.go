package config

import "testing"

func TestAChannelIsFoundByItsIDAsPeopleWriteIt(t *testing.T) {
	s := setup{env: "ANTHROPIC_API_KEY=made-up", yaml: `
email: {channel_prompts: {Ann@Example.com: mail}}
whatsapp: {channel_prompts: {"+1 555 123 4567": phone, 120363001234567890@g.us: group}}
slack: {channel_overrides: {c012ab3cd: {provider: anthropic, model: haiku}, "1700000000.000100": {system_prompt: thread}}}
discord: {channel_overrides: {1: small, 2: {provider: anthropic}}}
`}.load(t)
	equal(t, s.Channel("email", "ann@example.com", "t"), Channel{Instructions: "mail"})
	equal(t, s.Channel("whatsapp", "15551234567", ""), Channel{Instructions: "phone"})
	equal(t, s.Channel("whatsapp", "120363001234567890@g.us", ""), Channel{Instructions: "group"})
	equal(t, s.Channel("slack", "C012AB3CD", "1700000000.000100"), Channel{Model: "anthropic:haiku", Instructions: "thread"})
	equal(t, s.Channel("discord", "1", "2"), Channel{Model: "small"})
	equal(t, s.Channel("telegram", "1", ""), Channel{})
	equal(t, s.Warnings, []string{"config.yaml:5: discord.channel_overrides.2.provider has no effect alone; name a model beside it"})
}
