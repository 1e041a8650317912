package apiserver

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/task"
)

const (
	maxMessages = 10_000
	maxPictures = 20 // in a message
)

// A message is an entry of a conversation, in either API.
type message struct {
	Type    string         `json:"type"` // of Responses, where it may be something else than a message
	Role    string         `json:"role"`
	Content textOr[[]part] `json:"content"`
}

type part struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal"`
	Image   textOr[struct {
		URL string `json:"url"`
	}] `json:"image_url"`
}

// A textOr is a field that holds either a string or a T.
type textOr[T any] struct {
	text  string
	other T
}

func (t *textOr[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.text)
	}
	return json.Unmarshal(data, &t.other)
}

// decode reads a request's body into a struct, and gives it as it came too.
func decode[T any](w http.ResponseWriter, r *http.Request) (request T, body []byte, p *problem) {
	body, refusal := httpd.Body(w, r, maxBody)
	if refusal != nil {
		return request, nil, refuse(refusal.Status, "invalid_body", "%s", refusal.Reason)
	}
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &request)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		p = invalid("%s has the wrong type; see OpenAI's API reference", wrong.Field)
	} else if err != nil {
		p = invalid("the body must be a JSON object")
	}
	return request, body, p
}

// newTask makes the turn that answers a conversation's last message.
func newTask(messages []message, instructions ...string) (task.Task, *problem) {
	t := task.Task{Source: task.API, Role: authz.Owner, Account: "client", Transient: true}
	if len(messages) > maxMessages {
		return t, invalid("the conversation has over %d messages; send fewer", maxMessages)
	}
	pictured := -1 // the message that t.Pictures are from
	for i, m := range messages {
		if m.Type != "" && m.Type != "message" || m.Role == "tool" || m.Role == "function" {
			continue // the agent has tools of its own, and calls none of the client's
		}
		text, pictures, p := m.read()
		switch {
		case p != nil:
			return t, p
		case m.Role == "system" || m.Role == "developer":
			instructions = append(instructions, text)
		case m.Role != "user" && m.Role != "assistant":
			return t, invalid("message %d needs the role system, developer, user or assistant", i+1)
		case text != "" || m.Role == "user" && i == len(messages)-1:
			if len(pictures) > 0 {
				t.Pictures, pictured = pictures, len(t.Earlier)
			}
			t.Earlier = append(t.Earlier, llm.Message{Role: llm.Role(m.Role), Text: text})
		}
	}
	last := len(t.Earlier) - 1
	if last < 0 || t.Earlier[last].Role != llm.User || t.Earlier[last].Text == "" {
		return t, invalid("the conversation must end with a user's message that is not empty")
	}
	t.Text, t.Earlier = t.Earlier[last].Text, t.Earlier[:last]
	if pictured >= 0 && pictured < last { // only the newest message can carry pictures
		t.Text += "\n[The pictures here are the latest ones of this conversation, shown again.]"
	}
	t.Instructions = join(instructions, "\n\n")
	return t, nil
}

func (m message) read() (text string, pictures [][]byte, p *problem) {
	texts := []string{m.Content.text}
	for _, part := range m.Content.other {
		switch url := part.Image.text + part.Image.other.URL; {
		case slices.Contains([]string{"text", "input_text", "output_text", "refusal"}, part.Type):
			texts = append(texts, part.Text+part.Refusal)
		case part.Type != "image_url" && part.Type != "input_image":
			return "", nil, unsupported("a message can hold only text and pictures")
		case strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://"):
			texts = append(texts, "[A picture, which vision_analyze can look at: "+url+" ]") // under the URL policy
		default:
			picture, ok := decodePicture(url)
			if !ok || len(pictures) == maxPictures {
				return "", nil, unsupported("a picture must be a web address, or a base64 data URL of a PNG, JPEG, GIF or WebP; a message can hold 20")
			}
			texts, pictures = append(texts, "[A picture]"), append(pictures, picture)
		}
	}
	return join(texts, "\n"), pictures, nil
}

func unsupported(text string) *problem {
	return refuse(http.StatusBadRequest, "unsupported_content_type", "%s", text)
}

func decodePicture(url string) ([]byte, bool) {
	head, encoded, _ := strings.Cut(url, ";base64,")
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	kinds := []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	return data, err == nil && strings.HasPrefix(head, "data:") && slices.Contains(kinds, http.DetectContentType(data))
}

// join leaves out the blank texts.
func join(texts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return strings.TrimSpace(s) == "" }), separator)
}
