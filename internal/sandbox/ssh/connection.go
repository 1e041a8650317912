package ssh

import (
	"errors"
	"time"

	"golang.org/x/crypto/ssh"
)

var errDropped = errors.New("the connection was dropped")

// A connection is a client that is kept alive, and whose end is noticed.
type connection struct {
	*ssh.Client
	ended chan struct{}
}

func watch(client *ssh.Client) *connection {
	c := &connection{Client: client, ended: make(chan struct{})}
	go func() {
		_ = c.Wait()
		close(c.ended)
	}()
	go c.keepAlive()
	return c
}

// open starts a session. NewSession alone waits forever if it is called just as the connection drops:
// the library closes its channels before it fails its writes.
func (c *connection) open() (*ssh.Session, error) {
	var session *ssh.Session
	opened := make(chan error, 1)
	go func() {
		var err error
		session, err = c.NewSession()
		opened <- err
	}()
	select {
	case err := <-opened:
		return session, err
	case <-c.ended:
		return nil, errDropped
	}
}

func (c *connection) keepAlive() {
	for {
		select {
		case <-c.ended:
			return
		case <-time.After(keepAliveEvery):
		}
		c.answers()
	}
}

// answers probes the connection, and drops it if the answer is overdue.
func (c *connection) answers() bool {
	giveUp := time.AfterFunc(keepAliveEvery, func() { c.Close() })
	defer giveUp.Stop()
	_, _, err := c.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}
