package terminal

import "strings"

// A Deletion is how /quit --delete is carried out.
type Deletion struct {
	// Confirms reports whether to ask first, and StopConfirming saves the answer "always".
	Confirms       func() bool
	StopConfirming func() error
	// Order has the conversation deleted once the gateway has closed.
	Order func()
}

const deleteQuestion = "/quit --delete erases this conversation for good. The files that it made stay."

// A farewell is what a line says about leaving.
type farewell struct {
	leaves, asks bool
	refusal      string
}

// parseQuit reads /quit and /exit, and orders a deletion that needs no question. It gives
// the zero value for any other line.
func parseQuit(line string, d *Deletion) farewell {
	words := strings.Fields(strings.ToLower(line))
	switch {
	case len(words) == 0 || (words[0] != "/quit" && words[0] != "/exit"):
		return farewell{}
	case len(words) == 1:
		return farewell{leaves: true}
	case len(words) > 2 || words[1] != "--delete":
		return farewell{refusal: "Use /quit to leave, or /quit --delete to erase the conversation too."}
	case d == nil:
		return farewell{refusal: "Only hermes chat can do that. Here, /new erases the conversation and /quit leaves."}
	case d.Confirms():
		return farewell{asks: true}
	}
	d.Order()
	return farewell{leaves: true}
}
