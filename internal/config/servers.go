package config

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
)

// A Listener says whether and where one of the gateway's HTTP servers listens.
type Listener struct {
	Enabled bool
	Host    string // empty for every interface
	Port    int
}

// Address is the host and the port.
func (l Listener) Address() string { return net.JoinHostPort(l.Host, strconv.Itoa(l.Port)) }

func (l *Listener) table(on func(leaf string, variables ...string) []string, host, number string) []*key {
	bare := func(s string) (string, error) { return strings.Trim(s, "[]"), nil }
	return []*key{
		{names: on("enabled", "ENABLED"), field: boolean(&l.Enabled)},
		{names: on("host", "HOST"), field: scalar(&l.Host, bare, verbatim), def: host, rare: true},
		{names: on("port", "PORT"), field: port(&l.Port), def: number, rare: true},
	}
}

func (d *draft) httpTable(doc *document) []*key {
	return slices.Concat(d.webhookTable(doc), d.apiServerTable(), d.monitorTable())
}

func (d *draft) monitorTable() []*key {
	return []*key{{names: names("GATEWAY_MONITOR_ADDRESS", "monitor.address"), field: scalar(&d.Monitor, parseListener, Listener.Address), rare: true}}
}

// parseListener reads HOST:PORT, or a port on loopback.
func parseListener(s string) (Listener, error) {
	if !strings.Contains(s, ":") {
		s = "127.0.0.1:" + s
	}
	host, digits, _ := net.SplitHostPort(s) // on an error, the port is empty
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return Listener{}, errors.New("must be a port, or a host and a port such as 0.0.0.0:9090")
	}
	return Listener{Enabled: true, Host: host, Port: int(port)}, nil
}

// listeners are those of the HTTP servers that are on.
func (s *Settings) listeners() (on [3]Listener) {
	for i, l := range [...]Listener{s.Webhooks.Listener, s.APIServer.Listener, s.Monitor} {
		if l.Enabled {
			on[i] = l
		}
	}
	return on
}

// Listens reports whether any of the HTTP servers is on.
func (s *Settings) Listens() bool { return s.listeners() != [3]Listener{} }
