package browser

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

func TestPlans(t *testing.T) {
	b := New(Options{Path: "/no/such/chromium"})
	for _, tool := range b.Tools() {
		d := tool.Describe()
		_, asGuest := tool.Plan(tools.Caller{Role: authz.Guest}, "{}")
		_, broken := tool.Plan(tools.Caller{Role: authz.Owner}, "[")
		if !json.Valid(d.Parameters) || asGuest == nil || broken == nil {
			t.Errorf("%s: schema %s, as a guest %v, with broken arguments %v", d.Name, d.Parameters, asGuest, broken)
		}
	}
	u := newUser(t, Options{Path: "/no/such/chromium"}, nil, nil)
	if plan, err := u.browser.Tools()[1].Plan(tools.Caller{Role: authz.Member}, ""); err != nil || !plan.Alone {
		t.Errorf("got %+v, %v", plan, err)
	}
	u.do("click", "ref", "button").sees("such as @e5")
	u.do("type", "ref", "@e1").sees(`"text" is required`)
	u.do("type", "ref", "@e1", "text", secret).sees("secrets")
	u.eval("fetch('/" + secret + "')").sees("secrets")
	u.open("http://site.test/" + secret).sees("secrets")
	u.do("scroll", "direction", "left").sees(`"up" or "down"`)
	u.do("press", "key", "Control+v").sees("one character")
	u.do("snapshot").sees("browser_navigate first")
	u.open("http://site.test/").sees("cannot be run")
	if b.Available() || !New(Options{}).Available() {
		t.Error("Available is wrong")
	}
	t.Setenv("PATH", t.TempDir())
	u.browser.options.Path = ""
	u.open("http://site.test/").sees("no Chromium on PATH")
}

func TestForms(t *testing.T) {
	t.Parallel()
	u := newUser(t, Options{}, map[string]string{"/": `<title>Shop</title><h1>Order</h1><p>Some prose, ` + secret + `.</p>
		<form action=/done><label>Name <input name=name value=old></label><input type=password aria-label=Pin name=pin>
		<select name=size aria-label=Size><option>Small<option>Large</select><div style="height:3000px"></div>
		<label><input type=checkbox name=gift> Gift</label></form><div contenteditable aria-label=Notes>old</div>
		<img src=/cat.png alt="A cat"><button onclick="fetch('/slow').then(() => this.textContent = 'Loaded')">Load</button>
		<div style="position:relative"><p><button>Under</button></p><div style="position:absolute;inset:0"></div></div>
		<script>console.warn('careful'); document.forms[0].onkeydown = e => { if (e.key == 'Enter') document.forms[0].submit() }; missing()</script>`,
	}, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "<html><h1>", r.URL.RawQuery, "</h1>")
	})
	u.open("http://site.test/").sees("[Untrusted", "Title: Shop", `heading "Order"`, `textbox "Name" @e1 = "old"`, "!prose", "!ERROR")
	u.do("type", "ref", u.ref("Notes"), "text", "new").sees(`= "new"`)
	u.do("type", "ref", u.ref("Pin"), "text", "4321").sees("!4321")
	u.do("type", "ref", u.ref("Size"), "text", "Large").sees(`= "Large"`)
	u.click("Gift").sees("[checked]").click("Load").sees(`"Loaded"`)
	under := u.ref("Under")
	u.do("click", "ref", under).sees("covers that element")
	u.do("type", "ref", under, "text", "x").sees("does not take text")
	u.do("snapshot", "full", "true").sees(`text "Some prose, [REDACTED]."`, `image "A cat"`)
	u.do("get_images").sees(`http://site.test/cat.png 0x0 "A cat"`)
	u.eval("console.log({a: 1})").do("console", "clear", "true").sees("warning: careful", "log: {a: 1}", "uncaught: ReferenceError").do("console").sees("is empty")
	u.eval("scrollTo(0, 0), Promise.resolve({a: [1]})").sees(`{"a":[1]}`).eval("throw Error('oops')").sees("oops", "ERROR: the script failed")
	u.do("scroll", "direction", "down").sees("Scrolled to 700 of")

	u.do("type", "ref", "@e1", "text", "Zoë").do("press", "key", "x").do("press", "key", "Enter")
	u.sees(`heading "name=Zo%C3%ABx&pin=4321&size=Large&gift=on"`)
	u.do("click", "ref", "@e1").sees("has no @e1")
	u.do("back").sees("Title: Shop").do("back").sees("no earlier page")
}

