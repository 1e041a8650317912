package local

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"github.com/hermesgw/hermes/internal/pathguard"
)

// A tier is a way to confine commands. macOS has one: a Seatbelt profile.
type tier struct{}

func tiers() ([]*tier, error) { return []*tier{{}}, nil }

func (*tier) String() string        { return "Seatbelt" }
func (*tier) canFilter() bool       { return true }
func (*tier) canGrantSockets() bool { return true }

// lay has nothing to do: a profile is made whole.
func (*tier) lay(*launch) error { return nil }

// baseProfile denies all but what any program needs. In a profile the last rule that matches wins.
const baseProfile = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-read-metadata)
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.trustd.agent"))
`

// devicesProfile follows the policy's rules, which close /dev.
const devicesProfile = `(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
`

const openNetworkProfile = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`

// prepare starts the proxy, on the one port that the profile will allow.
func (*tier) prepare(l *launch) error {
	if l.network != filtered {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	l.closers = append(l.closers, listener)
	l.proxyURL = "http://" + listener.Addr().String()
	go l.opts.ServeProxy(listener)
	return nil
}

// send gives the trampoline a spec that runs the shell under a profile of the policy.
func (*tier) send(l *launch, policy *pathguard.Policy, control *net.UnixConn) error {
	var profile strings.Builder
	profile.WriteString(baseProfile)
	rules := policy.Rules()
	for _, rule := range rules {
		switch path := quote(rule.Path); rule.Access {
		case pathguard.Hidden:
			fmt.Fprintf(&profile, "(deny file-read-data file-read-xattr file-write* (subpath %s))\n", path)
		case pathguard.Read:
			fmt.Fprintf(&profile, "(allow file-read-data file-read-xattr (subpath %s))\n(deny file-write* (subpath %[1]s))\n", path)
		case pathguard.Write:
			fmt.Fprintf(&profile, "(allow file-read-data file-read-xattr file-write* (subpath %s))\n", path)
		}
	}
	// Rules go by path, so no folder above one may be renamed.
	for _, rule := range rules {
		for dir := rule.Path; dir != "/"; dir = filepath.Dir(dir) {
			if policy.Access(dir) == pathguard.Write {
				fmt.Fprintf(&profile, "(deny file-write-unlink (literal %s))\n", quote(dir))
			}
		}
	}
	profile.WriteString(devicesProfile)
	switch l.network {
	case open:
		profile.WriteString(openNetworkProfile)
	case filtered:
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%s\"))\n", l.proxyURL[strings.LastIndexByte(l.proxyURL, ':')+1:])
	}
	for _, socket := range policy.Sockets {
		fmt.Fprintf(&profile, "(allow network-outbound (subpath %s))\n", quote(socket))
	}
	l.spec.Args = append([]string{"/usr/bin/sandbox-exec", "-p", profile.String()}, l.spec.Args...)
	_, err := control.Write(l.spec.Encode())
	return err
}

func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}
