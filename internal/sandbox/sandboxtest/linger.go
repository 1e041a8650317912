package sandboxtest

import (
	"bytes"
	"os"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/sandbox"
)

// Linger starts a command that outlasts the test's patience, on a backend whose processes are
// this machine's. wait gives the error of Run.
func (s Shell) Linger(timeout time.Duration) (ended func() bool, wait func() error) {
	output, result := s.start(s.Context(), sandbox.Job{Timeout: timeout, Command: `env -i PATH="$PATH" sleep 100 & echo $!; wait`})
	output.Await(s, "\n")
	status := "/proc/" + strings.TrimSpace(output.String()) + "/stat"
	ended = func() bool {
		stat, err := os.ReadFile(status)
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	}
	return ended, func() error { _, err := result(); return err }
}

// ExpectTimeoutAfter wants a command ended in its time, though cut has put it out of the backend's reach for good.
func (s Shell) ExpectTimeoutAfter(cut func()) {
	ended, wait := s.Linger(2 * time.Second)
	cut()
	_ = wait() // an error, unless this machine is so slow that the timeout came first
	Eventually(s, "the command's end", ended)
}
