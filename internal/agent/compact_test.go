package agent

import (
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/llm"
)

func TestCompactionPartsNoResultFromItsCall(t *testing.T) {
	var messages []llm.Message
	for turn := range 12 {
		calls := make([]llm.Call, 1+turn%3)
		messages = append(messages, llm.Message{Role: llm.User, Text: "go on"}, llm.Message{Role: llm.Assistant, Calls: calls})
		for range calls {
			messages = append(messages, llm.Message{Role: llm.ToolResult, Text: strings.Repeat("x", turn*turn*10)})
		}
		for protect := range len(messages) {
			if cut := compactionPoint(messages, protect); cut == 0 || cut == len(messages) || messages[cut].Role == llm.ToolResult {
				t.Fatalf("with %d of %d messages protected, the cut is at %d", protect, len(messages), cut)
			}
		}
		messages = append(messages, llm.Message{Role: llm.Assistant, Text: "done"})
	}
}
