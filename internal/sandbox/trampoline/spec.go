package trampoline

import "strconv"

// Env is the whole environment of a trampoline. It marks the process as one.
var Env = []string{marker + "=1", "GOMAXPROCS=1"}

const marker = "HERMES_TRAMPOLINE"

// ControlFD is a stream socket that a trampoline inherits; standard output and error go to the command.
// The daemon sends a Spec and the trampoline sends reports. When the daemon stops sending, by
// choice or by dying, the command is killed.
const ControlFD = 3

// A report is two bytes: one of these, and a value.
const (
	// Listening comes with the socket on which the command expects its proxy.
	Listening = 'L'
	// Failed means that the command did not start. The reason follows, up to the end of the stream.
	Failed = 'F'
	// Exited has the exit code. Every process of the command is gone.
	Exited = 'X'
	// ExitedWithStrays is Exited where some processes outlived the shell and were killed.
	ExitedWithStrays = 'S'
)

// A Spec says what to run and how to confine it.
type Spec struct {
	Dir       string // a real path
	Args, Env []string
	// Input says that the command gets the trampoline's standard input, and Terminal that
	// this becomes its controlling terminal.
	Input, Terminal bool

	// The rest is for Linux.

	// Filter is a seccomp program. Without one the command is not confined.
	Filter string
	// ruleset is Landlock's. With a Filter it comes beside the spec's first byte. The daemon
	// fills it while the trampoline mounts, and then sends one more byte.
	ruleset int
	// Brokered are the calls that Filter passes to the trampoline.
	Brokered []Call
	// Writable are the trees in which those calls may change modes and owners.
	Writable []string

	// Namespaces says that the trampoline was started in new mount and process namespaces.
	Namespaces bool
	// UIDMap and GIDMap are set if it has a new user namespace too.
	UIDMap, GIDMap string
	Mounts         []Mount
	// Loopback says that it has a new network namespace. ProxyPort, if set, is listened on there.
	Loopback  bool
	ProxyPort int
}

// A Call is a system call.
type Call struct {
	Number int
	Name   string
}

// A Mount is one change to a tree that is otherwise read-only.
type Mount struct {
	Path   string
	Kind   MountKind
	Folder bool
	// Rights are the Landlock rights to give on a new file system.
	Rights int
}

// A MountKind says what a Mount puts at its path.
type MountKind int

// The kinds of mount. The last three are new file systems.
const (
	Cover MountKind = iota
	BindReadOnly
	BindWritable
	Processes
	Terminals
	Memory
)

// Encode returns the spec as the trampoline reads it: a length, then the fields.
func (s *Spec) Encode() []byte {
	var head, body codec
	s.fields(&body)
	size := len(body.data)
	head.number(&size)
	return append(head.data, body.data...)
}

func (s *Spec) fields(c *codec) {
	c.text(&s.Dir)
	list(c, &s.Args, c.text)
	list(c, &s.Env, c.text)
	c.flag(&s.Input)
	c.flag(&s.Terminal)
	c.text(&s.Filter)
	list(c, &s.Brokered, func(call *Call) {
		c.number(&call.Number)
		c.text(&call.Name)
	})
	list(c, &s.Writable, c.text)
	c.flag(&s.Namespaces)
	c.text(&s.UIDMap)
	c.text(&s.GIDMap)
	list(c, &s.Mounts, func(m *Mount) {
		c.text(&m.Path)
		c.number((*int)(&m.Kind))
		c.flag(&m.Folder)
		c.number(&m.Rights)
	})
	c.flag(&s.Loopback)
	c.number(&s.ProxyPort)
}

// A codec writes fields or reads them, so that one list of fields serves both ways.
// The standard encodings import too much (see the package comment).
type codec struct {
	data    []byte
	reading bool
}

func (c *codec) number(n *int) {
	if c.reading {
		*n, c.data = int(c.data[0])|int(c.data[1])<<8|int(c.data[2])<<16|int(c.data[3])<<24, c.data[4:]
	} else {
		c.data = append(c.data, byte(*n), byte(*n>>8), byte(*n>>16), byte(*n>>24))
	}
}

func (c *codec) text(s *string) {
	n := len(*s)
	c.number(&n)
	if c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *codec) flag(b *bool) {
	s := strconv.FormatBool(*b)
	c.text(&s)
	*b = s == "true"
}

func list[T any](c *codec, items *[]T, each func(*T)) {
	n := len(*items)
	c.number(&n)
	if c.reading {
		*items = make([]T, n)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}
