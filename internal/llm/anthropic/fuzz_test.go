package anthropic

import (
	"testing"

	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func FuzzStream(f *testing.F) {
	f.Add(`{"type":"content_block_start","content_block":{"type":"text"}}` + "\n" + `{"type":"content_block_delta","delta":{"text":"a"}}`)
	f.Add(`{"type":"content_block_start","index":1,"content_block":{"type":"thinking"}}` + "\n" + `{"type":"content_block_delta","index":1,"delta":{"signature":"s"}}`)
	f.Add(`{"type":"content_block_start","content_block":{"type":"tool_use","input":{}}}` + "\n" + `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`)
	llmtest.FuzzDecoder(f, dialect{}.NewDecoder)
}
