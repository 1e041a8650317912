package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hermesgw/hermes/internal/tools"
)

const (
	maxFrames = 20
	maxIndent = 12
)

// A node belongs to the accessibility tree.
type node struct {
	NodeID            string
	Ignored           bool
	Role, Name, Value value
	Properties        []struct {
		Name  string
		Value value
	}
	ChildIDs         []string
	BackendDOMNodeID int
}

type value struct{ Value json.RawMessage }

func (v value) String() string {
	var text string
	if json.Unmarshal(v.Value, &text) != nil {
		return string(v.Value)
	}
	return text
}

func (n *node) property(name string) string {
	for _, p := range n.Properties {
		if p.Name == name {
			return p.Value.String()
		}
	}
	return ""
}

// isControl reports whether a node gets a ref.
func (n *node) isControl() bool {
	switch n.Role.String() {
	case "link", "button", "textbox", "searchbox", "checkbox", "radio", "combobox", "listbox", "option", "switch",
		"slider", "spinbutton", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "treeitem":
		return true
	}
	return n.property("focusable") == "true"
}

// An outline is a snapshot in the making.
type outline struct {
	tab    *tab
	full   bool
	text   strings.Builder
	known  map[nodeKey]int // the refs of the last snapshot, which stay the same
	refs   map[int]element
	frames int
}

// A tree is the nodes of one frame.
type tree struct {
	frame *frame
	nodes map[string]*node
}

// snapshot describes the page: its controls and headings, and with full its text too.
func (t *tab) snapshot(ctx context.Context, full bool) (string, error) {
	o := outline{tab: t, full: full, known: map[nodeKey]int{}, refs: map[int]element{}}
	t.visit.mu.Lock()
	for ref, e := range t.refs {
		o.known[e.key()] = ref
	}
	status := t.statusText()
	t.visit.mu.Unlock()

	main, root, err := readTree(ctx, &frame{session: t.session}, t.target)
	if err != nil {
		return "", err
	}
	address := root.property("url")
	if strings.HasPrefix(address, "data:") {
		address = "data:"
	}
	fmt.Fprintf(&o.text, "URL: %s%s\nTitle: %s\n", address, status, root.Name)
	o.children(ctx, main, root, place{withText: full})

	t.visit.mu.Lock()
	defer t.visit.mu.Unlock()
	t.refs = o.refs
	return o.text.String(), context.Cause(ctx)
}

func readTree(ctx context.Context, f *frame, frameID string) (tree, *node, error) {
	result, err := call[struct{ Nodes []*node }](ctx, f.session, "Accessibility.getFullAXTree", params{"frameId": frameID})
	if err != nil || len(result.Nodes) == 0 {
		return tree{}, &node{}, err
	}
	t := tree{f, make(map[string]*node, len(result.Nodes))}
	for _, n := range result.Nodes {
		t.nodes[n.NodeID] = n
	}
	return t, result.Nodes[0], nil
}

// A place is where a node stands in the outline.
type place struct {
	depth    int
	withText bool
	said     string // the name and value of the line above, which text need not repeat
}

func (o *outline) children(ctx context.Context, t tree, parent *node, at place) {
	for _, id := range parent.ChildIDs {
		// It goes on past what is shown, so that the cut comes after the redactor.
		if n := t.nodes[id]; n != nil && o.text.Len() < 2*tools.MaxOutput {
			delete(t.nodes, id) // a node is visited once, whatever the tree claims
			o.walk(ctx, t, n, at)
		}
	}
}

func (o *outline) walk(ctx context.Context, t tree, n *node, at place) {
	role, name := n.Role.String(), strings.TrimSpace(n.Name.String())
	switch {
	case n.Ignored:
	case role == "StaticText":
		if at.withText && !strings.Contains(at.said, name) {
			o.line(at, fmt.Sprintf("text %q", name))
		}
		return
	case role == "Iframe":
		o.line(at, fmt.Sprintf("frame %q", name))
		o.enterFrame(ctx, element{t.frame, n.BackendDOMNodeID}, place{depth: at.depth + 1, withText: at.withText})
		return
	case n.isControl() || o.shows(role, name):
		o.line(at, o.describe(t.frame, n))
		at = place{at.depth + 1, at.withText || role == "alert" || role == "status", name + n.Value.String()}
	}
	o.children(ctx, t, n, at)
}

// shows reports whether a node that is not a control gets a line.
func (o *outline) shows(role, name string) bool {
	return slices.Contains([]string{"heading", "dialog", "alertdialog", "alert", "status"}, role) ||
		o.full && (role == "row" || role == "listitem" || role == "image" && name != "")
}

func (o *outline) line(at place, text string) {
	o.text.WriteString(strings.Repeat("  ", min(at.depth, maxIndent)) + "- " + text + "\n")
}

func (o *outline) describe(f *frame, n *node) string {
	words := []string{n.Role.String()}
	if name := strings.TrimSpace(n.Name.String()); name != "" {
		words = append(words, strconv.Quote(name))
	}
	if n.isControl() && n.BackendDOMNodeID != 0 {
		e := element{f, n.BackendDOMNodeID}
		ref := o.known[e.key()]
		if ref == 0 { // numbers are never used again, so a stale ref cannot hit something else
			o.tab.visit.lastRef++
			ref = o.tab.visit.lastRef
		}
		o.refs[ref] = e
		words = append(words, fmt.Sprint("@e", ref))
	}
	for _, state := range []string{"checked", "pressed", "selected", "expanded", "disabled", "required"} {
		if n.property(state) == "true" {
			words = append(words, "["+state+"]")
		}
	}
	if value := n.Value.String(); value != "" {
		words = append(words, "=", strconv.Quote(value))
	}
	return strings.Join(words, " ")
}

// enterFrame adds a frame's content. A frame that cannot be read is left empty.
func (o *outline) enterFrame(ctx context.Context, owner element, at place) {
	if o.frames++; o.frames > maxFrames {
		return
	}
	described, err := call[struct{ Node struct{ FrameID string } }](ctx, owner.frame.session, "DOM.describeNode", params{"backendNodeId": owner.node})
	id := described.Node.FrameID
	if err != nil || id == "" {
		return
	}
	t, root, err := readTree(ctx, owner.frame, id)
	if isRefusal(err) { // it runs in another process
		t, root, err = readTree(ctx, &frame{o.tab.attach(ctx, id), &owner}, id)
	}
	if err == nil && isWebPage(root.property("url")) {
		o.children(ctx, t, root, at)
	}
}

// attach gives the session of a frame in another process, or if it cannot, the tab's.
func (t *tab) attach(ctx context.Context, frameID string) session {
	if s, ok := t.frames[frameID]; ok && s.do(ctx, "Target.getTargetInfo", nil) == nil {
		return s
	}
	attached, err := call[struct{ SessionID string }](ctx, t.session, "Target.attachToTarget", params{"targetId": frameID, "flatten": true})
	if err != nil {
		return t.session
	}
	t.frames[frameID] = session{t.conn, attached.SessionID}
	return t.frames[frameID]
}
