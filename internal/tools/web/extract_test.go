package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/netguard"
	"github.com/hermesgw/hermes/internal/tools"
)

func read(t testing.TB, o Options, urls ...string) tools.Result {
	t.Helper()
	arguments, _ := json.Marshal(map[string][]string{"urls": urls})
	return use(t, o, authz.Guest, "web_extract", string(arguments))
}

// readBody gives the output and the error for one answer.
func readBody(t testing.TB, contentType, body string) string {
	o, _ := options(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		_, _ = io.WriteString(w, body)
	})
	r := read(t, o, "http://site.test/docs/page")
	return r.Output + r.Error
}

func TestMarkdown(t *testing.T) {
	got := readBody(t, "text/html", `<!doctype html><title>A &amp; B</title><style>p{color:red}</style>
		<nav>menu</nav><header>banner</header><main><h1>Heading</h1><script>alert("<p>code")</script>
		<p>Some <strong>bold</strong> and <a href="../next?a=1&amp;b=2">a link</a>, <a href="#top">top</a>, <span>top_secret</span>/value_1.</p>
		<p hidden>unseen</p><img src="data:image/png;base64,AAAA"><img src="/i.png" alt="A cat"><svg><title>icon</title></svg>
		<ul><li>one<ul><li>two</ul></ul><pre><code>if a &lt; b {
  <span>go</span>()
}</code></pre>
		<table><tr><th>A<th colspan=2>B<th>C<tr><td rowspan=2>1<td>2<td>x|y<td>4<tr><td>5</table>
		<table><tr><td><h2>Left</h2>left<td>right</table></main>`)
	expect(t, got, "[Untrusted content", "from http://site.test/docs/page", "Title: A & B", "# Heading",
		"Some **bold** and [a link](http://site.test/next?a=1&b=2), top, [REDACTED].", "[A cat](http://site.test/i.png)",
		"- one\n", "  - two", "```\nif a < b {\n  go()\n}\n```",
		"| A | B |  | C |\n|---|---|---|---|\n| 1 | 2 | x\\|y | 4 |\n|  | 5 |", "## Left\n\nleft\n\nright",
		"!menu", "!banner", "!alert", "!color", "!unseen", "!base64", "!icon")
}

func TestTypesAndCharsets(t *testing.T) {
	late := strings.Repeat(" ", 2000) + "naïve"
	for _, tt := range []struct{ contentType, body, want string }{
		{"text/plain", "a <b> *c*", "\na <b> *c*\n"},
		{"text/markdown", "# a_b", "\n# a_b\n"},
		{"application/ld+json", `{"a":"` + late + `"}`, "naïve"},
		{"text/html", "<p>" + late, "naïve"},
		{"text/html", "<p>caf\xe9 au lait", "café"},
		{"text/html; charset=shift_jis", "<p>\x93\xfa\x96\x7b", "日本"},
		{"text/html", "<meta charset=koi8-r><p>\xcd\xc9\xd2", "мир"},
		{"text/plain", "\xff\xfeh\x00i\x00", "\nhi\n"},
		{"", "<html><h1>Sniffed", "# Sniffed"},
		{"text/html", "<title>App</title><div id=app></div>", "may need JavaScript"},
		{"application/pdf", "%PDF-1.7", "application/pdf"},
		{"image/png", png, "vision_analyze"},
	} {
		expect(t, readBody(t, tt.contentType, tt.body), tt.want)
	}
}

func TestRefusals(t *testing.T) {
	o, network := options(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/go":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/leak":
			http.Redirect(w, r, "/?"+secret, http.StatusFound)
		case "/broken":
			w.Header().Set("Location", "http://reached words/")
			w.WriteHeader(http.StatusFound)
		case "/gone":
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, "reached ", r.Host, r.Referer(), ".")
		}
	})
	t.Setenv("HTTP_PROXY", "http://missing.test")
	for address, want := range map[string]string{
		"http://intranet.test/": "allow_private_urls", "http://self.test/": "allow_private_urls", "http://127.0.0.1/": "allow_private_urls",
		"http://a.blocked.test/": "website_blocklist", "http://missing.test/": "does not resolve", "http://pаypal.test/": "look-alike",
		"file:///a": "only http", "ftp://site.test/": "only http", "http://site.test/loop": "more than 10 times", "http://site.test/gone": "404",
		"http://site.test/?" + secret: "secrets", "http://site.test/?%&" + url.QueryEscape(url.QueryEscape(secret)): "secrets",
		"http://site.test/leak": "secrets", "https://site.test/": "certificate", "http://site.test/broken": "was broken",
	} {
		for _, u := range []string{address, "http://site.test/go?to=" + url.QueryEscape(address)} {
			r := read(t, o, u)
			expect(t, r.Output+r.Error, want, "!reached", "!"+secret)
		}
	}
	expect(t, read(t, o).Error, "1 to 5")
	expect(t, read(t, o, make([]string, 6)...).Error, "1 to 5")

	r := read(t, o, "http://site.test/go?to=http://other.test/", "http://intranet.test/")
	expect(t, r.Output, "Redirected to http://other.test/", "reached other.test.")
	expect(t, r.Note, "http://intranet.test/: refused")
	network.SetPolicy(netguard.Policy{AllowPrivate: true})
	expect(t, read(t, o, "http://intranet.test/").Output, "reached intranet.test")
	network.SetPolicy(netguard.Policy{})
	expect(t, read(t, o, "http://intranet.test/").Error, "allow_private_urls")
}

