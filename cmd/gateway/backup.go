package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hermesgw/hermes/internal/backup"
	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/durable"
	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/platforms/whatsapp"
)

const (
	snapshotOp = control.Op[string, none]("backup snapshot")

	whatsAppKeys = "whatsapp/keys.db"
)

func (a admin) snapshot(to string) (none, error) { return none{}, a.db.Snapshot(to) }

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup", Short: "Save the home to one archive, even while the gateway runs", Args: cobra.NoArgs}
	output := cmd.Flags().StringP("output", "o", "", "a new `FILE`, a folder, or - for standard output (default HERMES_HOME/backups)")
	cmd.RunE = func(*cobra.Command, []string) error { return makeBackup(*output) }
	return cmd
}

func makeBackup(output string) error {
	home, err := config.Home()
	if err != nil {
		return err
	}
	if _, err := os.Stat(home); err != nil {
		return fmt.Errorf("there is no home to save; set HERMES_HOME to it: %w", err)
	}
	if output == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
		return usagef("standard output is a terminal; send it to a file or a program")
	}
	work, err := backup.NewWorkspace(home)
	if err != nil {
		return err
	}
	defer work.Close()
	var summary backup.Summary
	write := func(out io.Writer) error {
		snapshots, missed, err := takeSnapshots(home, work.Dir)
		if err == nil {
			summary, err = backup.Write(out, backup.Source{Home: home, Version: version(), Snapshots: snapshots, Omit: []string{
				// A live database is saved only through its snapshot.
				whatsAppKeys + "*", "chat/*/" + chatDatabaseName + "*", "chat/*/logs",
			}})
			summary.Missed = append(missed, summary.Missed...)
		}
		return err
	}
	report := os.Stdout
	if output == "-" {
		output, report, err = "standard output", os.Stderr, write(os.Stdout)
	} else {
		output, err = writeArchive(home, work.Dir, output, write)
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	fmt.Fprintf(report, "Saved %s to %s\nIt holds the gateway's keys and every conversation, unencrypted.\n", describeBackup(summary), output)
	warnOfLinks(summary)
	if missed := summary.Missed; len(missed) > 0 {
		return fmt.Errorf("the backup is usable, but %d files are not in it whole, among them:\n  %s", len(missed), strings.Join(missed[:min(len(missed), 20)], "\n  "))
	}
	return nil
}

// writeArchive has write fill a private file, which gets its name only once it is whole.
func writeArchive(home, work, output string, write func(io.Writer) error) (path string, err error) {
	name := "hermes-" + time.Now().Format("20060102-150405.000") + ".tar.gz"
	path, try := filepath.Join(home, backup.Folder, name), func(do func() error) error { return do() }
	if output != "" {
		if path, err = chosenArchive(home, output, name); err != nil {
			return "", err
		}
		work, try = filepath.Dir(path), orAsRoot
	}
	var file *renameio.PendingFile
	err = try(func() (err error) {
		file, err = renameio.NewPendingFile(path, renameio.WithTempDir(work), renameio.WithStaticPermissions(0o600))
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", filepath.Dir(path), err)
	}
	if err = write(file); err == nil {
		err = errors.Join(file.Sync(), try(func() error { return os.Rename(file.Name(), path) }))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, try(func() error { return os.RemoveAll(file.Name()) }))
	}
	return path, try(func() error { return durable.SyncFolder(filepath.Dir(path)) })
}

// chosenArchive gives the path that --output means: a new file, or name in a folder.
func chosenArchive(home, output, name string) (string, error) {
	var info os.FileInfo
	exists := orAsRoot(func() (err error) { info, err = os.Stat(output); return err }) == nil
	switch {
	case exists && !info.IsDir():
		return "", fmt.Errorf("%s exists; choose another name, or remove it", output)
	case exists:
		output = filepath.Join(output, name)
	case strings.HasSuffix(output, "/"):
		return "", fmt.Errorf("there is no folder %s; make or mount it first", output)
	}
	path, err := filepath.Abs(output)
	if err != nil {
		return "", err
	}
	if dir, backups := filepath.Dir(path), filepath.Join(home, backup.Folder); within(dir, home) && !within(dir, backups) {
		return "", fmt.Errorf("an archive in the home belongs in %s, which no command can read", backups)
	}
	return path, nil
}

func within(path, folder string) bool {
	return pathguard.Within(pathguard.RealPath(path), pathguard.RealPath(folder))
}

// databasesIn names a home's bbolt files, the gateway's first.
func databasesIn(home string) []string {
	names := []string{databaseName}
	for _, id := range chatsIn(home) {
		name := filepath.Join(chatFolder(id), chatDatabaseName)
		if _, err := os.Lstat(filepath.Join(home, name)); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// snapshotGateway reads no settings, since a backup is most wanted when those are broken.
func snapshotGateway(home, to string) error {
	db, running, err := claim(home)
	if err != nil {
		return err
	}
	if running != nil {
		_, err := snapshotOp.Call(running, to)
		return err
	}
	return errors.Join(db.Snapshot(to), db.Close())
}

// takeSnapshots copies each database into dir, as of one commit. A damaged chat is missed, and fails nothing else.
func takeSnapshots(home, dir string) (snapshots map[string]string, missed []string, err error) {
	snapshots = map[string]string{}
	for i, name := range databasesIn(home) {
		path, to := filepath.Join(home, name), filepath.Join(dir, strconv.Itoa(i))
		if name == databaseName {
			err = snapshotGateway(home, to)
		} else if err = store.SnapshotFile(path, to); errors.Is(err, os.ErrNotExist) {
			continue // a temporary chat has ended
		}
		if err == nil {
			err = store.Seal(to, path, forgetConsent)
		}
		switch {
		case err == nil:
			snapshots[name] = to
		case name != databaseName && errors.Is(err, store.ErrDamaged):
			missed = append(missed, fmt.Sprintf("%q: it is damaged", name))
		default:
			return nil, nil, err
		}
	}
	keys := filepath.Join(home, filepath.Dir(whatsAppKeys))
	if !whatsapp.Linked(keys) {
		return snapshots, missed, nil
	}
	to := filepath.Join(dir, "keys")
	snapshots[whatsAppKeys] = to
	if err := whatsapp.SnapshotKeys(keys, to); err != nil {
		return nil, nil, err
	}
	return snapshots, missed, os.Chmod(to, 0o600)
}

func describeBackup(s backup.Summary) string {
	return fmt.Sprintf("%d files and folders (%.1f MB)", s.Entries, float64(s.Bytes)/1e6)
}

func warnOfLinks(s backup.Summary) {
	for _, name := range s.Links {
		fmt.Fprintf(os.Stderr, "⚠ %q is a symbolic link. The backup holds the link, not what it points to.\n", name)
	}
}
