package wire

import (
	"bytes"
	"net"
	"slices"

	"github.com/hermesgw/hermes/internal/llm"
)

// A toolsField ends a request's JSON object. It is most of a short conversation's request,
// and seldom changes, so the calls under way share it.
type toolsField struct {
	tools []llm.Tool
	text  []byte
}

// body gives a request's JSON, in pieces that must not be changed.
func (c *client) body(req llm.Request, without Without) (net.Buffers, error) {
	object, err := c.Dialect.Encode(req, without)
	if err != nil || len(req.Tools) == 0 {
		return net.Buffers{object}, err
	}
	field := c.lastTools.Load()
	if field == nil || !slices.EqualFunc(field.tools, req.Tools, sameTool) {
		list, err := c.Dialect.EncodeTools(req.Tools)
		if err != nil {
			return nil, err
		}
		field = &toolsField{tools: slices.Clone(req.Tools), text: slices.Concat([]byte(`,"tools":`), list, []byte("}"))}
		c.lastTools.Store(field)
	}
	return net.Buffers{bytes.TrimSuffix(object, []byte("}")), field.text}, nil
}

func sameTool(a, b llm.Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Parameters, b.Parameters)
}
