package web

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxLink = 2000
	// maxNesting bounds lists, quotes and tables, each level of which copies all that is in it.
	maxNesting = 8
	// maxWeight bounds what is converted. Text weighs its bytes, and each node nodeWeight more.
	maxWeight  = 6 * tools.MaxOutput
	nodeWeight = 16

	cutNotice = "\n\n[The rest of the page is left out.]"
)

// converting bounds the memory that pages take as trees.
var converting = make(chan struct{}, 2)

// markdown gives the title and the main content of an HTML page.
func markdown(ctx context.Context, page string, address *url.URL) (string, error) {
	select {
	case converting <- struct{}{}:
		defer func() { <-converting }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	simple, text, whole := simplify(page)
	if doc, err := html.Parse(strings.NewReader(simple)); err != nil { // nested too deeply
		text = prose.OneLine(text)
	} else {
		p := pruner{base: address, left: maxWeight}
		if text, err = p.convert(doc); err != nil {
			return "", err
		}
		whole = whole && p.left > 0
	}
	if !whole {
		text += cutNotice
	}
	return text, nil
}

// A pruner cuts a tree down to what a reader wants, and to a size that is cheap to convert.
type pruner struct {
	base *url.URL
	left int // of maxWeight
}

func (p *pruner) convert(doc *html.Node) (string, error) {
	if n := find(doc, atom.Base); n != nil {
		if u, err := p.base.Parse(dom.GetAttributeOr(n, "href", "")); err == nil {
			p.base = u
		}
	}
	var title string
	if n := find(doc, atom.Title); n != nil && n.FirstChild != nil {
		title = "Title: " + prose.OneLine(n.FirstChild.Data) + "\n\n"
	}
	root := mainContent(doc)
	p.prune(root, 0)

	// Escapes would cost tokens, and hide a secret from the redactor.
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false), commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
	))
	c.Register.RendererFor("table", converter.TagTypeBlock, renderTable, converter.PriorityEarly)
	text, err := c.ConvertNode(root)
	if len(text) == 0 && title != "" {
		return title + noText, err
	}
	return title + string(text), err
}

// find gives the first HTML element below n that has one of the tags.
func find(n *html.Node, tags ...atom.Atom) *html.Node {
	for d := range n.Descendants() {
		if d.Namespace == "" && slices.Contains(tags, d.DataAtom) {
			return d
		}
	}
	return nil
}

// mainContent gives the part that the page marks as such, or else all of it.
func mainContent(doc *html.Node) *html.Node {
	for n := range doc.Descendants() {
		if (n.DataAtom == atom.Main || dom.GetAttributeOr(n, "role", "") == "main") && !isClutter(n) {
			if strings.TrimSpace(dom.CollectText(n)) != "" {
				return n
			}
			break
		}
	}
	return doc
}

func isClutter(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Nav, atom.Svg, atom.Template, atom.Select, atom.Dialog, atom.Script, atom.Style, atom.Noscript, atom.Iframe:
		return true
	}
	hidden, isHidden := dom.GetAttribute(n, "hidden")
	return isHidden && hidden != "until-found" || dom.GetAttributeOr(n, "role", "") == "navigation"
}

func (p *pruner) prune(parent *html.Node, nesting int) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if p.left <= 0 || isClutter(n) {
			parent.RemoveChild(n)
			continue
		}
		if n.Type == html.TextNode {
			n.Data = n.Data[:min(len(n.Data), p.left)]
			p.left -= len(n.Data)
		}
		p.left -= nodeWeight
		p.resolveLinks(n)

		inner := nesting
		switch n.DataAtom {
		case atom.Ul, atom.Ol, atom.Blockquote, atom.Table:
			if nesting == maxNesting || n.DataAtom == atom.Table && isLayout(n) {
				n.Data = "div"
			} else {
				inner++
			}
		case atom.Td, atom.Th:
			n.Data = "div" // so that cells stay apart in a table that is not drawn as one
		}
		p.prune(n, inner)
	}
}

// resolveLinks makes a node's addresses absolute, and empties those that lead nowhere useful.
func (p *pruner) resolveLinks(n *html.Node) {
	for i, a := range n.Attr {
		if a.Key == "href" || a.Key == "src" {
			n.Attr[i].Val = ""
			u, err := p.base.Parse(strings.TrimSpace(a.Val))
			if err == nil && !strings.HasPrefix(a.Val, "#") && u.Scheme != "data" && u.Scheme != "javascript" {
				n.Attr[i].Val = u.String()
			}
		}
		p.left -= len(n.Attr[i].Val)
	}
}
