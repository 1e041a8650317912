package browser

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/internal/tools/web"
)

const (
	drawLabels = `{
		const layer = document.documentElement.appendChild(document.createElement('hermes-labels'));
		for (const {Text, X, Y} of %s) {
			const label = layer.appendChild(document.createElement('span'));
			label.textContent = Text;
			label.style.cssText = 'all: initial; position: fixed; z-index: 2147483647; font: bold 12px sans-serif;' +
				'color: white; background: crimson; left:' + X + 'px; top:' + Y + 'px';
		}
	}`
	removeLabels = `document.querySelector('hermes-labels')?.remove()`
)

func (b *Browser) planVision(c tools.Caller, args arguments) (tools.Plan, error) {
	if strings.TrimSpace(args.Question) == "" {
		return tools.Plan{}, tools.Required("question")
	}
	var model llm.Provider
	if b.options.Model != nil {
		model = b.options.Model()
	}
	if model == nil {
		return tools.Plan{}, errors.New("no model is set to look at screenshots; use browser_snapshot")
	}
	return tools.Plan{Run: func(ctx context.Context, _ bool) tools.Result {
		var image []byte
		result := b.run(ctx, c.ID, step{report: func(ctx context.Context, t *tab) (legend string, err error) {
			image, legend, err = t.screenshot(ctx, bool(args.Annotate))
			return b.gate.Clip(legend, maxCompact), err
		}})
		if result.Error != "" {
			return result
		}
		result.Note = b.keep(c.Session, image)
		answer, err := web.Look(ctx, model, image, args.Question)
		if err != nil {
			result.Error = b.gate.Failure(err).Error
			return result
		}
		result.Output = strings.TrimSpace(b.gate.Fence("a model's reading of a screenshot", answer, tools.MaxOutput-maxCompact) + "\n" + result.Output)
		return result
	}}, nil
}

// keep saves a screenshot where the conversation can send it from, and says where.
func (b *Browser) keep(s sandbox.Session, image []byte) string {
	if b.options.Files == nil {
		return ""
	}
	var path string
	files, err := b.options.Files.Files(s)
	if err == nil {
		path, err = files.Keep("screenshot-"+rand.Text()[:8]+".png", func(w io.Writer) error {
			_, err := w.Write(image)
			return err
		})
	}
	if err != nil {
		return "The screenshot was not saved: " + b.gate.Failure(err).Error
	}
	return "The screenshot is saved as " + path
}

// screenshot gives a PNG of the window. With annotate, the controls in it carry their refs,
// which the legend explains.
func (t *tab) screenshot(ctx context.Context, annotate bool) (image []byte, legend string, err error) {
	if annotate {
		if legend, err = t.snapshot(ctx, false); err != nil {
			return nil, "", err
		}
		defer t.post("Runtime.evaluate", params{"expression": removeLabels})
		if err := t.label(ctx); err != nil {
			return nil, "", err
		}
	}
	shot, err := call[struct{ Data []byte }](ctx, t.session, "Page.captureScreenshot", params{"format": "png"})
	return shot.Data, legend, err
}

func (t *tab) label(ctx context.Context) error {
	type label struct {
		Text string
		point
	}
	t.visit.mu.Lock()
	refs := maps.Clone(t.refs)
	t.visit.mu.Unlock()
	labels := []label{}
	for ref, e := range refs {
		if p, err := e.centre(ctx); err == nil && p.Y >= 0 && p.Y < height {
			labels = append(labels, label{fmt.Sprint("@e", ref), p})
		}
	}
	list, err := json.Marshal(labels)
	if err == nil {
		_, err = t.evaluate(ctx, fmt.Sprintf(drawLabels, list))
	}
	return err
}
