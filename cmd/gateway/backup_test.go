package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hermesgw/hermes/internal/hermestest"
	"github.com/hermesgw/hermes/platforms/whatsapp"
	"github.com/hermesgw/hermes/platforms/whatsapp/whatsapptest"
)

func (b *bot) backup() (archive string) {
	archive = filepath.Join(b.t.TempDir(), "home.tar.gz")
	b.Run("backup", "-o", archive)
	return archive
}

// startRestored returns once a new message no longer predates the restore.
func (b *bot) startRestored() {
	b.Start()
	b.Wait("the restore to be taken up", func() bool { return strings.Contains(b.Run("audit"), "restored") })
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

func TestABackupUnderLoadRestoresWholeAndRepeatsNothing(t *testing.T) {
	b := startBot(t, "approvals:\n  mode: manual\nbudgets:\n  member:\n    messages_per_minute: 100000\n")
	b.Append("SOUL.md", "as saved")
	b.ask(bob, "run: echo kept > note", "result:")
	b.ask(bob, "run: bash -c true", question)
	b.ask(bob, "/approve session", "result:")
	prompt := b.ask(alice, "run: rm -rf build; echo approved", question)

	var load sync.WaitGroup
	var done atomic.Bool
	load.Go(func() {
		for i := 0; !done.Load() && i < 150; i++ {
			b.telegram.Say(owner, fmt.Sprintf("run: echo %d >> runs", i))
			time.Sleep(2 * time.Millisecond)
		}
	})
	b.Wait("the load", func() bool { return strings.Count(b.WorkFile("runs"), "\n") > 3 })
	archive := b.backup()
	done.Store(true)
	load.Wait()
	if info, _ := os.Stat(archive); info.Mode() != 0o600 {
		t.Errorf("the archive's mode is %v", info.Mode())
	}
	b.refused("exists", "backup", "-o", archive)
	b.refused("there is no folder", "backup", "-o", t.TempDir()+"/unmounted/")
	b.refused("stop it first", "restore", archive)
	contains(t, b.Run("restore", "--check", archive), "is whole")

	b.ask(alice, "yes", "result:")
	b.settle()
	b.Stop()
	b.Append("SOUL.md", ", and changed")
	runs := b.WorkFile("runs")
	whole, _ := os.ReadFile(archive)
	if output, code := b.Try(string(whole[:len(whole)-1]), "restore", "-"); code != 1 || !strings.Contains(output, "nothing was restored") {
		t.Errorf("a cut archive: exit code %d: %s", code, output)
	}
	_, kept, _ := strings.Cut(b.Run("restore", archive), "replaced is in ")
	old, _ := os.ReadFile(filepath.Join(strings.TrimSpace(kept), "SOUL.md"))
	if now, _ := os.ReadFile(filepath.Join(b.Home, "SOUL.md")); string(now) != "as saved" || string(old) != "as saved, and changed" {
		t.Errorf("restored %q, kept %q", now, old)
	}

	b.telegram.Say(owner, "run: echo early >> runs") // which another gateway may have had
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	b.after(func() { b.Start() }, alice, "set it aside")
	contains(t, b.telegram.WaitAnswer(b.telegram.Press(alice, prompt, "Approve once")), "did nothing")
	b.ask(bob, "run: cat note", "kept")
	b.ask(bob, "run: bash -c true", question)
	b.ask(owner, "hello", "ack hello")
	b.settle()
	b.expect(alice, "result:", 1)
	b.expect(owner, "restored from its backup", 1)
	if b.WorkFile("runs") != runs {
		t.Errorf("commands ran after the restore: %q", strings.TrimPrefix(b.WorkFile("runs"), runs))
	}
	contains(t, b.Run("audit", "verify"), "is whole")
	contains(t, b.Run("audit", "--limit", "0"), "restored", "echo kept > note")
}

func TestARestoreAdmitsNobodyWhoWasRevokedSince(t *testing.T) {
	b := startBot(t, "")
	for user := range int64(3) {
		b.Run("pairing", "approve", "--owner", "telegram", b.codeFor(user+1))
	}
	archive := b.backup()
	b.Run("pairing", "revoke", "telegram", "1")
	b.ask(owner, "/users demote telegram:2", "now a member")
	b.Stop()
	contains(t, b.Run("restore", archive), "telegram:1 was revoked or demoted", "telegram:2 was")
	b.startRestored()
	b.refused("was not paired", "pairing", "revoke", "telegram", "1")
	b.ask(2, "/whoami", "Role: member")
	b.ask(3, "/whoami", "Role: owner")
}

func TestARestoreMakesNobodyAnOwnerWhoHasBecomeAMember(t *testing.T) {
	b := startBot(t, "", "GATEWAY_OWNERS=")
	b.ask(alice, "/whoami", "Role: owner")
	archive := b.backup()
	b.Run("pairing", "approve", "--owner", "telegram", b.codeFor(stranger))
	b.Stop()
	contains(t, b.Run("restore", archive), "An owner was named")
	b.startRestored()
	b.ask(alice, "/whoami", "Role: member")
}

func TestARestoreTakesNoSettingsBackUnasked(t *testing.T) {
	b := newBot(t)
	b.Append(".env", "TELEGRAM_ALLOWED_USERS=101,102\nMY_TOKEN=made-up-old\n")
	b.Append("config.yaml", "approvals: {mode: manual}\n")
	archive := b.backup()
	b.Run("config", "set", "TELEGRAM_ALLOWED_USERS", "102")
	b.Run("config", "set", "MY_TOKEN", "made-up-new")
	if err := os.Remove(filepath.Join(b.Home, "config.yaml")); err != nil {
		t.Fatal(err)
	}
	output, code := b.Try("", "restore", archive)
	contains(t, output, "nothing was restored", `TELEGRAM_ALLOWED_USERS: ["102"] here, ["101", "102"] in the backup`, "--settings home")
	if code != 1 || strings.Contains(output, "made-up") {
		t.Errorf("exit code %d: %s", code, output)
	}
	contains(t, b.Run("restore", "--check", archive), "is whole", "TELEGRAM_ALLOWED_USERS")
	b.refused("home or backup", "restore", "--settings", "both", archive)

	b.Run("restore", "--settings", "home", archive)
	contains(t, b.Run("config", "get", "approvals.mode"), "manual") // the home had lost that file
	if got := b.Run("config", "get", "TELEGRAM_ALLOWED_USERS"); strings.Contains(got, "101") {
		t.Errorf("the allowlist is %s", got)
	}
	b.Run("restore", "--settings", "backup", archive)
	contains(t, b.Run("config", "get", "TELEGRAM_ALLOWED_USERS"), "101")
}

func TestARestoreRevivesNoJobOrWebhookThatWasWithdrawnSince(t *testing.T) {
	b := newBot(t)
	for _, name := range []string{"untouched", "removed", "stopped", "edited"} {
		b.Run("cron", "create", "every 1h", "say: hello", "--name", name)
		b.Run("webhook", "subscribe", name, "--secret", "made-up-old-secret")
	}
	archive := b.backup()
	b.Run("cron", "remove", "removed")
	b.Run("cron", "pause", "stopped")
	b.Run("cron", "edit", "edited", "--prompt", "say: goodbye")
	b.Run("webhook", "remove", "removed")
	b.Run("webhook", "subscribe", "edited", "--secret", "made-up-new-secret")
	for range 2 {
		b.Run("restore", archive)
		for name, want := range map[string]string{"untouched": "scheduled", "removed": "paused", "stopped": "paused", "edited": "paused"} {
			contains(t, b.Run("cron", "show", name, "--json"), `"state": "`+want)
		}
		b.refused("no route is named", "webhook", "remove", "removed")
		contains(t, b.Run("webhook", "subscribe", "edited"), "made-up-new-secret")
	}

	// A home that never had them has withdrawn nothing.
	other := hermestest.New(t)
	other.Run("cron", "create", "every 1h", "say: its own")
	contains(t, other.Run("restore", archive), "as they were then")
	contains(t, other.Run("cron", "show", "removed", "--json"), `"state": "scheduled`)
	other.Run("webhook", "remove", "removed")
}

func TestABackupNeedsNeitherSoundSettingsNorSoundChats(t *testing.T) {
	b := newBot(t)
	if output, code := b.Try("!true\n", "chat"); code != 0 {
		t.Fatal(output)
	}
	b.Append("config.yaml", "approvals: [")
	archive := b.backup()
	contains(t, b.Run("restore", archive), "Restored")
	if err := os.Truncate(filepath.Join(b.Home, databasesIn(b.Home)[1]), 100); err != nil {
		t.Fatal(err)
	}
	b.refused("the backup is usable", "backup", "-o", archive+"2")
	b.Run("restore", "--check", archive+"2")
}

func TestARestoredJobThatFellDueDoesNotRunAgain(t *testing.T) {
	b := newBot(t)
	b.Run("cron", "create", time.Now().Add(3*time.Second).Format(time.RFC3339), "run: echo ran >> runs")
	archive := b.backup()
	b.Start()
	b.Wait("the job", func() bool { return b.Model.Asked("echo ran") == 1 })
	b.Stop()
	b.Run("restore", archive)
	b.after(func() { b.Start() }, owner, "restored from its backup")
	contains(t, b.Run("cron", "list"), "may have run already")
}

func TestABackupMovesWhatsAppAndChatsToAnotherHome(t *testing.T) {
	t.Parallel()
	from, to := hermestest.New(t), hermestest.New(t)
	whatsapptest.New(t).Link(filepath.Join(from.Home, "whatsapp"))
	if output, code := from.Try("!echo in the terminal\n", "chat"); code != 0 {
		t.Fatal(output)
	}
	archive, err := from.Command("backup", "-o", "-").Output()
	if output, code := to.Try(string(archive), "restore", "-"); code != 0 || err != nil {
		t.Fatal(output, err)
	}
	contains(t, to.Run("audit"), "echo in the terminal")
	if err := whatsapp.SnapshotKeys(filepath.Join(to.Home, "whatsapp"), filepath.Join(t.TempDir(), "keys")); err != nil {
		t.Error(err)
	}
	if keys, _ := os.ReadFile(filepath.Join(to.Home, whatsAppKeys)); !strings.Contains(string(keys), "@s.whatsapp.net") {
		t.Error("the linked device is not in the key store")
	}

	// Sessions move on with each message, so the home's own keys are the better ones while they can be read.
	keys := filepath.Join(from.Home, whatsAppKeys)
	before, _ := os.Stat(keys)
	for _, stays := range []bool{true, false} {
		output, code := from.Try(string(archive), "restore", "-")
		if after, err := os.Stat(keys); code != 0 || err != nil || os.SameFile(before, after) != stays {
			t.Errorf("the keys should stay: %v; exit code %d, %v: %s", stays, code, err, output)
		}
		if err := os.WriteFile(keys, []byte(strings.Repeat("damaged", 1000)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestADatabaseDamagedInUseEndsTheGatewayAndABackupMendsIt(t *testing.T) {
	b := startBot(t, "")
	b.ask(owner, "hello", "ack hello")
	b.settle()
	_, archive, _ := strings.Cut(strings.Split(b.Run("backup"), "\n")[0], " to ")
	if err := os.Truncate(filepath.Join(b.Home, databaseName), 0); err != nil {
		t.Fatal(err)
	}
	b.refused("", "status")
	b.Kill()
	contains(t, b.Console(), "is damaged", "hermes restore")
	b.refused("hermes restore", "gateway", "run")
	b.Run("restore", archive)
	b.Start()
	b.ask(owner, "again", "ack again")
}

func TestRootLeavesNoFileThatTheOwnerCannotRead(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this needs root")
	}
	const uid = 61234
	b, private := newBot(t), t.TempDir()
	user := filepath.Dir(b.Home)
	err := errors.Join(os.Chmod(filepath.Dir(private), 0o755), os.Chmod(filepath.Dir(user), 0o755), os.Chmod(private, 0o700),
		os.Chown(user, uid, uid), os.Chown(b.Work, uid, uid), os.Remove(b.Home))
	if err != nil {
		t.Fatal(err)
	}
	archive := filepath.Join(private, "home.tar.gz")
	for _, args := range [][]string{{"pairing", "clear-pending"}, {"chat", "-q", "hello"}, {"backup"}, {"backup", "-o", archive}, {"restore", archive}, {"-p", "work", "audit"}} {
		b.Run(args...)
	}
	_ = filepath.Walk(b.Home, func(path string, info fs.FileInfo, _ error) error {
		if stat := info.Sys().(*syscall.Stat_t); stat.Uid != uid || stat.Gid != uid {
			t.Errorf("%s belongs to %d:%d", path, stat.Uid, stat.Gid)
		}
		return nil
	})
}
