package apiserver

import (
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
	"github.com/hermesgw/hermes/platforms"
)

// Ended implements task.Source.
func (s *Server) Ended(tx *store.Tx, t task.Task, result task.Result) string {
	stored, found := attempts.Get(tx, t.Ref)
	isLatest := !found || stored.ID == t.Lane
	// A task without a run was cut short by a restart, as its record says.
	if r := s.underWay(t.Lane); r != nil && t.Ref != "" && isLatest {
		ended := r.attempt
		ended.Result = result
		attempts.Put(tx, t.Ref, ended, attemptLife)
	}
	tx.OnCommit(func() { s.end(t.Lane, result) })
	return ""
}

// Undelivered implements task.Source. No answer of the API goes to a chat.
func (s *Server) Undelivered(*store.Tx, string, platforms.Chat, string) {}

// Stream implements task.Streamer.
func (s *Server) Stream(t task.Task) func(soFar string) {
	r := s.underWay(t.Lane)
	if r == nil || !r.streamed {
		return nil
	}
	r.nextCall()
	return r.grow
}

func (s *Server) end(id string, result task.Result) {
	s.mu.Lock()
	r := s.runs[id]
	delete(s.runs, id)
	s.mu.Unlock()
	if r != nil {
		r.finish(result)
	}
}

func (s *Server) underWay(id string) *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[id]
}
