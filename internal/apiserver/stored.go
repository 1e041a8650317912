package apiserver

import (
	"net/http"
	"slices"
	"time"

	"github.com/hermesgw/hermes/internal/httpd"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	// The newest response of each named conversation is counted apart from the rest.
	keptResponses, keptConversations = 100, 200
	// lostMemory is how long the name of a conversation that was pushed out is refused.
	lostMemory          = 90 * 24 * time.Hour
	maxConversationName = 256
)

var (
	responses = store.NewTable[response]("api.responses")
	// latest has the id of each named conversation's newest response.
	latest = store.NewTable[string]("api.conversations")
	lost   = store.NewExpiring[bool]("api.lost")
)

func unknownResponse() *problem {
	return refuse(http.StatusNotFound, "response_not_found", "no stored response has this id; only the latest %d are kept, so send the whole conversation", keptResponses)
}

// history gives the conversation that a response continues.
func (s *Server) history(re response) (messages []message, p *problem) {
	if re.Previous != "" && re.Conversation != "" || len(re.Conversation) > maxConversationName {
		return nil, invalid("give either previous_response_id, or a conversation of at most %d bytes", maxConversationName)
	}
	var previous response
	var found, wasLost bool
	err := s.DB.View(func(tx *store.Tx) {
		id, _ := latest.Get(tx, re.Conversation)
		_, wasLost = lost.Get(tx, re.Conversation)
		previous, found = responses.Get(tx, id+re.Previous)
	})
	switch {
	case err != nil:
		return nil, s.storageProblem(err)
	case !found && re.Previous != "":
		return nil, unknownResponse()
	case wasLost:
		return nil, refuse(http.StatusNotFound, "conversation_not_found",
			"this conversation is no longer stored; only the latest %d are kept, so send it whole under a new name", keptConversations)
	}
	for _, m := range previous.History {
		messages = append(messages, textMessage(m.Role, m.Text))
	}
	if found {
		messages = append(messages, textMessage(llm.Assistant, previous.Text))
	}
	return messages, nil
}

// keep stores a response. If it cannot, the client still gets its answer.
func (s *Server) keep(re response) {
	for i, m := range re.History {
		re.History[i].Text = s.Redact(m.Text)
	}
	err := s.DB.Update(func(tx *store.Tx) {
		if _, isRetry := responses.Get(tx, re.ID); isRetry {
			return
		}
		responses.Put(tx, re.ID, re)
		if re.Conversation != "" {
			latest.Put(tx, re.Conversation, re.ID)
		}
		makeRoom(tx)
	})
	if err != nil {
		s.Log.Error("a response was not stored", "error", err)
	}
}

// makeRoom removes the oldest responses. Their ids are in the order of time.
func makeRoom(tx *store.Tx) {
	names := map[string]string{}
	for name, id := range latest.Scan(tx, "") {
		names[id] = name
	}
	ids := responses.Keys(tx, "")
	if len(names) > keptConversations {
		oldest := ids[slices.IndexFunc(ids, func(id string) bool { return names[id] != "" })]
		forget(tx, oldest)
		lost.Put(tx, names[oldest], true, lostMemory)
	}
	if ids = slices.DeleteFunc(ids, func(id string) bool { return names[id] != "" }); len(ids) > keptResponses {
		forget(tx, ids[0])
	}
}

func forget(tx *store.Tx, id string) bool {
	re, found := responses.Get(tx, id)
	responses.Delete(tx, id)
	if newest, _ := latest.Get(tx, re.Conversation); found && newest == id {
		latest.Delete(tx, re.Conversation)
	}
	return found
}

func (s *Server) getResponse(w http.ResponseWriter, r *http.Request) *problem {
	var re response
	var found bool
	if err := s.DB.View(func(tx *store.Tx) { re, found = responses.Get(tx, r.PathValue("id")) }); err != nil {
		return s.storageProblem(err)
	}
	if !found {
		return unknownResponse()
	}
	httpd.JSON(w, http.StatusOK, re.object("completed"))
	return nil
}

func (s *Server) deleteResponse(w http.ResponseWriter, r *http.Request) *problem {
	var found bool
	if err := s.DB.Update(func(tx *store.Tx) { found = forget(tx, r.PathValue("id")) }); err != nil {
		return s.storageProblem(err)
	}
	if !found {
		return unknownResponse()
	}
	httpd.JSON(w, http.StatusOK, object{"id": r.PathValue("id"), "object": "response", "deleted": true})
	return nil
}
