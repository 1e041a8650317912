package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

const (
	maxDownload     = 100e6
	downloadTimeout = 5 * time.Minute
)

// Download copies one of the turn's attachments to w, unless it has more than limit bytes.
// A limit of 0 is the platform's.
func (t *Turn) Download(ctx context.Context, a platforms.Attachment, w io.Writer, limit int64) error {
	adapter := t.gateway.links[t.Chat.Platform].adapter
	files, ok := adapter.(platforms.Files)
	if !ok {
		return errors.New("this platform gives no files")
	}
	limit = min(maxDownload, cmp.Or(limit, maxDownload), cmp.Or(adapter.Limits().Download, maxDownload))
	capped := &cappedWriter{w: w, room: limit}
	var err error
	if a.Size <= limit {
		ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
		defer cancel()
		err = files.Download(ctx, a, capped)
	}
	if a.Size > limit || capped.room < 0 {
		return fmt.Errorf("it is over the limit of %d MB", limit/1e6)
	}
	return err
}

type cappedWriter struct {
	w    io.Writer
	room int64
}

func (c *cappedWriter) Write(p []byte) (int, error) {
	if c.room -= int64(len(p)); c.room < 0 {
		return 0, io.ErrShortWrite
	}
	return c.w.Write(p)
}

// Spool readies a file for SendFile or Conclude.
func (t *Turn) Spool(name string, content io.Reader) (*platforms.File, error) {
	if t.Task == nil {
		return t.gateway.outbox.Spool(t.Chat, name, content)
	}
	if len(t.Task.To) == 0 {
		return nil, errors.New("this answer goes to no chat")
	}
	first, err := t.gateway.outbox.Spool(t.Task.To[0], name, content)
	copies := []*platforms.File{first}
	for _, chat := range t.Task.To[1:] {
		if err == nil {
			var another *platforms.File
			another, err = t.gateway.spoolPath(chat, name, first.Path)
			copies = append(copies, another)
		}
	}
	t.copies[first] = copies
	return first, err
}

// SendFile queues a file for the sender.
func (t *Turn) SendFile(tx *store.Tx, file *platforms.File) {
	t.gateway.outbox.Post(tx, t.letter(platforms.Outgoing{File: file}))
}
