package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
)

const maxInput = 100_000 // bytes of text to type or of a script

// arguments are those of all the tools.
type arguments struct {
	URL        string     `json:"url"`
	Ref        string     `json:"ref"`
	Text       *string    `json:"text"`
	Direction  string     `json:"direction"`
	Key        string     `json:"key"`
	Question   string     `json:"question"`
	Expression string     `json:"expression"`
	Full       tools.Flag `json:"full"`
	Annotate   tools.Flag `json:"annotate"`
	Clear      tools.Flag `json:"clear"`
}

type tool struct {
	name, description    string
	properties, required string // parts of the JSON Schema
	plan                 func(tools.Caller, arguments) (tools.Plan, error)
}

func (t tool) Describe() llm.Tool {
	return llm.Tool{
		Name: "browser_" + t.name, Description: t.description,
		Parameters: json.RawMessage(`{"type":"object","properties":{` + t.properties + `},"required":[` + t.required + `]}`),
	}
}

func (t tool) Plan(c tools.Caller, text string) (tools.Plan, error) {
	if !c.Role.May(authz.UseTools) {
		return tools.Plan{}, fmt.Errorf("a %s cannot use the browser; web_extract reads pages", c.Role)
	}
	var args arguments
	if err := tools.Decode(cmp.Or(strings.TrimSpace(text), "{}"), &args); err != nil {
		return tools.Plan{}, err
	}
	plan, err := t.plan(c, args)
	plan.Alone = true
	return plan, err
}

// Tools returns the browser_* tools, which are for members and owners.
func (b *Browser) Tools() []tools.Tool {
	const ref = `"ref":{"type":"string","description":"From a snapshot, such as @e5."}`
	return []tools.Tool{
		tool{"navigate", "Open a URL in a real browser, and get a snapshot of its controls. To only read a page, prefer web_extract.",
			`"url":{"type":"string"}`, `"url"`, b.planNavigate},
		tool{"snapshot", "List the page's headings and controls, with refs such as @e5.",
			`"full":{"type":"boolean","description":"Include the page's text."}`, "", b.planSnapshot},
		tool{"click", "Click an element.", ref, `"ref"`, b.planClick},
		tool{"type", "Replace the text of a field, or choose the option of a list that has this text.",
			ref + `,"text":{"type":"string"}`, `"ref","text"`, b.planType},
		tool{"scroll", "Scroll the page by one screen.", `"direction":{"type":"string","enum":["up","down"]}`, `"direction"`, b.planScroll},
		tool{"press", "Press a key.", `"key":{"type":"string","description":"Such as Enter, Escape, ArrowDown or Shift+Tab."}`, `"key"`, b.planPress},
		tool{"back", "Go back to the previous page.", "", "", b.planBack},
		tool{"get_images", "List the page's images: URL, size and alternative text.", "", "", b.planImages},
		tool{"vision", "Take a screenshot and answer a question about it.",
			`"question":{"type":"string"},"annotate":{"type":"boolean","description":"Label controls with their refs."}`, `"question"`, b.planVision},
		tool{"console", "Get the page's console messages and errors, or the value of a JavaScript expression.",
			`"clear":{"type":"boolean","description":"Forget the messages afterwards."},"expression":{"type":"string"}`, "", b.planConsole},
	}
}

// plan wraps a step. Unless the step has a report of its own, it gives a short snapshot.
func (b *Browser) plan(c tools.Caller, subject string, s step) tools.Plan {
	if s.report == nil {
		s.report = b.shortSnapshot
	}
	return tools.Plan{
		Subject: b.gate.Clip(subject, 200),
		Run:     func(ctx context.Context, _ bool) tools.Result { return b.run(ctx, c.ID, s) },
	}
}

func (b *Browser) shortSnapshot(ctx context.Context, t *tab) (string, error) {
	text, err := t.snapshot(ctx, false)
	return b.gate.Clip(text, maxCompact), err
}

// checkInput judges text that a page is about to get.
func (b *Browser) checkInput(text string) error {
	if len(text) > maxInput {
		return fmt.Errorf("the text is over %d bytes", maxInput)
	}
	return b.gate.CheckText(text)
}

func (b *Browser) planNavigate(c tools.Caller, args arguments) (tools.Plan, error) {
	u, err := b.gate.URL(args.URL)
	if err != nil {
		return tools.Plan{}, err
	}
	act := func(ctx context.Context, t *tab) error { return t.navigate(ctx, u.String()) }
	return b.plan(c, u.Redacted(), step{opens: true, leaves: true, act: act}), nil
}

func (b *Browser) planSnapshot(c tools.Caller, args arguments) (tools.Plan, error) {
	report := func(ctx context.Context, t *tab) (string, error) { return t.snapshot(ctx, bool(args.Full)) }
	return b.plan(c, "", step{report: report}), nil
}

func (b *Browser) planClick(c tools.Caller, args arguments) (tools.Plan, error) {
	ref, err := parseRef(args.Ref)
	return b.plan(c, args.Ref, step{act: func(ctx context.Context, t *tab) error { return t.click(ctx, ref) }}), err
}

func (b *Browser) planType(c tools.Caller, args arguments) (tools.Plan, error) {
	if args.Text == nil {
		return tools.Plan{}, tools.Required("text")
	}
	ref, err := parseRef(args.Ref)
	act := func(ctx context.Context, t *tab) error { return t.fill(ctx, ref, *args.Text) }
	return b.plan(c, args.Ref, step{act: act}), errors.Join(err, b.checkInput(*args.Text))
}

func (b *Browser) planScroll(c tools.Caller, args arguments) (tools.Plan, error) {
	pixels := height * 7 / 8
	if args.Direction == "up" {
		pixels = -pixels
	} else if args.Direction != "down" {
		return tools.Plan{}, errors.New(`the argument "direction" takes "up" or "down"`)
	}
	return b.plan(c, args.Direction, step{
		act:    func(ctx context.Context, t *tab) error { return t.scroll(ctx, pixels) },
		report: func(ctx context.Context, t *tab) (string, error) { return t.evaluate(ctx, scrollPosition) },
	}), nil
}

func (b *Browser) planPress(c tools.Caller, args arguments) (tools.Plan, error) {
	k, err := parseKey(args.Key)
	return b.plan(c, k.code, step{act: func(ctx context.Context, t *tab) error { return t.press(ctx, k) }}), err
}

func (b *Browser) planBack(c tools.Caller, _ arguments) (tools.Plan, error) {
	return b.plan(c, "", step{leaves: true, act: func(ctx context.Context, t *tab) error { return t.back(ctx) }}), nil
}

func (b *Browser) planImages(c tools.Caller, _ arguments) (tools.Plan, error) {
	return b.plan(c, "", step{report: func(ctx context.Context, t *tab) (string, error) { return t.evaluate(ctx, listImages) }}), nil
}

func (b *Browser) planConsole(c tools.Caller, args arguments) (tools.Plan, error) {
	var s step
	var text string
	if args.Expression != "" {
		s.act = func(ctx context.Context, t *tab) (err error) {
			text, err = t.evaluate(ctx, args.Expression)
			return err
		}
	}
	s.report = func(_ context.Context, t *tab) (string, error) {
		t.visit.mu.Lock()
		defer t.visit.mu.Unlock()
		if args.Expression == "" {
			text = cmp.Or(b.lines(t.visit.console), "The console is empty.")
		}
		if args.Clear {
			t.visit.console = nil
		}
		return b.gate.Clip(cmp.Or(text, `""`), tools.MaxOutput), nil
	}
	return b.plan(c, "", s), b.checkInput(args.Expression)
}
