package control

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"testing"
	"time"
)

// A recording is a connection that says its piece and keeps the answer.
type recording struct {
	net.Conn
	said   io.Reader
	answer bytes.Buffer
}

func (r *recording) Read(p []byte) (int, error)     { return r.said.Read(p) }
func (r *recording) Write(p []byte) (int, error)    { return r.answer.Write(p) }
func (*recording) Close() error                     { return nil }
func (*recording) SetReadDeadline(time.Time) error  { return nil }
func (*recording) SetWriteDeadline(time.Time) error { return nil }

func FuzzRequest(f *testing.F) {
	const token = "TOKEN"
	for _, said := range []string{
		`{"token":"TOKEN","op":"double","in":21}`, `{"token":"TOKEN","op":"double","in":"x"}`, `{"token":"TOKEN","op":"other"}`,
		`{"token":"TOKEN","token":"","op":"double","in":1}`, `{"op":"double","in":1} {"token":"TOKEN"}`, `null`, `{"token":`,
	} {
		f.Add([]byte(said))
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		ran, handlers, conn := 0, Handlers{}, &recording{said: bytes.NewReader(said)}
		double.Handle(handlers, func(n int) (int, error) { ran++; return 2 * n, nil })
		(&Server{token: token, handlers: handlers}).answer(conn)

		var asked request
		if json.NewDecoder(bytes.NewReader(said)).Decode(&asked) != nil {
			if ran > 0 || conn.answer.Len() > 0 {
				t.Fatalf("what is no request ran %d times, and got %q", ran, &conn.answer)
			}
			return
		}
		var got response
		if err := json.Unmarshal(conn.answer.Bytes(), &got); err != nil || (got.Error == "") != (ran == 1) || (got.Out != nil) != (ran == 1) {
			t.Errorf("it ran %d times, and the answer is %q", ran, &conn.answer)
		}
		if asked.Token != token && (ran > 0 || got.Error != "the control token is wrong") {
			t.Errorf("without the token it ran %d times, and got %q", ran, &conn.answer)
		}
	})
}
