package netguard

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
)

// FuzzHost only judges names. It looks none up and dials nothing.
func FuzzHost(f *testing.F) {
	for _, host := range []string{"A.Example.", "bücher.example", "xn--a", "[::ffff:10.0.0.1]", "0x7f.1", "*.a.example", "https://a.example:8/b # c"} {
		f.Add(host)
	}
	open := rules{allowPrivate: true, blocked: newBlocklist(nil)}
	f.Fuzz(func(t *testing.T, host string) {
		listed := rules{allowPrivate: true, blocked: newBlocklist([]string{host})}
		name, err := open.checkHost(host)
		if err != nil {
			return
		}
		if again, err := open.checkHost(name); err != nil || again != name {
			t.Fatalf("%q was judged, but reads as %q (%v)", name, again, err)
		}
		if _, err := listed.checkHost(host); !errors.Is(err, ErrRefused) {
			t.Fatal("it passes a blocklist that names it")
		}
	})
}

// FuzzProxy speaks to a proxy in memory, whose resolver and dialler are the test's own.
func FuzzProxy(f *testing.F) {
	for _, request := range []string{
		get, connect, "CONNECT blocked.test:443 HTTP/1.1\r\n\r\n", "CONNECT 127.0.0.1:80 HTTP/1.1\r\n\r\n",
		"GET http://site.test@[::1]/ HTTP/1.1\r\nHost: site.test\r\n\r\n" + get, "GET / HTTP/1.1\r\nHost: site.test\r\n\r\n",
	} {
		f.Add(request)
	}
	f.Fuzz(func(t *testing.T, request string) {
		synctest.Test(t, func(t *testing.T) {
			g, p := reaching(nil), &pipes{conns: make(chan net.Conn)}
			g.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
				if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsGlobalUnicast() || to.Addr().IsPrivate() {
					t.Errorf("it dials %s", address)
				}
				return nil, errOffline
			}
			serve(t, g, p)
			if answer := p.open(request)(); answer != "" && !strings.HasPrefix(answer, "HTTP/1.") || strings.HasPrefix(answer, established) {
				t.Errorf("with nothing in reach, it answers %q", answer)
			}
		})
	})
}
