package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxURLs = 5
	maxPage = 4 << 20

	noText = "[The page has no text. It may need JavaScript.]"
)

type extract struct{ Gate }

func (extract) Describe() llm.Tool {
	return llm.Tool{
		Name:        "web_extract",
		Description: "Read web pages as Markdown. It runs no JavaScript. The pages share 50 KB, so read a long one alone.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"urls":{"type":"array","items":{"type":"string"},"maxItems":5,"description":"Up to 5 http or https URLs."}` +
			`},"required":["urls"]}`),
	}
}

func (e extract) Plan(_ tools.Caller, arguments string) (tools.Plan, error) {
	var args struct {
		URLs []string `json:"urls"`
	}
	if err := tools.Decode(arguments, &args); err != nil {
		return tools.Plan{}, err
	}
	if len(args.URLs) == 0 || len(args.URLs) > maxURLs {
		return tools.Plan{}, fmt.Errorf(`the argument "urls" takes a list of 1 to %d URLs`, maxURLs)
	}
	return tools.Plan{
		Subject: e.Clip(strings.Join(args.URLs, " "), 200),
		Run:     func(ctx context.Context, _ bool) tools.Result { return e.run(ctx, args.URLs) },
	}, nil
}

// run reads the pages at once. The call fails only if they all do.
func (e extract) run(ctx context.Context, addresses []string) tools.Result {
	texts, errs := make([]string, len(addresses)), make([]error, len(addresses))
	var readers sync.WaitGroup
	for i, address := range addresses {
		readers.Go(func() { texts[i], errs[i] = e.read(ctx, address, tools.MaxOutput/len(addresses)) })
	}
	readers.Wait()

	var failures []string
	for i, err := range errs {
		if err != nil {
			failures = append(failures, e.Clip(addresses[i], 200)+": "+e.Failure(err).Error)
		}
	}
	if len(failures) == len(addresses) {
		return tools.Result{Error: strings.Join(failures, "\n")}
	}
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	return tools.Result{Output: strings.Join(texts, "\n\n"), Note: strings.Join(failures, "\n")}
}

func (e extract) read(ctx context.Context, address string, limit int) (fenced string, err error) {
	// The agent recovers only on the goroutine that it started, and the parsers see any bytes.
	defer func() {
		if recover() != nil {
			err = errors.New("the page could not be converted to text")
		}
	}()
	u, err := e.URL(address)
	if err != nil {
		return "", err
	}
	page, err := e.fetch(ctx, u, "text/markdown, text/html;q=0.9, */*;q=0.8", maxPage)
	if err != nil {
		return "", err
	}
	text, err := page.text(ctx)
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(text) == "" {
		text = noText
	}
	if page.partial {
		text += "\n[The rest did not arrive: the page is too long or too slow.]"
	}
	if page.url.String() != u.String() {
		text = "Redirected to " + e.Clip(page.url.Redacted(), 500) + "\n\n" + text
	}
	return e.Fence(e.Clip(u.Redacted(), 200), text, limit), nil
}

func (d download) text(ctx context.Context) (string, error) {
	kind, _, _ := mime.ParseMediaType(d.contentType)
	if kind == "" || kind == "application/octet-stream" {
		kind, _, _ = strings.Cut(http.DetectContentType(d.body), ";")
	}
	switch {
	case kind == "text/html", kind == "application/xhtml+xml":
		return markdown(ctx, d.decode(), d.url)
	case isText(kind):
		return d.decode(), nil
	case strings.HasPrefix(kind, "image/"):
		return "", fmt.Errorf("it is an image (%.60s), not text; vision_analyze looks at images", kind)
	}
	return "", fmt.Errorf("it is of the type %.100s, which cannot be read as text", kind)
}

func isText(kind string) bool {
	suffix := kind[strings.LastIndexAny(kind, "/+-")+1:]
	return strings.HasPrefix(kind, "text/") ||
		slices.Contains([]string{"json", "ndjson", "xml", "yaml", "toml", "javascript", "markdown", "sh"}, suffix)
}

// decode gives the body in UTF-8.
func (d download) decode() string {
	body := d.body
	encoding, name, certain := charset.DetermineEncoding(body, d.contentType)
	// The library guesses Windows-1252 when the first kilobyte is ASCII, so the rest is checked too.
	guessed := name == "windows-1252" && !certain
	if name != "utf-8" && (!guessed || !isUTF8(body, d.partial)) {
		body, _ = encoding.NewDecoder().Bytes(body) // decoders replace what they cannot read
	}
	return strings.TrimPrefix(string(body), "\ufeff")
}

// isUTF8 allows a partial body to end in the middle of a character.
func isUTF8(body []byte, partial bool) bool {
	for end := len(body) - 1; partial && end >= 0; end-- {
		if utf8.RuneStart(body[end]) {
			return utf8.Valid(body[:end])
		}
	}
	return utf8.Valid(body)
}
