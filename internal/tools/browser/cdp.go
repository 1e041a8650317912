package browser

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	maxMessage   = 32 << 20
	writeTimeout = 10 * time.Second
)

var (
	errStopped  = errors.New("the browser stopped, and its pages and cookies are gone; browser_navigate starts it again")
	errTooLarge = errors.New("the page's answer is too large; ask for a part of it with browser_console")
)

// params are a command's arguments, as JSON.
type params map[string]any

// A message is a reply if it has an ID, and otherwise an event.
type message struct {
	ID      int             `json:"id"`
	Result  json.RawMessage `json:"result"`
	Error   *protocolError  `json:"error"`
	Session string          `json:"sessionId"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`

	tooLarge bool
}

// A protocolError is Chromium's refusal of a command.
type protocolError struct {
	Message string `json:"message"`
}

func (e *protocolError) Error() string { return "the browser answered: " + e.Message }

func isRefusal(err error) bool {
	_, ok := errors.AsType[*protocolError](err)
	return ok
}

// A conn speaks the Chrome DevTools Protocol over two pipes: JSON messages that end in NUL.
type conn struct {
	in, out *os.File
	done    chan struct{} // closed when no more can be read

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

// read passes on replies and events until the pipe ends. onEvent must not wait for a reply.
func (c *conn) read(onEvent func(message)) {
	defer close(c.done)
	in := bufio.NewReaderSize(c.in, 64<<10)
	for {
		m, err := readMessage(in)
		if err != nil {
			return
		}
		if m.ID == 0 {
			onEvent(m)
			continue
		}
		c.mu.Lock()
		reply := c.waiting[m.ID]
		c.mu.Unlock()
		select {
		case reply <- m:
		default: // nobody waits for it
		}
	}
}

// readMessage keeps only the ID of a message over the limit, since pages choose their size.
func readMessage(in *bufio.Reader) (m message, err error) {
	var whole bytes.Buffer
	for more := true; more; {
		part, err := in.ReadSlice(0)
		if more = errors.Is(err, bufio.ErrBufferFull); err != nil && !more {
			return m, err
		}
		if m.tooLarge = m.tooLarge || whole.Len()+len(part) > maxMessage; !m.tooLarge {
			whole.Write(part)
		}
	}
	data := whole.Bytes()
	if m.tooLarge || json.Unmarshal(data[:len(data)-1], &m) != nil { // or nested too deeply
		m = message{tooLarge: true}
		_, _ = fmt.Sscanf(string(data[:min(len(data), 32)]), `{"id":%d`, &m.ID) // an event has none
	}
	return m, nil
}

// send writes a command. If reply is set, it will get the answer.
func (c *conn) send(sessionID, method string, p params, reply chan message) (id int, err error) {
	c.mu.Lock()
	c.lastID++
	id = c.lastID
	if reply != nil {
		c.waiting[id] = reply
	}
	c.mu.Unlock()

	data, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{id, sessionID, method, p})
	if err != nil {
		return id, err
	}
	_ = c.out.SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only if the write will
	if _, err := c.out.Write(append(data, 0)); err != nil {
		c.in.Close() // half a message may have gone
		return id, errStopped
	}
	return id, nil
}

// A session addresses a page or a frame, or with no id the browser itself.
type session struct {
	conn *conn
	id   string
}

// post sends a command whose outcome does not matter.
func (s session) post(method string, p params) { _, _ = s.conn.send(s.id, method, p, nil) }

// do runs a command that has no result.
func (s session) do(ctx context.Context, method string, p params) error {
	_, err := call[struct{}](ctx, s, method, p)
	return err
}

// call runs a command and decodes its result.
func call[T any](ctx context.Context, s session, method string, p params) (result T, err error) {
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	reply := make(chan message, 1)
	id, err := s.conn.send(s.id, method, p, reply)
	defer func() {
		s.conn.mu.Lock()
		defer s.conn.mu.Unlock()
		delete(s.conn.waiting, id)
	}()
	if err != nil {
		return result, err
	}
	select {
	case <-ctx.Done():
		return result, context.Cause(ctx)
	case <-s.conn.done:
		return result, errStopped
	case m := <-reply:
		if m.tooLarge {
			return result, errTooLarge
		}
		if m.Error != nil {
			return result, m.Error
		}
		err := json.Unmarshal(m.Result, &result)
		return result, err
	}
}
