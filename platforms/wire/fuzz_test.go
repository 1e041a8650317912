package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hermesgw/hermes/platforms"
)

func FuzzBaseURL(f *testing.F) {
	for _, setting := range []string{"", " HTTP://a.test:8/b// ", "https://u:p@[::1]/%2F", "http://a.test?", "//a.test"} {
		f.Add(setting)
	}
	f.Fuzz(func(t *testing.T, setting string) {
		base, ok := BaseURL(setting, "https://standard.test/")
		if !ok {
			return
		}
		u, err := url.Parse(base.String() + "/" + secret)
		if err != nil || u.Host != base.Host || u.Path != base.Path+"/"+secret {
			t.Errorf("a path after %q gives %#v (%v)", base, u, err)
		}
	})
}

// FuzzAnswer has a server in memory read a request and answer with anything.
func FuzzAnswer(f *testing.F) {
	for _, answer := range []string{
		"", "POST /" + secret + " HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + secret + "\r\n\r\n",
		"HTTP/1.1 307 Moved\r\nLocation: http://elsewhere.test/%" + secret + "\r\n\r\n",
	} {
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		client, dials := NewClient(secret), 0
		defer client.CloseIdleConnections()
		pool := client.Transport.(*Transport).pool
		pool.Proxy = nil
		pool.DialContext = func(context.Context, string, string) (net.Conn, error) {
			dials++
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
					_, _ = io.Copy(io.Discard, request.Body)
					_, _ = io.WriteString(far, answer)
				}
			}()
			return near, nil
		}
		err := post(t.Context(), client, "http://platform.test")
		if dials != 1 || err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("%d requests, and %v", dials, err)
		}
		refused := false
		if response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(answer)), nil); err == nil {
			refused = response.StatusCode/100 != 2
			response.Body.Close()
		}
		if err != nil && !refused && !errors.Is(err, platforms.ErrUnknownOutcome) {
			t.Errorf("a request that left and was not refused gave %v", err)
		}
	})
}
