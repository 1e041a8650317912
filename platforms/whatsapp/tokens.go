package whatsapp

import (
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types/events"

	"github.com/hermesgw/hermes/platforms/wire"
)

// learnTokens has whatsmeow read the first part of the history, which the phone sends once to a
// new device. It holds the privacy tokens of the account's contacts. WhatsApp counts a message
// without one as cold, and may refuse it with error 463. The chats in it are thrown away.
func (c *connection) learnTokens(m *events.Message) {
	notice := m.Message.GetProtocolMessage().GetHistorySyncNotification()
	if notice == nil || notice.GetSyncType() != waE2E.HistorySyncType_INITIAL_BOOTSTRAP || !c.account().is(m.Info.Sender) {
		return
	}
	ctx, cancel := c.during(c.ctx, time.Minute)
	defer cancel()
	if _, err := c.client.DownloadHistorySync(ctx, notice, true); err != nil {
		c.log.Warn("cannot read the privacy tokens from the phone; WhatsApp may refuse messages until people write again", "error", wire.WithoutURL(err))
	}
}
