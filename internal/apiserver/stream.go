package apiserver

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// A stream is a response of server-sent events.
type stream struct {
	w http.ResponseWriter
}

func openStream(w http.ResponseWriter) *stream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	return &stream{w}
}

// write needs no error: a failed write ends the request's context.
func (s *stream) write(text string) {
	_, _ = s.w.Write([]byte(text))
	_ = http.NewResponseController(s.w).Flush()
}

// send writes an event, whose name may be empty.
func (s *stream) send(name string, data object) {
	if name != "" {
		name = "event: " + name + "\n"
	}
	encoded, _ := json.Marshal(data) // it holds plain values
	s.write(fmt.Sprintf("%sdata: %s\n\n", name, encoded))
}
