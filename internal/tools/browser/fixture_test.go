package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/netguard/netguardtest"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

const secret = "top-secret-value"

// A user drives the browser in one conversation.
type user struct {
	t            testing.TB
	browser      *Browser
	network      *netguardtest.Network
	conversation string
	last         string // the last result
}

// needChromium gives the real program.
func needChromium(t testing.TB) string {
	program, err := Find("")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return program
}

// newUser serves pages by path, and anything else by other.
func newUser(t testing.TB, o Options, pages map[string]string, other http.HandlerFunc) *user {
	needChromium(t)
	network := netguardtest.New(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := pages[r.URL.Path]; ok {
			fmt.Fprint(w, "<!doctype html>", page)
		} else if other != nil {
			other(w, r)
		}
	}))
	o.Guard, o.Redactor = network.Guard, redact.New(func() []string { return []string{secret} })
	o.Dir = filepath.Join(t.TempDir(), strings.Repeat("long", 30)) // too long for a socket's path
	b := New(o)
	t.Cleanup(b.Close)
	return &user{t: t, browser: b, network: network, conversation: "first"}
}

func (u *user) in(conversation string) *user {
	other := *u
	other.conversation = conversation
	return &other
}

func (u *user) call(ctx context.Context, name string, pairs ...string) tools.Result {
	args := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i]] = pairs[i+1]
	}
	encoded, _ := json.Marshal(args)
	for _, tool := range u.browser.Tools() {
		if tool.Describe().Name == "browser_"+name {
			plan, err := tool.Plan(tools.Caller{Session: sandbox.Session{ID: u.conversation}, Role: authz.Member}, string(encoded))
			if err != nil {
				return tools.Result{Error: err.Error()}
			}
			return plan.Run(ctx, false)
		}
	}
	return tools.Result{Error: "no such tool"}
}

// do calls a tool with names and values of arguments, and keeps the result for sees.
func (u *user) do(name string, pairs ...string) *user {
	r := u.call(u.t.Context(), name, pairs...)
	if u.last = r.Output + r.Note; r.Error != "" {
		u.last += "\nERROR: " + r.Error
	}
	return u
}

func (u *user) open(address string) *user { return u.do("navigate", "url", address) }
func (u *user) eval(script string) *user  { return u.do("console", "expression", script) }
func (u *user) click(name string) *user   { u.t.Helper(); return u.do("click", "ref", u.ref(name)) }

// ref finds a control in the last result.
func (u *user) ref(name string) string {
	u.t.Helper()
	match := regexp.MustCompile(`"` + name + `" (@e\d+)`).FindStringSubmatch(u.last)
	if match == nil {
		u.t.Fatalf("no %q in:\n%s", name, u.last)
	}
	return match[1]
}

// sees checks that the last result holds each string, or lacks it if it starts with "!".
func (u *user) sees(wants ...string) *user {
	u.t.Helper()
	for _, want := range wants {
		if part, lacks := strings.CutPrefix(want, "!"); strings.Contains(u.last, part) == lacks {
			u.t.Errorf("want %q in:\n%.2500s", want, u.last)
		}
	}
	return u
}

// process gives the running Chromium, or nil.
func (u *user) process() *chromium {
	u.browser.processLock <- struct{}{}
	defer u.browser.processLock.release()
	return u.browser.process
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// script writes a program into a new folder.
func script(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
