package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// TirithVersion is the release that is installed. Its sums are in tirithBuild.
const TirithVersion = "0.4.2"

const (
	tirithRelease = "https://github.com/sheeki03/tirith/releases/download/v" + TirithVersion
	tirithSigner  = "https://github.com/sheeki03/tirith/.github/workflows/release.yml@refs/tags/v" + TirithVersion
	tirithIssuer  = "https://token.actions.githubusercontent.com"
)

// ErrNoBuild means that Tirith is not released for this system.
var ErrNoBuild = errors.New("there is no build of Tirith for " + runtime.GOOS + "/" + runtime.GOARCH)

func tirithBuild() (target, sum string) {
	switch runtime.GOOS + "/" + runtime.GOARCH {
	case "linux/amd64":
		return "x86_64-unknown-linux-gnu", "efa6bf414a83dba385d4f13137e8677f850ced9102fe74ebb14c72f31df0dc77"
	case "linux/arm64":
		return "aarch64-unknown-linux-gnu", "c550b1bfb0c8c872ab3421cd6ef756f260f7cf4981a18cedd49f141fa2d77569"
	case "darwin/amd64":
		return "x86_64-apple-darwin", "dda8a14df00a49c4b0f607c15a82259f96c94da91b09718a7ebbc34a831d6f54"
	case "darwin/arm64":
		return "aarch64-apple-darwin", "551f9a6ebf58344e7d0aa06bcc78d7a4f2f7b44b8011be563e0a91976cc9c4df"
	}
	return "", ""
}

// HasTirith reports whether there is a build for this system.
func HasTirith() bool {
	target, _ := tirithBuild()
	return target != ""
}

// Tirith is the gateway's own copy of the content scanner.
type Tirith struct {
	Dir string
	// Mirror and SHA256, if set, take the place of the makers' release and of the pinned sum.
	Mirror, SHA256 string
	// Environ is for cosign, which needs a home and any proxy. It holds none of the gateway's keys.
	Environ []string
}

// Path has the version in it, so that a newer gateway fetches its own and Hermes Agent's copy stays.
func (t Tirith) Path() string { return filepath.Join(t.Dir, "tirith-"+TirithVersion) }

func (t Tirith) failurePath() string { return t.Path() + ".failed" }

// Failure says why and when the last install failed. Both are zero if it did not.
func (t Tirith) Failure() (cause string, at time.Time) {
	info, err := os.Stat(t.failurePath())
	if err != nil {
		return "", time.Time{}
	}
	text, _ := os.ReadFile(t.failurePath())
	return cmp.Or(string(text), "the cause was not recorded"), info.ModTime()
}

// Install fetches, verifies and tries the program, and reports whether cosign vouched for it.
func (t Tirith) Install(ctx context.Context) (signed bool, err error) {
	if signed, err = t.install(ctx); err == nil {
		_ = os.Remove(t.failurePath()) // usually there is none
	} else if ctx.Err() == nil && !errors.Is(err, ErrNoBuild) {
		_ = os.WriteFile(t.failurePath(), []byte(err.Error()), 0o600) // Background remembers it too
	}
	return signed, err
}

func (t Tirith) install(ctx context.Context) (signed bool, err error) {
	target, sum := tirithBuild()
	if target == "" {
		return false, ErrNoBuild
	}
	from, archive, sum := release(cmp.Or(t.Mirror, tirithRelease)), "tirith-"+target+".tar.gz", cmp.Or(t.SHA256, sum)
	if err := os.MkdirAll(t.Dir, 0o700); err != nil {
		return false, err
	}
	s, err := newStage(t.Dir)
	if err != nil {
		return false, err
	}
	defer s.remove()
	if cosign, err := exec.LookPath("cosign"); err == nil {
		if err := t.checkProvenance(ctx, s, cosign, from, archive, sum); err != nil {
			return false, err
		}
		signed = true
	}
	if err := s.unpack(ctx, from, archive, sum, "tirith"); err != nil {
		return false, err
	}
	if err := s.checkVersion(ctx, "tirith", TirithVersion); err != nil {
		return false, err
	}
	return signed, s.place("tirith", t.Path())
}

// checkProvenance requires the makers' release workflow to have signed a list with this sum in it.
func (t Tirith) checkProvenance(ctx context.Context, s stage, cosign string, from release, archive, sum string) error {
	const signature, certificate = checksumsName + ".sig", checksumsName + ".pem"
	for _, name := range []string{checksumsName, signature, certificate} {
		if err := s.write(name, func(file *os.File) error { return from.fetch(ctx, name, file, maxText) }); err != nil {
			return fmt.Errorf("cosign is installed, so the release must be signed: %w", err)
		}
	}
	// Never nil, which to os/exec means all of this process's variables.
	if _, err := s.run(ctx, append([]string{}, t.Environ...), cosign, "verify-blob", "--signature", signature, "--certificate", certificate,
		"--certificate-identity", tirithSigner, "--certificate-oidc-issuer", tirithIssuer, checksumsName); err != nil {
		return fmt.Errorf("cosign does not vouch for the release: %w", err)
	}
	text, err := os.ReadFile(s.path(checksumsName))
	if err != nil {
		return err
	}
	sums, err := parseChecksums(string(text))
	if err == nil && !strings.EqualFold(sums[archive], sum) {
		return fmt.Errorf("the signed %s does not give %s the SHA-256 %s", checksumsName, archive, sum)
	}
	return err
}
