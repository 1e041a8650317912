package install

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hermesgw/hermes/internal/durable"
	"github.com/hermesgw/hermes/internal/prose"
)

const (
	stagePrefix = ".hermes-install-"
	maxProgram  = 1 << 30
	runTimeout  = 2 * time.Minute
)

// A stage is a private folder beside a program's place, from where a rename is atomic.
type stage string

// newStage also removes the stages that a killed process left.
func newStage(dir string) (stage, error) {
	entries, _ := os.ReadDir(dir) // MkdirTemp reports a folder that cannot be used
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stagePrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 2*fetchTimeout {
			stage(filepath.Join(dir, entry.Name())).remove()
		}
	}
	folder, err := os.MkdirTemp(dir, stagePrefix)
	return stage(folder), err
}

func (s stage) path(name string) string { return filepath.Join(string(s), name) }

func (s stage) remove() { _ = os.RemoveAll(string(s)) } // the next stage tries again

func (s stage) write(name string, fill func(*os.File) error) error {
	file, err := os.OpenFile(s.path(name), os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// unpack fetches an archive and, if it has this sum, stages the programs at its top. The first must be there.
func (s stage) unpack(ctx context.Context, from release, archive, sum string, programs ...string) error {
	err := s.write("archive", func(file *os.File) error {
		hash := sha256.New()
		if err := from.fetch(ctx, archive, io.MultiWriter(file, hash), maxArchive); err != nil {
			return err
		}
		if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, sum) {
			return fmt.Errorf("%s has SHA-256 %s instead of %s, so it was damaged or replaced on the way", archive, got, sum)
		}
		if err := s.extract(io.NewSectionReader(file, 0, maxArchive), programs); err != nil {
			return fmt.Errorf("cannot unpack %s: %w", archive, err)
		}
		return nil
	})
	if err == nil && !s.has(programs[0]) {
		return fmt.Errorf("%s has no program %s at its top", archive, programs[0])
	}
	return err
}

func (s stage) has(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

// extract writes only regular files of the given names, so no entry can choose where it goes.
func (s stage) extract(archive io.Reader, programs []string) error {
	plain, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	for entries := tar.NewReader(plain); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := path.Clean(entry.Name)
		if entry.Typeflag != tar.TypeReg || !slices.Contains(programs, name) {
			continue
		}
		if err := s.write(name, func(file *os.File) error {
			return errors.Join(copyUpTo(file, entries, maxProgram), file.Chmod(0o755), file.Sync())
		}); err != nil {
			return err
		}
	}
}

// run runs a program in the stage, and gives its output.
func (s stage) run(ctx context.Context, environ []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	for try := 1; ; try++ {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = string(s), environ, time.Second
		data, err := cmd.CombinedOutput()
		// A process that was forked while the file was open for writing holds it until its own exec.
		if errors.Is(err, syscall.ETXTBSY) && try < 50 {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		output := prose.OneLine(string(data))
		if err != nil && output != "" {
			err = fmt.Errorf("%w: %.300s", err, output)
		}
		return output, err
	}
}

// askVersion runs a staged program with --version, and none of this process's variables.
func (s stage) askVersion(ctx context.Context, name string) (string, error) {
	output, err := s.run(ctx, []string{"HOME=" + string(s), "PATH=/usr/bin:/bin"}, s.path(name), "--version")
	if err != nil {
		return "", fmt.Errorf("the new %s does not run on this machine: %w", name, err)
	}
	return output, nil
}

// checkVersion checks that a staged program runs here, and is the version that it was sold as.
func (s stage) checkVersion(ctx context.Context, name, version string) error {
	output, err := s.askVersion(ctx, name)
	if err == nil && !slices.ContainsFunc(strings.Fields(output), func(word string) bool { return semantic(word) == semantic(version) }) {
		return fmt.Errorf("the new %s should be version %s, and says %.100q", name, version, output)
	}
	return err
}

// place moves a staged program to target, with the permissions and owner of what it replaces.
func (s stage) place(name, target string) error {
	old, err := os.Stat(target)
	if err == nil {
		if owner, ok := old.Sys().(*syscall.Stat_t); ok {
			_ = os.Chown(s.path(name), int(owner.Uid), int(owner.Gid)) // only root may give a file away
		}
		err = os.Chmod(s.path(name), old.Mode().Perm()|0o100)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(s.path(name), target); err != nil {
		return err
	}
	return durable.SyncFolder(filepath.Dir(target))
}

// semantic writes a version as package semver reads it.
func semantic(version string) string { return "v" + strings.TrimPrefix(version, "v") }
