package llm

import (
	"errors"
	"strings"
	"time"
)

// ErrOverflow means that the request is too long for the model.
var ErrOverflow = errors.New("the conversation is too long for the model")

// ErrRefused means that the model or a content filter declined to answer.
var ErrRefused = errors.New("the model declined to answer")

// ErrNoVision means that the server refused the request's images. It may answer without them.
var ErrNoVision = errors.New("the model cannot see images")

// An Error is a failed call to a model server.
type Error struct {
	Text       string        // the cause and the next step, fit to show to a person
	Kind       error         // ErrOverflow, ErrRefused, ErrNoVision or nil
	Retries    int           // how many more tries the failure deserves; 0 if it will not pass
	RetryAfter time.Duration // how long the server asked us to wait
}

func (e *Error) Error() string { return e.Text }
func (e *Error) Unwrap() error { return e.Kind }

// WithoutQuotes removes from an error's text what a server said, which may repeat the conversation.
func WithoutQuotes(text string) string {
	for {
		before, rest, quoted := strings.Cut(text, "“")
		if !quoted {
			return text
		}
		_, after, _ := strings.Cut(rest, "”")
		text = before + "…" + after
	}
}