func TestFramesAndTabs(t *testing.T) {
	t.Parallel()
	u := newUser(t, Options{}, map[string]string{
		"/": `<title>Top</title><a href=/tab target=_blank>Tab</a><div style="height:1500px"></div>
			<iframe src="/frame?Near"></iframe><iframe src="http://other.test/frame?Far" style="border:30px solid"></iframe>`,
		"/frame": `<button onclick="this.textContent += ' clicked'"></button><input><script>
			document.querySelector('button').textContent = location.search.slice(1);
			document.querySelector('input').ariaLabel = location.search.slice(1) + ' field'</script>`,
		"/favicon.ico": "",
	}, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(2 * quietTime) // so that a new tab is quiet before it has loaded
		fmt.Fprint(w, `<title>Second</title><script>alert('at once')</script><a href=/tab target=_blank>Tab</a><button onclick="window.close()">Close</button>`)
	})
	u.open("http://site.test/").click("Near").sees("Near clicked").click("Far").sees("Far clicked")
	u.do("type", "ref", u.ref("Far field"), "text", "hello").sees(`= "hello"`)
	u.click("Tab").sees("A new tab opened", "at once", "Title: Second").click("Close").sees("Title: Top")
	for range maxTabs {
		u.click("Tab")
	}
	u.sees("A new tab was refused", "!ERROR").do("back").sees("Title: Second")
	u.open("http://site.test/").do("back").do("back").sees("no earlier page")
}

func TestNothingWaitsForAPerson(t *testing.T) {
	t.Parallel()
	u := newUser(t, Options{}, map[string]string{"/": `<title>Home</title><a href=/file>Get</a><input type=file aria-label=Upload>
		<button onclick="this.textContent = confirm('Sure?') + ' ' + prompt('Name?'); print()">Ask</button>
		<script>onbeforeunload = e => e.preventDefault()</script>`,
	}, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/file":
			w.Header().Set("Content-Disposition", "attachment")
		case "/pdf":
			w.Header().Set("Content-Type", "application/pdf")
		case "/login":
			w.Header().Set("WWW-Authenticate", `Basic realm="x"`)
			w.WriteHeader(http.StatusUnauthorized)
		case "/gone":
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, "content")
	})
	u.open("http://site.test/").click("Ask").sees("(confirm) was accepted: Sure?", `"true null"`)
	u.click("Upload").sees("uploads none").click("Get").sees("A download was refused", "Title: Home")
	u.open("http://site.test/file").sees("saves no files").open("http://site.test/pdf").sees("saves no files")
	u.open("http://site.test/login").sees("AUTH_CREDENTIALS")
	u.open("http://site.test/gone").sees("HTTP status 404")
	u.open("https://site.test/").sees("ERR_CERT").eval("1").sees("could not be loaded")
}

// seer reports the size of a picture, and whether it has the labels' colour.
type seer struct{}

func (seer) Complete(_ context.Context, r llm.Request) (llm.Reply, error) {
	picture, err := png.Decode(bytes.NewReader(r.Messages[0].Images[0].Data))
	if err != nil {
		return llm.Reply{}, err
	}
	labelled := false
	for i := range 100 * 100 {
		red, green, blue, _ := picture.At(i%100, i/100).RGBA()
		labelled = labelled || red>>8 == 220 && green>>8 == 20 && blue>>8 == 60
	}
	return llm.Reply{Message: llm.Message{Text: fmt.Sprint(picture.Bounds().Max, " labelled=", labelled)}}, nil
}

// disk is a file system that can only pretend to keep.
type disk struct{}

type view struct{ sandbox.Files }

func (disk) Files(sandbox.Session) (sandbox.Files, error) { return view{}, nil }
func (view) Keep(name string, write func(io.Writer) error) (string, error) {
	return "/kept/" + name, write(io.Discard)
}

func TestVision(t *testing.T) {
	t.Parallel()
	o := Options{Model: func() llm.Provider { return seer{} }, Files: disk{}}
	u := newUser(t, o, map[string]string{"/": `<button>Go</button>`}, nil).open("http://site.test/")
	u.do("vision", "question", "What?", "annotate", "true").sees("(1280,800) labelled=true", `"Go" @e1`, "saved as /kept/screenshot-")
	u.do("vision", "question", "What?").sees("[Untrusted", "labelled=false")
}

func TestOversizedMessagesAreSkipped(t *testing.T) {
	in := bufio.NewReader(strings.NewReader(`{"id":7,"result":"` + strings.Repeat("x", maxMessage) + "\"}\x00{\"id\":8}\x00"))
	first, err1 := readMessage(in)
	second, err2 := readMessage(in)
	if first.ID != 7 || !first.tooLarge || second.ID != 8 || second.tooLarge || err1 != nil || err2 != nil {
		t.Errorf("got %+v, %v and %+v, %v", first, err1, second, err2)
	}
}

func BenchmarkNavigate(b *testing.B) {
	pages := map[string]string{"/": strings.Repeat(`<p>Some text with <a href=/a>a link</a>.`, 200)}
	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			newUser(b, Options{}, pages, nil).open("http://site.test/").sees("a link").browser.Close()
		}
	})
	b.Run("warm", func(b *testing.B) {
		u := newUser(b, Options{}, pages, nil).open("http://site.test/")
		for b.Loop() {
			u.open("http://site.test/").sees("a link")
		}
	})
}

func BenchmarkSnapshot(b *testing.B) {
	for _, links := range []int{20, 200, 2000} {
		b.Run(fmt.Sprint(links, " links"), func(b *testing.B) {
			pages := map[string]string{"/": strings.Repeat(`<p>Some text with <a href=/a>a link</a>.`, links)}
			u := newUser(b, Options{}, pages, nil).open("http://site.test/")
			b.ReportAllocs()
			for b.Loop() {
				u.do("snapshot").sees("a link")
			}
		})
	}
}
