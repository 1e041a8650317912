package ssh

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

func (e *Engine) connect(ctx context.Context) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectWithin)
	defer cancel()
	signers, err := e.signers(ctx)
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: e.opts.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)}}
	if err := e.verifyHost(config); err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", e.address())
	if err != nil {
		return nil, fmt.Errorf("cannot connect; check TERMINAL_SSH_HOST and TERMINAL_SSH_PORT: %w", err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	client, channels, requests, err := ssh.NewClientConn(conn, e.address(), config)
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, fmt.Errorf("the host refused the key; add its public half to ~/.ssh/authorized_keys of %s there, or check TERMINAL_SSH_USER and TERMINAL_SSH_KEY", e.opts.User)
	}
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(client, channels, requests), nil
}

// signers gives the keys of the files, and then the agent's, which work until ctx ends.
func (e *Engine) signers(ctx context.Context) (signers []ssh.Signer, _ error) {
	var problems []error
	for _, file := range e.opts.Keys {
		data, err := os.ReadFile(file)
		if err == nil {
			var signer ssh.Signer
			if signer, err = ssh.ParsePrivateKey(data); err == nil {
				signers = append(signers, signer)
			}
		}
		if err != nil && (len(e.opts.Keys) == 1 || !errors.Is(err, fs.ErrNotExist)) {
			problems = append(problems, fmt.Errorf("%s: %w", file, err))
		}
	}
	if e.opts.Agent != "" {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", e.opts.Agent)
		if err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
			var held []ssh.Signer
			held, err = agent.NewClient(conn).Signers()
			signers = append(signers, held...)
		}
		problems = append(problems, err)
	}
	if len(signers) == 0 {
		advice := errors.New("there is no key to log in with; set TERMINAL_SSH_KEY to a key without a passphrase, or load one into ssh-agent")
		return nil, errors.Join(append([]error{advice}, problems...)...)
	}
	return signers, nil
}

// verifyHost accepts only a key that someone has vouched for. Nobody is at hand to compare a
// fingerprint, and the first connection already carries credentials.
func (e *Engine) verifyHost(config *ssh.ClientConfig) error {
	// The order of OpenSSH, so that the key is the one whose fingerprint it shows.
	config.HostKeyAlgorithms = []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	if e.opts.HostKey != "" {
		config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if ssh.FingerprintSHA256(key) != e.opts.HostKey {
				return changedKey(key, "TERMINAL_SSH_HOST_KEY")
			}
			return nil
		}
		return nil
	}
	known, err := knownhosts.New(slices.DeleteFunc(slices.Clone(e.opts.KnownHosts), func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, fs.ErrNotExist)
	})...)
	if err != nil {
		return fmt.Errorf("%w; mend that file, or set TERMINAL_SSH_HOST_KEY", err)
	}
	if kinds := e.knownKinds(known); kinds != nil {
		config.HostKeyAlgorithms = kinds
	}
	config.HostKeyCallback = func(host string, address net.Addr, key ssh.PublicKey) error {
		var refusal *knownhosts.KeyError
		if err := known(host, address, key); !errors.As(err, &refusal) {
			return err
		} else if len(refusal.Want) > 0 {
			return changedKey(key, fmt.Sprintf("%s:%d", refusal.Want[0].Filename, refusal.Want[0].Line))
		}
		return fmt.Errorf("the host's key is not known, so nothing was sent. If ssh-keygen -lf on that machine's key in /etc/ssh "+
			"prints %s, an operator can set TERMINAL_SSH_HOST_KEY to that, or connect once with ssh", ssh.FingerprintSHA256(key))
	}
	return nil
}

// knownKinds lists the algorithms of the host's keys on file, since a key of another kind would look like a change.
func (e *Engine) knownKinds(known ssh.HostKeyCallback) (kinds []string) {
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // the size is right
	var refusal *knownhosts.KeyError
	if !errors.As(known(e.address(), &net.TCPAddr{}, nobodys), &refusal) {
		return nil
	}
	for _, want := range refusal.Want {
		if kind := want.Key.Type(); kind == ssh.KeyAlgoRSA {
			kinds = append(kinds, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func changedKey(key ssh.PublicKey, where string) error {
	return fmt.Errorf("the host's key has changed to %s, so nothing was sent: another machine may be posing as it. "+
		"If it was reinstalled, an operator has to correct %s", ssh.FingerprintSHA256(key), where)
}
