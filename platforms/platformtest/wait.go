package platformtest

import (
	"testing"
	"time"
)

const longestWait = 20 * time.Second

// Until returns once done is true, and ends the test if that takes too long.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longestWait); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Receive takes from c, and ends the test if that takes too long.
func Receive[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(longestWait):
		t.Fatalf("gave up waiting for a %T", value)
	}
	return value
}
