package remote

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/pathguard"
)

// maxCredential is far above any token or key.
const maxCredential = 1 << 20

// syncCredentials makes the machine's credential files those that the session is granted now.
func (v *view) syncCredentials(ctx context.Context, m *machine) error {
	granted, err := v.readCredentials()
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(granted))
	sum := sha256.New()
	for _, name := range names {
		fmt.Fprintf(sum, "%q %q\n", name, granted[name])
	}
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if m.synced == string(sum.Sum(nil)) {
		return nil
	}
	if mounter, ok := m.Machine.(Mounter); ok {
		err = copyCredentials(mounter.CredentialFolder(), granted)
	} else {
		err = sendCredentials(ctx, m, granted, v.layout.Isolated)
	}
	if err != nil {
		return fmt.Errorf("copying the credential files: %w", err)
	}
	m.synced = string(sum.Sum(nil))
	return nil
}

// readCredentials gives the files by their paths in HERMES_HOME.
func (v *view) readCredentials() (map[string][]byte, error) {
	paths := v.session.CredentialFiles
	if v.session.Owner {
		paths = slices.Concat(paths, v.settings.CredentialFiles)
	}
	granted := map[string][]byte{}
	for _, file := range paths {
		name, err := filepath.Rel(v.opts.HermesHome, file)
		if err != nil || !filepath.IsLocal(name) || strings.Contains(name, "\n") {
			return nil, fmt.Errorf("the credential file %q is not in HERMES_HOME", file)
		}
		// The path was vetted with its links resolved, so any link is a later one.
		if pathguard.RealPath(file) != filepath.Join(pathguard.RealPath(v.opts.HermesHome), name) {
			return nil, fmt.Errorf("the credential file %s has been replaced by a link; put the file back", name)
		}
		info, err := os.Stat(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && (!info.Mode().IsRegular() || info.Size() > maxCredential) {
			return nil, fmt.Errorf("the credential file %s must be a regular file of at most 1 MiB", name)
		}
		if granted[name], err = os.ReadFile(file); err != nil {
			return nil, err
		}
	}
	return granted, nil
}

// copyCredentials fills a folder that the machine sees, and cannot write.
func copyCredentials(dir string, granted map[string][]byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, keep := granted[name]; err == nil && !entry.IsDir() && !keep {
			return root.Remove(name)
		}
		return err
	})
	for name, data := range granted {
		// The folder's parent keeps other users out. In the container, any user may need them.
		err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(".new", data, 0o644), root.Rename(".new", name))
	}
	return err
}

// sendCredentials lists what it writes, so that a later sync removes those files and no others.
// With inMemory they are links into /dev/shm, so that no kept disk or snapshot holds them.
func sendCredentials(ctx context.Context, m *machine, granted map[string][]byte, inMemory bool) error {
	store := m.credentials
	if inMemory {
		store = "/dev/shm/.hermes-granted"
	}
	var script strings.Builder
	fmt.Fprintf(&script, `h_dir=%s h_store=%s; umask 077
if [ -f "$h_dir/.granted" ]; then
  while IFS= read -r h_name; do rm -f "$h_dir/$h_name" "$h_store/$h_name"; done <"$h_dir/.granted"; rm -f "$h_dir/.granted"
fi
put() {
  mkdir -p "$h_dir/$1" "$h_store/$1" && printf '%%s\n' "$2" >>"$h_dir/.granted" && rm -f "$h_dir/$2" "$h_store/$2" &&
  printf %%s "$3" | base64 -d >"$h_store/$2" && chmod 400 "$h_store/$2" &&
  { [ "$h_store" = "$h_dir" ] || ln -s "$h_store/$2" "$h_dir/$2"; } || finish "cannot write $h_store/$2"
}
`, Quote(m.credentials), Quote(store))
	for name, data := range granted {
		fmt.Fprintf(&script, "put %s %s '%s'\n", Quote(path.Dir(name)), Quote(name), base64.StdEncoding.EncodeToString(data))
	}
	report, err := m.exec(ctx, Exec{Script: script.String() + "finish ok"})
	if err == nil && report != "ok" {
		return errors.New(report)
	}
	return err
}
