package llmtest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
)

// blocks is content that is sent as a string or as a list.
type blocks []block

type block struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	CallID               string `json:"tool_use_id"`
	Content              blocks
	ImageURL             json.RawMessage `json:"image_url"`
	Source               struct {
		MIME string `json:"media_type"`
		Data []byte
	}
}

func (bs *blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(bs))
	}
	*bs = blocks{{Type: "text"}}
	return json.Unmarshal(data, &(*bs)[0].Text)
}

func (bs *blocks) text() string {
	var text strings.Builder
	for _, b := range *bs {
		text.WriteString(b.Text)
	}
	return text.String()
}

// images leaves one that cannot be decoded without data, for validate to reject.
func (bs *blocks) images() []llm.Image {
	var images []llm.Image
	for _, b := range *bs {
		switch b.Type {
		case "image":
			images = append(images, llm.Image{MIME: b.Source.MIME, Data: b.Source.Data})
		case "image_url", "input_image":
			var image struct{ URL string }
			if b.Type == "image_url" {
				_ = json.Unmarshal(b.ImageURL, &image)
			} else {
				_ = json.Unmarshal(b.ImageURL, &image.URL)
			}
			mime, encoded, _ := strings.Cut(strings.TrimPrefix(image.URL, "data:"), ";base64,")
			data, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				data = nil
			}
			images = append(images, llm.Image{MIME: mime, Data: data})
		}
	}
	return images
}

func parseOpenAI(body []byte) (Request, error) {
	type function struct {
		ID       string
		Function struct{ Name, Arguments string }
	}
	var in struct {
		Model   string
		Tools   []function
		Options struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
		Messages []struct {
			Role    llm.Role
			Content blocks
			Calls   []function `json:"tool_calls"`
			CallID  string     `json:"tool_call_id"`
		}
	}
	err := json.Unmarshal(body, &in)
	req := Request{Model: in.Model, wantsUsage: in.Options.Usage}
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, t.Function.Name)
	}
	for _, m := range in.Messages {
		if m.Role == "system" {
			req.System += m.Content.text()
			continue
		}
		out := llm.Message{Role: m.Role, Text: m.Content.text(), CallID: m.CallID, Images: m.Content.images()}
		for _, c := range m.Calls {
			out.Calls = append(out.Calls, llm.Call{ID: c.ID, Name: c.Function.Name, Arguments: c.Function.Arguments})
		}
		req.Messages = append(req.Messages, out)
	}
	return req, err
}

func parseAnthropic(body []byte) (Request, error) {
	var in struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		System    blocks
		Tools     []struct{ Name string }
		Messages  []struct {
			Role    llm.Role
			Content blocks
		}
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, err
	}
	if in.MaxTokens <= 0 || strings.Count(string(body), `"cache_control":{`) > 4 {
		return Request{}, errors.New("max_tokens is required, and at most 4 blocks may have cache_control")
	}
	req := Request{Model: in.Model, System: in.System.text(), wantsUsage: true}
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, t.Name)
	}
	for i, m := range in.Messages {
		split, err := splitBlocks(m.Role, m.Content)
		if err != nil {
			return req, fmt.Errorf("message %d: %w", i, err)
		}
		req.Messages = append(req.Messages, split...)
	}
	return req, nil
}

// splitBlocks makes a message of each tool result, and one of the rest.
func splitBlocks(role llm.Role, content blocks) (messages []llm.Message, err error) {
	rest := llm.Message{Role: role, Images: content.images()}
	for _, b := range content {
		switch b.Type {
		case "text":
			if strings.TrimSpace(b.Text) == "" {
				return nil, errors.New("text content blocks must be non-empty")
			}
			rest.Text += b.Text
		case "tool_use":
			rest.Calls = append(rest.Calls, llm.Call{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
		case "tool_result":
			if rest.Text != "" {
				return nil, errors.New("tool results must come first")
			}
			messages = append(messages, llm.Message{Role: llm.ToolResult, CallID: b.CallID, Text: b.Content.text()})
		}
	}
	if rest.Text != "" || rest.Images != nil || messages == nil {
		messages = append(messages, rest)
	}
	return messages, nil
}

func openAIEvents(resp Response) (content, end []string) {
	delta := func(format string, args ...any) {
		content = append(content, `{"choices":[{"delta":`+fmt.Sprintf(format, args...)+`,"finish_reason":null}]}`)
	}
	for _, piece := range halves(resp.Text) {
		delta(`{"content":%s}`, piece)
	}
	for i, c := range resp.Calls {
		delta(`{"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s}}]}`, i, quote(c.ID), quote(c.Name))
		for _, piece := range halves(c.Arguments) {
			delta(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, piece)
		}
	}
	end = []string{`{"choices":[{"delta":{},"finish_reason":` + finish(resp, "stop", "tool_calls", "length") + `}]}`}
	if u := resp.Usage; u != (llm.Usage{}) {
		end = append(end, fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`,
			u.Input, u.Output, u.Cached))
	}
	return content, append(end, "[DONE]")
}

func openAIStep(text string) string {
	return `{"choices":[{"delta":{"content":` + quote(text) + `},"finish_reason":null}]}`
}

func anthropicStep(text string) string {
	return `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":` + quote(text) + `}}`
}

func anthropicEvents(resp Response) (content, end []string) {
	u := resp.Usage
	content = []string{fmt.Sprintf(`{"type":"message_start","message":{"role":"assistant","content":[],`+
		`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":0}}}`, u.Input-u.Cached, u.Cached)}
	index := 0
	add := func(start, deltaFormat, streamed string) {
		content = append(content, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, start))
		for _, piece := range halves(streamed) {
			content = append(content, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":`+deltaFormat+`}`, index, piece))
		}
		content = append(content, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
		index++
	}
	if resp.Text != "" || resp.Steps != nil {
		add(`{"type":"text","text":""}`, `{"type":"text_delta","text":%s}`, resp.Text)
	}
	for _, c := range resp.Calls {
		add(`{"type":"tool_use","id":`+quote(c.ID)+`,"name":`+quote(c.Name)+`,"input":{}}`, `{"type":"input_json_delta","partial_json":%s}`, c.Arguments)
	}
	return content, []string{
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{"output_tokens":%d}}`, finish(resp, "end_turn", "tool_use", "max_tokens"), u.Output),
		`{"type":"message_stop"}`,
	}
}

func finish(resp Response, done, calls, truncated string) string {
	switch {
	case resp.Truncated:
		return quote(truncated)
	case len(resp.Calls) > 0:
		return quote(calls)
	}
	return quote(done)
}

// halves cuts s into two JSON strings.
func halves(s string) [2]string {
	runes := []rune(s)
	return [2]string{quote(string(runes[:len(runes)/2])), quote(string(runes[len(runes)/2:]))}
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}
