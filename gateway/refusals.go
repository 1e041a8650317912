package gateway

import (
	"hash/crc32"
	"strconv"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms"
)

// A refusal is the latest message that was refused in a conversation. An adapter that catches
// up brings recent messages again, and those must stay refused once their sender is admitted.
type refusal struct {
	Conversation string             `json:"conversation"`
	Position     platforms.Position `json:"position"`
}

// refusals has a fixed number of slots, so that strangers cannot make it grow.
var refusals = store.NewTable[refusal]("refusals")

func refusalSlot(conversation string) string {
	const slots = 1024
	return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(conversation)) % slots))
}

func (g *Gateway) wasRefused(tx *store.Tx, in incoming) bool {
	if in.Press != nil || !g.links[in.Chat.Platform].catchesUp.Load() {
		return false
	}
	r, _ := refusals.Get(tx, refusalSlot(in.conversation()))
	return r.Conversation == in.conversation() && !in.Position.After(r.Position)
}
