package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/mod/semver"
)

const (
	program   = "hermes"
	companion = "hermes-modal"
)

// An Update is a release of the gateway for this system.
type Update struct {
	Version string
	// Deb names the release's Debian package for this system, if it has one.
	Deb string

	from         release
	archive, sum string
}

// Newest finds the highest version in the checksums at an address.
func Newest(ctx context.Context, address string) (Update, error) {
	u := Update{from: release(address)}
	var text strings.Builder
	if err := u.from.fetch(ctx, checksumsName, &text, maxText); err != nil {
		return u, err
	}
	sums, err := parseChecksums(text.String())
	if err != nil {
		return u, err
	}
	suffix := "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
	for name, sum := range sums {
		version := strings.TrimSuffix(strings.TrimPrefix(name, program+"_"), suffix)
		if name == program+"_"+version+suffix && IsVersion(version) && semver.Compare(semantic(version), semantic(u.Version)) > 0 {
			u.Version, u.archive, u.sum = version, name, sum
		}
	}
	if u.Version == "" {
		return u, fmt.Errorf("%s lists no %s_VERSION%s with a version such as 1.2.3", checksumsName, program, suffix)
	}
	if deb := program + "_" + u.Version + "_" + runtime.GOARCH + ".deb"; sums[deb] != "" {
		u.Deb = deb
	}
	return u, nil
}

// IsVersion reports whether releases can be compared with this one.
func IsVersion(version string) bool { return semver.IsValid(semantic(version)) }

// Compare is positive if the update is newer than version, and negative if it is older.
func (u Update) Compare(version string) int {
	return semver.Compare(semantic(u.Version), semantic(version))
}

// Apply replaces the binary at a path without links, and the companion beside it if the release has one.
func (u Update) Apply(ctx context.Context, binary string) error {
	dir := filepath.Dir(binary)
	s, err := newStage(dir)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot write to %s; run the update as the user who owns it", dir)
	} else if err != nil {
		return err
	}
	defer s.remove()
	if err := s.unpack(ctx, u.from, u.archive, u.sum, program, companion); err != nil {
		return err
	}
	if err := s.checkVersion(ctx, program, u.Version); err != nil {
		return err
	}
	// The binary goes last: if this is cut short, its old version makes the next update do both again.
	if s.has(companion) {
		if _, err := s.askVersion(ctx, companion); err != nil && !ranToItsEnd(err) {
			return err
		}
		if err := s.place(companion, filepath.Join(dir, companion)); err != nil {
			return err
		}
	}
	return s.place(program, binary)
}

// ranToItsEnd is true of a program that only refused its arguments.
func ranToItsEnd(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Exited()
}
