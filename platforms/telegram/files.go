package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/hermesgw/hermes/platforms"
)

const (
	maxDownload = 20 << 20
	maxUpload   = 50 << 20
	fileTimeout = 5 * time.Minute
)

var (
	errTooBig    = errors.New("the file is over the 20 MB that Telegram lets a bot download; send a smaller one, or a link to it")
	errLocalPath = errors.New("the Bot API server gave a path on its own disk, which the gateway does not open; run it without --local")
)

// A file is any kind of attachment.
type file struct {
	ID     string `json:"file_id"`
	Name   string `json:"file_name"`
	MIME   string `json:"mime_type"`
	Size   int64  `json:"file_size"`
	Width  int64  `json:"width"`
	Height int64  `json:"height"`
}

// attachments holds one at most: an album comes as a message for each file.
func (m *message) attachments() []platforms.Attachment {
	var photo *file
	if len(m.Photo) > 0 {
		photo = new(slices.MaxFunc(m.Photo, func(a, b file) int { return cmp.Compare(a.Width*a.Height, b.Width*b.Height) }))
	}
	if m.Animation { // comes with a document too
		return nil
	}
	for _, kind := range [...]struct {
		file       *file
		name, mime string
	}{
		{photo, "photo.jpg", "image/jpeg"},
		{m.Voice, "voice.ogg", "audio/ogg"},
		{m.Audio, "audio", ""},
		{m.Video, "video.mp4", "video/mp4"},
		{m.VideoNote, "video.mp4", "video/mp4"},
		{m.Document, "document", ""},
	} {
		if f := kind.file; f != nil {
			return []platforms.Attachment{{
				Name: cmp.Or(f.Name, kind.name), MIME: cmp.Or(f.MIME, kind.mime),
				Size: max(f.Size, 0), Voice: f == m.Voice, Ref: f.ID,
			}}
		}
	}
	return nil
}

// Download copies an attachment to w. Its Ref is a file id, which does not expire.
func (a *Adapter) Download(ctx context.Context, attachment platforms.Attachment, w io.Writer) error {
	path, err := a.filePath(ctx, attachment.Ref)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	address := a.apiURL + "/file/bot" + a.token + (&url.URL{Path: "/" + path}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errNotSent
	}
	response, err := a.client.Do(request)
	if err != nil {
		return noAnswer(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w; send the file again", &apiError{code: response.StatusCode})
	}
	n, err := io.Copy(w, io.LimitReader(response.Body, maxDownload+1))
	if err != nil {
		return fmt.Errorf("download from Telegram: %w", err)
	}
	if n > maxDownload {
		return errTooBig
	}
	return nil
}

// filePath is where the server offers a file for the next hour.
func (a *Adapter) filePath(ctx context.Context, id string) (string, error) {
	result, err := a.call(ctx, a.callTimeout, func(ctx context.Context, b *bot.Bot) {
		_, _ = b.GetFile(ctx, &bot.GetFileParams{FileID: id})
	})
	switch e := refusal(err); {
	case e.says("file is too big"):
		return "", errTooBig
	case e.code != 0:
		return "", fmt.Errorf("%w; send the file again", err)
	case err != nil:
		return "", err
	}
	var found struct {
		Path string `json:"file_path"`
	}
	if _ = json.Unmarshal(result, &found); found.Path == "" {
		return "", errors.New("the file is no longer on Telegram; send it again")
	}
	if !fs.ValidPath(found.Path) || strings.ContainsAny(found.Path, `\:`) {
		return "", errLocalPath
	}
	return found.Path, nil
}

// upload sends out.File as a document, the one form that Telegram leaves unchanged.
func (a *Adapter) upload(ctx context.Context, chat string, thread int, out platforms.Outgoing) (json.RawMessage, error) {
	data, err := os.Open(out.File.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: the gateway's copy of the file is gone", platforms.ErrRejected)
	} else if err != nil {
		return nil, fmt.Errorf("open the file to send: %w", err)
	}
	defer data.Close()
	if info, err := data.Stat(); err == nil && (!info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxUpload) {
		return nil, fmt.Errorf("%w: Telegram takes files of 1 byte to 50 MB", platforms.ErrRejected)
	}
	return a.call(ctx, fileTimeout, func(ctx context.Context, b *bot.Bot) {
		_, _ = b.SendDocument(ctx, &bot.SendDocumentParams{
			ChatID: chat, MessageThreadID: thread, ReplyParameters: replyTo(out), ReplyMarkup: keyboard(out.Buttons),
			Document:                    &models.InputFileUpload{Filename: cmp.Or(out.File.Name, "file"), Data: data},
			DisableContentTypeDetection: true,
		})
	})
}
