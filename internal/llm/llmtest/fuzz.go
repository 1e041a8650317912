package llmtest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/internal/llm/internal/wire"
)

// FuzzDecoder gives a dialect's decoder an event from each line of a string.
func FuzzDecoder(f *testing.F, newDecoder func() wire.Decoder) {
	f.Fuzz(func(t *testing.T, stream string) {
		d, shown := newDecoder(), ""
		for event := range strings.Lines(stream) {
			if _, failure := d.Event([]byte(event)); failure != nil {
				return
			}
			shown = d.Text()
		}
		reply, failure := d.Reply()
		if failure != nil {
			return
		}
		if !strings.HasPrefix(reply.Message.Text, shown) {
			t.Fatalf("%q was shown of %q", shown, reply.Message.Text)
		}
		if _, err := json.Marshal(reply.Message); err != nil {
			t.Fatalf("the reply cannot be stored: %v", err)
		}
	})
}
