package responses

import (
	"testing"

	"github.com/hermesgw/hermes/internal/llm/llmtest"
)

func FuzzStream(f *testing.F) {
	f.Add(`{"type":"response.output_text.delta","delta":"a"}` + "\n" + `{"type":"response.output_item.done","item":{"type":"message","content":[{"text":"a"}]}}`)
	f.Add(`{"type":"response.output_item.done","item":{"type":"reasoning","encrypted_content":"e"}}` + "\n" + `{"type":"response.failed","response":{"error":{"code":"x"}}}`)
	f.Add(`{"type":"response.incomplete","response":{"status":"incomplete","output":[{"type":"function_call","name":"f"}],"usage":{"input_tokens":1}}}`)
	llmtest.FuzzDecoder(f, dialect{}.NewDecoder)
}
