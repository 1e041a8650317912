package whatsapptest

import (
	"bytes"
	"compress/zlib"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
)

// HistoryOffer is the phone's notice that old chats can be downloaded.
func HistoryOffer() Letter {
	return history(&waE2E.HistorySyncNotification{SyncType: waE2E.HistorySyncType_RECENT.Enum(), DirectPath: new("/v/history?ccb=11-4")})
}

// firstHistory tells a new device of the account's chat with person 0, who has given it a privacy token.
func (s *Server) firstHistory() Letter {
	s.tokens = map[int][]byte{0: random(16)}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	must(w.Write(encode(&waHistorySync.HistorySync{
		SyncType:      waHistorySync.HistorySync_INITIAL_BOOTSTRAP.Enum(),
		Conversations: []*waHistorySync.Conversation{{ID: new(LID(0).String()), TcToken: s.tokens[0], TcTokenTimestamp: new(uint64(s.now()))}},
	})))
	check(w.Close())
	return history(&waE2E.HistorySyncNotification{
		SyncType: waE2E.HistorySyncType_INITIAL_BOOTSTRAP.Enum(), InitialHistBootstrapInlinePayload: packed.Bytes(),
	})
}

func history(notice *waE2E.HistorySyncNotification) Letter {
	return Letter{From: Self, Content: &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{
		Type: waE2E.ProtocolMessage_HISTORY_SYNC_NOTIFICATION.Enum(), HistorySyncNotification: notice,
	}}}
}
