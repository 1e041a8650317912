package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	// maxPicture is what every provider takes once it is encoded. A larger picture is only a file.
	maxPicture = 3_750_000
	// maxPictures is how many of a conversation's latest pictures the model sees.
	maxPictures = 4
	maxVoice    = 25_000_000
)

var pictureTypes = []string{"image/jpeg", "image/png", "image/gif", "image/webp"}

// unpack adds the turn's attachments to its opening message: a voice note as its words, and
// any other file as its path in the workspace. What fails is told to both the person and the model.
func (r *run) unpack(ctx context.Context, c tools.Caller) {
	opening := &r.messages[len(r.messages)-1]
	for _, a := range r.Attachments {
		name := safeName(a.Name)
		line, err := r.unpackOne(ctx, c, a, opening)
		if err != nil {
			cause := r.Redactor.Output(err.Error())
			line = fmt.Sprintf("[They sent %s, which could not be read: %s]", name, cause)
			r.note(markup.Plain(fmt.Sprintf("⚠️ I could not read %s: %s", name, cause)))
		}
		opening.Text = strings.TrimSpace(opening.Text + "\n" + line)
	}
	r.Attachments = nil
}

func (r *run) unpackOne(ctx context.Context, c tools.Caller, a platforms.Attachment, opening *llm.Message) (string, error) {
	picture := slices.Contains(pictureTypes, a.MIME)
	switch {
	case a.Voice:
		words, err := r.transcribe(ctx, c, a)
		return "[Voice message, transcribed:]\n" + words, err
	case !c.Role.May(authz.UseTools) && !picture:
		return "", errors.New("guests cannot send files; " + guestAdvice)
	case !c.Role.May(authz.UseTools): // a guest has no workspace, so the picture lasts for this turn
		var data bytes.Buffer
		if err := r.Person.Download(ctx, a, &data, maxPicture); err != nil {
			return "", err
		}
		opening.Images = append(opening.Images, llm.Image{Data: data.Bytes()})
		return "[They sent a picture.]", nil
	}

	files, err := r.Files.Files(c.Session)
	if err != nil {
		return "", err
	}
	// The same attachment gets the same path after a restart, and no other one does.
	sum := sha256.Sum256([]byte(a.Ref))
	path, err := files.Keep(fmt.Sprintf("%x-%s", sum[:4], safeName(a.Name)), func(w io.Writer) error { return r.Person.Download(ctx, a, w, 0) })
	if err == nil && picture {
		opening.Images = append(opening.Images, llm.Image{Path: path})
	}
	return "[They sent a file, saved as " + path + " ]", err
}

func (r *run) transcribe(ctx context.Context, c tools.Caller, a platforms.Attachment) (string, error) {
	settings := r.Settings()
	if settings.Transcribe == nil {
		return "", errors.New(forOwners(c.Role, settings.NoTranscription, "voice messages are not set up here; please send text"))
	}
	var audio bytes.Buffer
	if err := r.Person.Download(ctx, a, &audio, maxVoice); err != nil {
		return "", err
	}
	words, err := settings.Transcribe(ctx, safeName(a.Name), &audio)
	if err != nil {
		r.Log.Error("a voice message was not transcribed", "conversation", r.Conversation, "error", err)
		return "", errors.New(forOwners(c.Role, err.Error(), "it could not be transcribed; please send text"))
	}
	return r.Redactor.Values(words), nil
}

// safeName makes a sender's file name one that needs no quoting, and keeps its extension.
func safeName(name string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name))
	return cmp.Or(strings.TrimLeft(string(runes[max(0, len(runes)-50):]), ".-"), "file")
}