func TestEndlessPages(t *testing.T) {
	o, _ := options(t, func(w http.ResponseWriter, r *http.Request) {
		out := io.Writer(w)
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			out = gzip.NewWriter(w)
		}
		chunk := []byte(strings.Repeat("éé "+secret, 1000))
		for err := error(nil); err == nil; {
			_, err = out.Write(chunk)
		}
	})
	got := read(t, o, "http://site.test/", "http://site.test/gzip").Output
	expect(t, got, "éé [REDACTED]", "[cut]", "!top_")
	if len(got) > tools.MaxOutput+1000 || strings.Count(got, "[End of untrusted") != 2 {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestSlowPages(t *testing.T) {
	o, _ := options(t, nil)
	for sent, want := range map[string]string{"": "did not answer in time", "HTTP/1.1 200 OK\r\n\r\nthe start": "the start\n[The rest did not arrive"} {
		synctest.Test(t, func(t *testing.T) {
			o.Guard.Dial = func(context.Context, string, string) (net.Conn, error) {
				near, far := net.Pipe()
				go func() {
					_, _ = far.Read(make([]byte, 4096))
					_, _ = io.WriteString(far, sent)
				}()
				return near, nil
			}
			began := time.Now()
			r := read(t, o, "http://site.test/")
			expect(t, r.Output+r.Error, want)
			if took := time.Since(began); took != fetchTimeout {
				t.Errorf("it took %v", took)
			}
		})
	}
}

// awkwardPages are small or plain, and would take gigabytes to convert as they are.
func awkwardPages() map[string]string {
	fill := func(s string) string { return strings.Repeat(s, maxText/len(s)) }
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	long := strings.Repeat("x", maxLink-10)
	return map[string]string{
		"deep":       "word" + fill("<div>"),
		"formatting": "<p>" + unclosed.String() + "<i><i><i><code><code><code><a href=" + long + ">" + fill("<p>word"),
		"quotes":     strings.Repeat("<blockquote><ul><li>", 150) + "<pre>word" + fill("x\n"),
		"spans":      "<table>" + fill("<tr><td colspan=30000 rowspan=30000>word"),
		"ragged":     "<table><tr>" + strings.Repeat("<td>word", 5000) + fill("<tr><td>x"),
		"links":      "<base href=/" + long + "/>" + fill("<a href=a>word</a>"),
		"inline":     fill("<b>word</b><b>x</b>"),
		"ticks":      "<code>word" + fill("` "),
		"attributes": "word<p " + fill("a1 b2 ") + ">",
		"strays":     fill("word" + long[:100] + "</li>"),
		"fostered":   "<table>" + fill("word"+long[:100]+"<tr>"),
		"selected":   "word<select>" + fill(long[:100]+"</li>"),
		"wrapped":    strings.Repeat("<b><h1><i><a href=a><object>", 100) + fill("word "+long[:100]+"<p>"),
		"svg":        "word<svg><title><p>" + unclosed.String() + fill("<p>word"),
		"brackets":   "word" + fill("<<u>"),
	}
}

var site = &url.URL{Scheme: "http", Host: "site.test"}

func TestAwkwardPagesAreBounded(t *testing.T) {
	for name, page := range awkwardPages() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		text, err := markdown(t.Context(), page, site)
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; err != nil || !strings.Contains(text, "word") || allocated > 1000 {
			t.Errorf("%s: %d MiB allocated, error %v, text %.100q", name, allocated, err, text)
		}
	}
}

func TestAnyMarkupKeepsItsLeadingText(t *testing.T) {
	parts := strings.Fields(`< > </ <p> <b> </b> <a <u> href=x " <table> <tr> <td> </table> <ul> <li> <pre> <code> <svg> <script>
		</script> <title> <!-- --> <h1> <br> <img <base <select> <textarea> <blockquote> <caption> &amp; & word é`)
	rapid.Check(t, func(t *rapid.T) {
		page := "<p>start</p>" + strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), "")
		if text, err := markdown(t.Context(), page, site); err != nil || !strings.Contains(text, "start") || !utf8.ValidString(text) {
			t.Fatalf("got %q, %v", text, err)
		}
	})
}

func BenchmarkMarkdown(b *testing.B) {
	pages := awkwardPages()
	pages["article"] = strings.Repeat(`<h2>Part</h2><p class="x">Some <em>ordinary</em> text with <a href="/a">a link</a> in it, and more.</p>`, 1000)
	for name, page := range pages {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = markdown(b.Context(), page, site)
			}
		})
	}
}

func BenchmarkExtract(b *testing.B) {
	const part = `<div class="a b"><h2 id="x">Part</h2><p>Some <em>ordinary</em> text with <a href="/a">a link</a> in it.</p><ul><li>One<li>Two</ul></div>`
	for _, parts := range []int{20, 200, 2000, 20_000} {
		page := strings.Repeat(part, parts)
		o, _ := options(b, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) })
		b.Run(fmt.Sprint(len(page)/1000, " KB"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				expect(b, use(b, o, authz.Owner, "web_extract", `{"urls":["http://site.test/"]}`).Output, "ordinary")
			}
		})
	}
}
