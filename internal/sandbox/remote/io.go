package remote

import "strings"

// A bounded keeps the start of what a machine prints, which may be anything.
type bounded struct {
	strings.Builder
	limit int
	// full, if set, is called when there is more.
	full func()
}

func (b *bounded) Write(p []byte) (int, error) {
	room := b.limit - b.Len()
	if len(p) > room && b.full != nil {
		b.full()
	}
	_, _ = b.Builder.Write(p[:min(len(p), room)])
	return len(p), nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
