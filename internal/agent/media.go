package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

// maxFilesOut is how many files one message may send.
const maxFilesOut = 20

// An answer is what the model wrote, and what the gateway has to add.
type answer struct {
	markdown, remarks string
}

func (a answer) text() markup.Text {
	if a.remarks == "" {
		return markup.Parse(a.markdown)
	}
	return append(markup.Parse(a.markdown), markup.Span{Text: a.remarks})
}

// present turns the model's message into what the person sees, and readies the files that it
// names. A file that cannot be sent is reported to the person, and in the message to the model.
func (r *run) present(message *llm.Message, c tools.Caller) (a answer) {
	if r.Task != nil && (len(r.Task.To) == 0 || len(message.Calls) > 0) {
		return answer{markdown: message.Text} // no chat gets it, so its files stay paths
	}
	var paths []string
	a.markdown, paths = platforms.CutMedia(message.Text)
	tried := map[string]bool{}
	for _, path := range paths {
		if tried[path] {
			continue
		}
		tried[path] = true
		err := fmt.Errorf("one message can send %d files at most", maxFilesOut)
		if len(tried) <= maxFilesOut {
			err = r.attach(c, path)
		}
		if err != nil {
			notice := fmt.Sprintf("The file %s was not sent: %s.", path, strings.TrimSuffix(err.Error(), "."))
			a.remarks += "\n⚠️ " + notice
			message.Text += "\n[Gateway: " + notice + "]"
		}
		if len(tried) > maxFilesOut {
			break
		}
	}
	if r.Task != nil && strings.TrimSpace(a.markdown) == "" && len(r.files) > 0 {
		a.markdown = "📎" // without any text it would count as silence, and its files be dropped
	}
	return a
}

func (r *run) attach(c tools.Caller, path string) error {
	if !r.Settings().OffersFiles(c) {
		return errors.New("there are no tools for files here")
	}
	file, err := r.open(c, path)
	if err != nil {
		return err
	}
	defer file.Close()
	spooled, err := r.Person.Spool(filepath.Base(path), &secretGuard{file: file, mask: r.Redactor.Values})
	if err == nil {
		r.files = append(r.files, spooled)
	}
	return err
}

// open reaches what the person's shell can.
func (r *run) open(c tools.Caller, path string) (fs.File, error) {
	if !c.Role.May(authz.UseTools) || r.Settings().NoShell != "" {
		return nil, errors.New("this conversation has no files")
	}
	files, err := r.Files.Files(c.Session)
	if err != nil {
		return nil, err
	}
	return files.Open(path)
}

// A secretGuard fails at one of the operator's secrets. A file has to arrive unchanged, so it cannot be masked.
type secretGuard struct {
	file   io.Reader
	mask   func(string) string
	recent string // the end of what was read, in which a secret may have begun
}

func (g *secretGuard) Read(p []byte) (int, error) {
	const longestSecret = 8 << 10
	n, err := g.file.Read(p)
	window := g.recent + string(p[:n])
	if g.mask(window) != window {
		return 0, errors.New("it holds one of the gateway's secrets")
	}
	g.recent = window[max(0, len(window)-longestSecret):]
	return n, err
}
