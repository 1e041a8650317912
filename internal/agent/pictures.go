package agent

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/markup"
)

// withPictures gives the messages with their latest pictures loaded. One that is gone, too
// large or no picture after all is left out: the model still has its path.
func (r *run) withPictures(messages []llm.Message, c tools.Caller) []llm.Message {
	if !slices.ContainsFunc(messages, func(m llm.Message) bool { return len(m.Images) > 0 }) {
		return messages
	}
	messages, room := slices.Clone(messages), maxPictures
	for i, m := range slices.Backward(messages) {
		var loaded []llm.Image
		for _, image := range m.Images {
			if image.Data == nil && room > 0 && c.Role.May(authz.UseTools) {
				image.Data = r.readPicture(c, image.Path)
			}
			if image.MIME = http.DetectContentType(image.Data); room > 0 && slices.Contains(pictureTypes, image.MIME) {
				loaded, room = append(loaded, image), room-1
			}
		}
		messages[i].Images = loaded
	}
	return messages
}

func (r *run) readPicture(c tools.Caller, path string) []byte {
	file, err := r.open(c, path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPicture+1))
	if err != nil || len(data) > maxPicture {
		return nil
	}
	return data
}

func withoutPictures(messages []llm.Message) []llm.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		if len(m.Images) > 0 {
			messages[i].Images, messages[i].Text = nil, m.Text+"\n[You cannot see pictures.]"
		}
	}
	return messages
}

// blindIfNeedBe gives the model's Complete, which leaves the pictures out once the model has refused them.
func (r *run) blindIfNeedBe(model Model) func(context.Context, llm.Request) (llm.Reply, error) {
	blind := false
	return func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		if !blind {
			reply, err := model.Complete(ctx, request)
			if !errors.Is(err, llm.ErrNoVision) {
				return reply, err
			}
			blind = true
			if len(r.messages[len(r.messages)-1].Images) > 0 {
				r.note(markup.Plain("⚠️ This model cannot see pictures."))
			}
		}
		request.Messages = withoutPictures(request.Messages)
		return model.Complete(ctx, request)
	}
}
