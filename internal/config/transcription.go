package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

const (
	groqURL     = "https://api.groq.com/openai/v1"
	groqModel   = "whisper-large-v3-turbo"
	openAIModel = "whisper-1"
)

// Transcription is a server that has OpenAI's /audio/transcriptions under BaseURL.
type Transcription struct {
	BaseURL, APIKey, Model string
}

// A voiceDraft is the settings for transcription as the user wrote them.
type voiceDraft struct {
	enabled         bool
	provider, model string
	openAI, groq    Transcription
	voiceKey        string // VOICE_TOOLS_OPENAI_KEY
}

func (d *draft) voiceTable(doc *document) []*key {
	v := &d.voice
	return []*key{
		{names: doc.orShort("stt", "stt.enabled"), field: boolean(&v.enabled), def: "true", safe: "false"},
		{names: names("stt.provider"), field: text(&v.provider), def: "auto"},
		{names: names("stt.model"), field: text(&v.model), rare: true},
		{names: names("VOICE_TOOLS_OPENAI_KEY"), field: secret(&v.voiceKey), rare: true},
		{names: names("stt.openai.api_key"), field: secret(&v.openAI.APIKey), rare: true},
		{names: names("STT_OPENAI_BASE_URL", "stt.openai.base_url"), field: address(&v.openAI.BaseURL), rare: true},
		{names: names("STT_OPENAI_MODEL", "stt.openai.model"), field: text(&v.openAI.Model), rare: true},
		{names: names("GROQ_API_KEY"), field: secret(&v.groq.APIKey), rare: true},
		{names: names("GROQ_BASE_URL"), field: address(&v.groq.BaseURL), def: groqURL, rare: true},
		{names: names("STT_GROQ_MODEL", "stt.groq.model"), field: text(&v.groq.Model), rare: true},
	}
}

func (l *loader) resolveTranscription() {
	if t, err := l.chooseTranscription(); err == nil {
		l.Transcription = t
	} else {
		l.TranscriptionProblem = err.Error()
	}
	v := &l.voice // for Values
	v.openAI.Model, v.groq.Model = cmp.Or(v.openAI.Model, v.model, openAIModel), cmp.Or(v.groq.Model, v.model, groqModel)
}

// chooseTranscription never puts a hosted service in place of one that the
// user chose, which may have been meant to keep recordings on this machine.
func (l *loader) chooseTranscription() (Transcription, error) {
	v := &l.voice
	if !v.enabled {
		return Transcription{}, errors.New("transcription is switched off; set stt.enabled to true")
	}
	if k := l.firstMalformed("stt.provider", "STT_OPENAI_BASE_URL", "stt.openai.api_key", "GROQ_BASE_URL"); k != nil {
		return Transcription{}, fmt.Errorf("%s (%s) is malformed; correct it", k.name, k.source)
	}
	hasOwn := v.voiceKey+v.openAI.APIKey+v.openAI.BaseURL != ""
	switch provider := strings.ToLower(v.provider); {
	case provider == "groq" && v.groq.APIKey == "":
		return Transcription{}, errors.New("stt.provider is groq, which needs a key; put GROQ_API_KEY in .env")
	case provider == "groq", provider == "auto" && !hasOwn && v.groq.APIKey != "":
		return Transcription{v.groq.BaseURL, v.groq.APIKey, cmp.Or(v.groq.Model, v.model, groqModel)}, nil
	case provider == "openai", provider == "auto":
		return l.openAITranscription()
	}
	return Transcription{}, errors.New("stt.provider names a service that is not supported; " +
		"set it to groq or openai, with stt.openai.base_url for a server of your own")
}

func (l *loader) openAITranscription() (Transcription, error) {
	v, openAI := &l.voice, l.providerNamed("openai")
	t := v.openAI
	switch {
	case t.BaseURL != "":
	case v.voiceKey+t.APIKey != "":
		t.BaseURL = openAI.officialURL
	case l.byName[openAI.urlVariable].malformed:
		return t, errors.New("OPENAI_BASE_URL is malformed; correct it")
	default:
		t.BaseURL = strings.TrimSuffix(openAI.url(), "/chat/completions")
	}

	groq := &provider{officialURL: groqURL, key: v.groq.APIKey, customURL: v.groq.BaseURL, urlVariable: "GROQ_BASE_URL"}
	host, model := l.hostOf(t.BaseURL), openAIModel
	if groq.isHosted(t.BaseURL) {
		host, model = groq, groqModel
	}
	if host == nil || host == openAI {
		t.APIKey = cmp.Or(t.APIKey, v.voiceKey)
	}
	for _, p := range []*provider{host, openAI} {
		if p != nil && l.keyBelongsAt(p, t.BaseURL) {
			t.APIKey = cmp.Or(t.APIKey, p.key)
		}
	}
	switch {
	case t.APIKey != "" || host == nil:
	case v.openAI.BaseURL != "":
		return t, errors.New("the server at stt.openai.base_url needs a key of its own; set stt.openai.api_key")
	default:
		return t, errors.New("no transcription service is set up; put GROQ_API_KEY or VOICE_TOOLS_OPENAI_KEY in .env")
	}
	t.Model = cmp.Or(t.Model, v.model, model)
	return t, nil
}
