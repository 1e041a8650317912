package apiserver

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/task"
)

const (
	// retryHeader is how OpenAI's clients number their tries of a request, from 0.
	retryHeader = "X-Stainless-Retry-Count"
	// attemptLife is how long a request's result is kept for its retries.
	attemptLife = time.Hour

	cutShort = "This request was cut short. It is not run again by itself, since its commands may have run: check, and send a new request."
)

// An attempt is a request that a client may send again. It is stored in the commit that
// submits its task, so that no retry runs it twice, even after a crash.
type attempt struct {
	ID      string      `json:"id"` // the task's lane; ids sort by age
	Created time.Time   `json:"created"`
	Digest  string      `json:"digest"` // of the request
	Result  task.Result `json:"result"`
}

var attempts = store.NewExpiring[attempt]("api.attempts")

// identify gives the key that a request shares with its retries, or "" if they cannot be told
// from new requests, and whether this one may be a retry.
func identify(r *http.Request, digest string) (key string, mayRepeat bool) {
	if given := r.Header.Get("Idempotency-Key"); given != "" {
		return fmt.Sprintf("key %x", sha256.Sum256([]byte(given))), true
	}
	if count := r.Header.Get(retryHeader); count != "" {
		return "body " + digest, count != "0"
	}
	return "", false
}

// start submits a task or, for a retry, finds the run of the first try. The caller must leave the run.
func (s *Server) start(r *http.Request, body []byte, t task.Task, streamed bool) (*run, *problem) {
	now := time.Now()
	a := attempt{
		ID: fmt.Sprintf("%016x%s", now.UnixNano(), rand.Text()[:10]), Created: now,
		Digest: fmt.Sprintf("%x%s", sha256.Sum256(body), r.URL.Path), Result: task.Result{Failure: cutShort},
	}
	key, mayRepeat := identify(r, a.Digest)
	fresh := newRun(a, key, streamed)
	admitted, p := s.admit(fresh, mayRepeat)
	if admitted != fresh {
		if p != nil && key != "" && !mayRepeat {
			// The retry of this refusal must not get the answer to an older request that was the same.
			_ = s.DB.Update(func(tx *store.Tx) { forgetAnswer(tx, key) }) // if it does, nothing has run
		}
		return admitted, p
	}
	t.Lane, t.Ref = a.ID, key
	err := s.DB.Update(func(tx *store.Tx) {
		if key != "" {
			attempts.Put(tx, key, a, attemptLife)
		}
		s.Queue.Submit(tx, t)
	})
	if err != nil {
		p = s.storageProblem(err)
		s.end(a.ID, task.Result{Failure: p.Message})
	}
	return fresh, p
}

func forgetAnswer(tx *store.Tx, key string) {
	if old, found := attempts.Get(tx, key); found && old.Result.Failure == "" {
		attempts.Delete(tx, key)
	}
}

// admit gives the run that answers a request: an earlier one, or fresh.
func (s *Server) admit(fresh *run, mayRepeat bool) (*run, *problem) {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	if mayRepeat {
		earlier, err := s.find(fresh.key)
		switch {
		case err != nil:
			return nil, s.storageProblem(err)
		case earlier != nil && earlier.Digest != fresh.Digest:
			return nil, refuse(http.StatusUnprocessableEntity, "idempotency_key_reused", "this Idempotency-Key came with another request; use a new one")
		case earlier != nil:
			earlier.clients.Add(1)
			return earlier, nil
		}
	}
	limit := s.Settings().MaxRuns
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit > 0 && len(s.runs) >= limit {
		return nil, &problem{
			Message: fmt.Sprintf("%d turns are under way; try again, or raise api_server.max_concurrent_runs", len(s.runs)),
			Type:    "rate_limit_error", Code: "rate_limit_exceeded", status: http.StatusTooManyRequests, retry: true,
		}
	}
	fresh.clients.Add(1)
	s.runs[fresh.ID] = fresh
	return fresh, nil
}

// find gives the newest run under way that has a key, or else the one that has ended, or nil.
func (s *Server) find(key string) (found *run, err error) {
	s.mu.Lock()
	for _, r := range s.runs {
		if r.key == key && (found == nil || r.ID > found.ID) {
			found = r
		}
	}
	s.mu.Unlock()
	if found != nil {
		return found, nil
	}
	err = s.DB.View(func(tx *store.Tx) {
		if a, ok := attempts.Get(tx, key); ok {
			found = newRun(a, key, false)
			found.finish(a.Result)
		}
	})
	return found, err
}

// leave cancels a run that nobody waits for any more.
func (s *Server) leave(r *run) {
	if r.clients.Add(-1) > 0 || r.hasEnded() {
		return
	}
	if err := s.DB.Update(func(tx *store.Tx) { s.Queue.Cancel(tx, task.API, r.ID) }); err != nil {
		s.Log.Warn("cannot stop a turn whose client has left", "error", err)
	}
}
