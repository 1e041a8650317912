package whatsapp

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/skip2/go-qrcode"
	"go.mau.fi/whatsmeow/binary"
	"go.mau.fi/whatsmeow/store"

	fake "github.com/hermesgw/hermes/platforms/whatsapp/whatsapptest"
)

// A screen is a terminal, with someone who acts on what it shows.
type screen struct {
	text strings.Builder
	act  func(shown string)
}

func (s *screen) Write(p []byte) (int, error) {
	if s.act != nil {
		s.act(string(p))
	}
	return s.text.Write(p)
}

func (f *fixture) linkDevice(ctx context.Context, phone string, act func(shown string)) (string, error) {
	out := &screen{act: act}
	spell := func(content string) (string, error) { return content + "\n", nil } // the fake phone has no camera
	err := linker{LinkOptions{Dir: f.options.Dir, Phone: phone, Out: out}, f.server, spell}.link(ctx)
	return out.text.String(), err
}

func (f *fixture) scan(shown string) {
	if content, advice, _ := strings.Cut(shown, "\n"); strings.Contains(advice, "scan") {
		if err := f.server.Scan(content); err != nil {
			f.t.Fatal(err)
		}
	}
}

// checkLink has a conversation over the new link.
func (f *fixture) checkLink(shown string, err error) {
	f.t.Helper()
	if err != nil || !strings.HasSuffix(shown, "Linked to +"+fake.Phone(fake.Self).User+".\n") || strings.Contains(shown, "did not finish") {
		f.t.Fatalf("Link gave %v after %q", err, shown)
	}
	f.start()
	f.server.Say(alice, "hello")
	f.post(f.expect("hello").Chat, say("hi"))
	files, _ := os.ReadDir(f.options.Dir)
	for _, file := range files {
		if info, err := file.Info(); err != nil || info.Mode().Perm() != 0o600 {
			f.t.Errorf("%s is not private", file.Name())
		}
	}
	if info, err := os.Stat(f.options.Dir); err != nil || info.Mode().Perm() != 0o700 {
		f.t.Error("the folder is not private")
	}
}

func TestLinkByQRCodeThatWhatsAppHasRenewed(t *testing.T) {
	t.Parallel()
	f := unlinked(t, Options{})
	f.checkLink(f.linkDevice(t.Context(), "", f.scan))
}

func TestQRCodeIsDarkOnLight(t *testing.T) {
	content := "https://wa.me/settings/linked_devices#" + strings.Repeat("2@aB+/=,", 30)
	picture, err := drawQR(content)
	code, err2 := qrcode.New(content, qrcode.Low)
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(picture, "\n")
	for y, row := range code.Bitmap() {
		line, whiteOnBlack := strings.CutPrefix(lines[y/2], "\x1b[97;40m")
		if !whiteOnBlack || len(row) > 80 {
			t.Fatalf("line %q has the terminal's colours, or is too wide", lines[y/2])
		}
		for x, dark := range row {
			if lit := strings.ContainsRune([]string{"█▀", "█▄"}[y%2], []rune(line)[x]); lit == dark {
				t.Fatalf("the module at %d,%d is wrong", x, y)
			}
		}
	}
}

func TestLinkByTypedCode(t *testing.T) {
	t.Parallel()
	f := unlinked(t, Options{})
	f.checkLink(f.linkDevice(t.Context(), "+"+fake.Phone(fake.Self).User, func(shown string) {
		if code := regexp.MustCompile(`\w{4}-\w{4}`).FindString(shown); code != "" {
			if err := f.server.EnterCode(code); err != nil {
				t.Fatal(err)
			}
		}
	}))
}

// It is not parallel: the library keeps its version in a global.
func TestARetiredVersionIsRenewed(t *testing.T) {
	built := store.GetWAVersion()
	t.Cleanup(func() { store.SetWAVersion(built) })
	f := unlinked(t, Options{})
	f.server.Release(built[2] + 1)
	shown, err := f.linkDevice(t.Context(), "", f.scan)
	f.server.Release(built[2] + 2)
	f.checkLink(shown, err)
}

func TestFailedLinkLeavesNoKeys(t *testing.T) {
	f := unlinked(t, Options{})
	check := func(ctx context.Context, phone string, act func(string), says string) {
		t.Helper()
		if _, err := f.linkDevice(ctx, phone, act); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("Link gave %v, want %q", err, says)
		}
		if left, _ := os.ReadDir(f.options.Dir); len(left) > 1 || Linked(f.options.Dir) {
			t.Errorf("%q left %v", says, left)
		}
	}
	for _, phone := range []string{"0555 010 0000", "123", "call me", "15550100000@lid"} {
		check(t.Context(), phone, nil, "country code")
	}
	ctx, interrupt := context.WithCancel(t.Context())
	check(ctx, "", func(string) { interrupt() }, "canceled")
	check(t.Context(), "", func(string) { f.server.Drop() }, "did not confirm")
	f.server.RefuseLogins(binary.Attrs{"reason": 405})
	check(t.Context(), "", nil, "update Hermes Gateway")
}

func TestLinkLeavesALinkAlone(t *testing.T) {
	f := running(t, Options{})
	if _, err := f.linkDevice(t.Context(), "", nil); !errors.Is(err, errInUse) {
		t.Errorf("beside a gateway, Link gave %v", err)
	}
	f.stop()
	if shown, err := f.linkDevice(t.Context(), "", nil); err != nil || !strings.Contains(shown, "already linked") {
		t.Errorf("Link gave %v after %q", err, shown)
	}
	f.start()
	f.post(f.chat(alice), say("still here"))
}

func TestDamagedKeyStoreIsNamed(t *testing.T) {
	f := linked(t, Options{})
	if err := os.WriteFile(keysPath(f.options.Dir), []byte(strings.Repeat("not a database", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := f.Run(t.Context(), f); err == nil || !strings.Contains(err.Error(), filepath.Join("whatsapp", "keys.db")) {
		t.Errorf("Run gave %v", err)
	}
}
