package openai

import (
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func FuzzStream(f *testing.F) {
	f.Add(`{"choices":[{"delta":{"content":"<think>a</th"}}]}` + "\n" + `{"choices":[{"delta":{"content":"ink> b"},"finish_reason":"stop"}]}`)
	f.Add(`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"n","arguments":{}},"extra_content":{}}]}}],"usage":{"prompt_tokens":1}}`)
	f.Add(strings.Repeat(`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"a"}]}}]}`+"\n", 2))
	llmtest.FuzzDecoder(f, new(dialect).NewDecoder)
}
