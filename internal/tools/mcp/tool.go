package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms/wire"
)

const maxDescription = 2000

type tool struct {
	server    *server
	name      string // the server's
	described llm.Tool
	renamed   map[string]string // the server's names for arguments that the model knows by others
}

func newTool(s *server, t *sdk.Tool) *tool {
	redactor := s.options.Redactor
	parameters, renamed := portableSchema(t.InputSchema, redactor.Values)
	return &tool{server: s, name: t.Name, renamed: renamed, described: llm.Tool{
		Name:        toolName(s.Name, t.Name),
		Description: prose.Cut(redactor.Values(cmp.Or(t.Description, t.Title, t.Name)), maxDescription),
		Parameters:  parameters,
	}}
}

// Describe implements tools.Tool.
func (t *tool) Describe() llm.Tool { return t.described }

// Plan implements tools.Tool. A server's hints, such as readOnlyHint, count for nothing.
func (t *tool) Plan(c tools.Caller, arguments string) (tools.Plan, error) {
	s := t.server
	now, ok := s.options.present(s.Name)
	if !ok || !now.grants(c) || !now.offers(t.name) {
		return tools.Plan{}, errors.New("the settings no longer allow this tool here; nothing was done")
	}
	encoded, err := t.encode(arguments)
	if err != nil {
		return tools.Plan{}, err
	}
	plan := tools.Plan{Alone: true, Run: func(ctx context.Context, _ bool) tools.Result { return t.run(ctx, encoded) }}
	plan.Change = t.described.Name + " " + string(encoded)
	if s.Untrusted || now.Untrusted {
		plan.Ask = "the MCP server " + s.Name + " is marked as untrusted"
	}
	return plan, nil
}

// encode gives the arguments as they are both shown and sent.
func (t *tool) encode(arguments string) (json.RawMessage, error) {
	var given map[string]json.RawMessage
	if err := tools.Decode(arguments, &given); err != nil {
		return nil, err
	}
	if given == nil {
		given = map[string]json.RawMessage{}
	}
	for ours, theirs := range t.renamed {
		if value, ok := given[ours]; ok {
			delete(given, ours)
			given[theirs] = value
		}
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(given)
	return json.RawMessage(strings.TrimSpace(out.String())), err
}

func (t *tool) run(ctx context.Context, arguments json.RawMessage) tools.Result {
	s := t.server
	a, err := s.ready(ctx)
	if err != nil {
		return t.failure("The MCP server "+s.Name+" is not available, so nothing was done.", err)
	}
	a.link.calls.Add(1)
	defer a.link.calls.Add(-1)
	limited, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	reply, err := await(limited, func() (*sdk.CallToolResult, error) {
		return a.link.session.CallTool(limited, &sdk.CallToolParams{Name: t.name, Arguments: arguments})
	})
	switch {
	case err == nil:
		s.answered()
		return t.result(reply)
	case isAnswer(err):
		s.answered()
		return t.failure("The MCP server "+s.Name+" reported an error.", refusalIn(err))
	case ctx.Err() == nil && limited.Err() != nil:
		err = fmt.Errorf("%w within its timeout of %v", errSilent, s.Timeout)
	}
	s.check(ctx, a)
	result := t.failure("The MCP server "+s.Name+" gave no result. The call may or may not have taken effect, and was not repeated.", wire.WithoutURL(err))
	result.Advice = "Before you call it again, find out whether it took effect, or ask the person."
	return result
}

func (t *tool) failure(what string, cause error) tools.Result {
	return tools.Result{Error: what, Output: t.fence(cause.Error())}
}

func (t *tool) result(reply *sdk.CallToolResult) tools.Result {
	if reply.NeedsInput() {
		return tools.Result{Error: "The tool wants to ask for more input, which the gateway does not support."}
	}
	var parts []string
	hasText := false
	for _, content := range reply.Content {
		_, isText := content.(*sdk.TextContent)
		parts, hasText = append(parts, textOf(content)), hasText || isText
	}
	if !hasText && reply.StructuredContent != nil { // otherwise it repeats the text
		encoded, _ := json.Marshal(reply.StructuredContent) // it was just decoded
		parts = append(parts, string(encoded))
	}
	result := tools.Result{Output: t.fence(strings.Join(parts, "\n"))}
	if reply.IsError {
		result.Error = "The tool reported an error."
	}
	return result
}

func textOf(content sdk.Content) string {
	binary := func(mime string, data []byte) string {
		return fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data), cmp.Or(mime, "binary data"))
	}
	switch c := content.(type) {
	case *sdk.TextContent:
		return c.Text
	case *sdk.ImageContent:
		return binary(c.MIMEType, c.Data)
	case *sdk.AudioContent:
		return binary(c.MIMEType, c.Data)
	case *sdk.ResourceLink:
		return fmt.Sprintf("[%s: %s] %s", c.Name, c.URI, c.Description)
	case *sdk.EmbeddedResource:
		if r := c.Resource; r != nil && r.Blob != nil {
			return r.URI + " " + binary(r.MIMEType, r.Blob)
		} else if r != nil {
			return r.URI + "\n" + r.Text
		}
	}
	return "[content of an unknown kind]"
}

func (t *tool) fence(text string) string {
	text = t.server.options.Redactor.Output(text)
	if over := len(text) - tools.MaxOutput; over > 0 {
		text = prose.Cut(text, tools.MaxOutput) + fmt.Sprintf("\n[%d more bytes are left out; ask for less at a time]", over)
	}
	return tools.Untrusted("the MCP server "+t.server.Name, text)
}
