package memory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"github.com/hermesgw/hermes/internal/durable"
	"github.com/hermesgw/hermes/internal/injection"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	separator = "\n§\n"
	// maxFile leaves room for a file that was edited by hand, or kept under a higher limit.
	maxFile  = 40 << 10
	lockWait = 5 * time.Second
)

func join(entries []string) string { return strings.Join(entries, separator) }

func size(entries []string) int { return utf8.RuneCountInString(join(entries)) }

// readEntries needs no lock, since a file is only ever replaced whole.
func readEntries(path string) ([]string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("the file is over %d KB, and the gateway's operator must shorten it", maxFile>>10)
	}
	return split(injection.Decode(data)), nil
}

// split also takes a § that is first, last, doubled or among spaces, as an edit by hand may leave it.
func split(text string) (entries []string) {
	var entry strings.Builder
	for line := range strings.Lines(text + separator) {
		if !isSeparator(line) {
			entry.WriteString(line)
			continue
		}
		if whole := strings.TrimSpace(entry.String()); whole != "" {
			entries = append(entries, whole)
		}
		entry.Reset()
	}
	return entries
}

func isSeparator(line string) bool { return strings.TrimSpace(line) == "§" }

func writeEntries(path string, entries []string) error {
	// The temporary file stays in this folder: commands can read the system's.
	if err := renameio.WriteFile(path, []byte(join(entries)), 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	return durable.SyncFolder(filepath.Dir(path))
}

func lock(ctx context.Context, file *os.File) error {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	err := store.AwaitLock(ctx, file)
	if err != nil && ctx.Err() != nil {
		return errors.New("another process is changing this memory; try again")
	}
	return err
}
