package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hermesgw/hermes/internal/assert"
)

// homeWith makes files, and links where the content starts with "->".
func homeWith(t testing.TB, files map[string]string) string {
	home := t.TempDir()
	for name, content := range files {
		path := filepath.Join(home, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(content, "->"); ok {
			assert.NoError(t, os.Symlink(target, path))
		} else {
			assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return home
}

// filesOf is the reverse of homeWith, less Folder.
func filesOf(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	assert.NoError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		if name == Folder {
			return fs.SkipDir
		}
		if target, notLink := os.Readlink(path); notLink == nil {
			files[name] = "->" + target
		} else if err == nil && d.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func archiveOf(t testing.TB, s Source) ([]byte, Summary) {
	var out bytes.Buffer
	summary, err := Write(&out, s)
	assert.NoError(t, err)
	return out.Bytes(), summary
}

func TestAHomeComesBackAsItWas(t *testing.T) {
	outside := homeWith(t, map[string]string{"secret": "outside", "copy": "consistent"})
	want := map[string]string{
		".env": "KEY=1", "empty": "", "live.db": "torn", "workspaces/a/ü \n" + strings.Repeat("x", 200): "odd", "workspaces/a/logs/kept": "1",
		"workspaces/a/big": strings.Repeat("0123456789", 300_000), "workspaces/a/out": "->" + outside, "workspaces/a/keys": "->../../.env",
		"config.yaml": "->" + outside + "/secret",
	}
	all := map[string]string{"logs/gateway.log": "x", "gateway.token": "x", "live.db-wal": "x", "backups/old.tar.gz": "x", "workspaces/a/holes": ""}
	maps.Copy(all, want)
	home := homeWith(t, all)
	assert.NoError(t, errors.Join(syscall.Mkfifo(home+"/workspaces/a/pipe", 0o600), os.Chmod(home+"/empty", 0o751|fs.ModeSetuid), os.Truncate(home+"/workspaces/a/holes", 1<<36)))

	archive, written := archiveOf(t, Source{Home: home, Snapshots: map[string]string{"live.db": outside + "/copy"}, Omit: []string{"live.db*"}})
	dir := t.TempDir()
	read, err := Unpack(bytes.NewReader(archive), dir)
	assert.NoError(t, err)
	want["live.db"] = "consistent"
	if got := filesOf(t, dir); !maps.Equal(got, want) {
		t.Errorf("got %q", slices.Sorted(maps.Keys(got)))
	}
	if info, _ := os.Stat(dir + "/empty"); info.Mode() != 0o751 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if len(written.Missed) != 1 || !strings.Contains(written.Missed[0], "sparse") || !slices.Equal(read.Links, []string{"config.yaml"}) || read.Bytes != written.Bytes {
		t.Errorf("wrote %+v, read %+v", written, read)
	}
}

func TestEveryCutAndEveryFlipIsRefusedOrHarmless(t *testing.T) {
	want := map[string]string{"a": "one", "b/c": "two"}
	archive, _ := archiveOf(t, Source{Home: homeWith(t, want)})
	for i := range archive {
		if _, err := Unpack(bytes.NewReader(archive[:i]), t.TempDir()); err == nil {
			t.Errorf("%d of %d bytes pass", i, len(archive))
		}
		flipped, dir := slices.Clone(archive), t.TempDir()
		flipped[i] ^= 0x10
		if _, err := Unpack(bytes.NewReader(flipped), dir); err == nil && !maps.Equal(filesOf(t, dir), want) {
			t.Errorf("a flip of byte %d passes", i)
		}
	}
}

func forge(t testing.TB, format, count int, headers ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := &writer{tar: tar.NewWriter(zipped)}
	assert.NoError(t, w.note(manifestName, fmt.Appendf(nil, `{"format":%d}`, format)))
	for _, h := range headers {
		assert.NoError(t, w.tar.WriteHeader(&h))
	}
	assert.NoError(t, errors.Join(w.note(endName, []byte(strconv.Itoa(count))), w.tar.Close(), zipped.Close()))
	return out.Bytes()
}

func TestHostileArchivesAreRefused(t *testing.T) {
	outside := t.TempDir()
	link := tar.Header{Name: "home/a", Typeflag: tar.TypeSymlink, Linkname: outside}
	for i, headers := range [][]tar.Header{
		{{Name: "home/../x"}}, {{Name: outside + "/x"}}, {{Name: "home/" + outside + "/x"}}, {{Name: "x"}}, {{Name: "home/."}},
		{link, {Name: "home/a/x"}}, {link, {Name: "home/a"}}, {link, {Name: "home/a", Typeflag: tar.TypeDir}},
		{{Name: "home/a", Typeflag: tar.TypeLink, Linkname: outside}}, {{Name: "home/a", Typeflag: tar.TypeFifo}},
		{{Name: "home/backups"}}, {{Name: "home/Profiles", Typeflag: tar.TypeDir}}, {{Name: "home/gateway.token"}},
	} {
		_, err := Unpack(bytes.NewReader(forge(t, Format, len(headers), headers...)), t.TempDir())
		if err == nil || len(filesOf(t, outside)) > 0 {
			t.Errorf("case %d: %v", i, err)
		}
	}
	for want, archive := range map[string][]byte{
		"newer hermes": forge(t, Format+1, 0), "added or removed": forge(t, Format, 2, link), "not a whole backup": []byte("plain text, and no archive"),
	} {
		if _, err := Unpack(bytes.NewReader(archive), t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add("home/a", "..", "home/a/x", byte(tar.TypeSymlink))
	f.Fuzz(func(t *testing.T, first, target, second string, kind byte) {
		headers := []tar.Header{{Name: first, Linkname: target, Typeflag: kind}, {Name: second}}
		for _, h := range headers {
			if tar.NewWriter(new(bytes.Buffer)).WriteHeader(&h) != nil {
				return
			}
		}
		parent := t.TempDir()
		assert.NoError(t, os.Mkdir(parent+"/in", 0o700))
		_, _ = Unpack(bytes.NewReader(forge(t, Format, 2, headers...)), parent+"/in")
		if beside, _ := os.ReadDir(parent); len(beside) != 1 {
			t.Errorf("it wrote %v", beside)
		}
	})
}

func staged(t *testing.T, old, restored map[string]string) (home string, p plan) {
	home = homeWith(t, old)
	work, err := NewWorkspace(home)
	assert.NoError(t, err)
	defer work.Close()
	archive, _ := archiveOf(t, Source{Home: homeWith(t, restored)})
	_, err = Unpack(bytes.NewReader(archive), work.Dir)
	assert.NoError(t, err)
	p, err = decideSwap(home, work.Dir, nil)
	assert.NoError(t, errors.Join(err, os.Mkdir(filepath.Join(home, Folder, p.Kept), 0o700)))
	return home, p
}

func TestASwapThatIsKilledAfterAnyMoveIsFinished(t *testing.T) {
	old, restored := map[string]string{"both": "old", "dir/x": "old", "gone": "old"}, map[string]string{"both": "new", "dir/y": "new", "fresh": "new"}
	for made := range 7 {
		home, p := staged(t, old, restored)
		for _, m := range p.moves(home)[:made] {
			assert.NoError(t, os.Rename(m.from, m.to))
		}
		lock, err := Use(home)
		assert.NoError(t, err)
		if now, kept := filesOf(t, home), filesOf(t, filepath.Join(home, Folder, p.Kept)); !maps.Equal(now, restored) || !maps.Equal(kept, old) {
			t.Errorf("after %d moves: %v, kept %v", made, now, kept)
		}
		if _, err := Reserve(home); !errors.Is(err, ErrInUse) {
			t.Errorf("while in use: %v", err)
		}
		assert.NoError(t, lock.Close())
	}
}

func TestASwapThatFailsIsTakenBack(t *testing.T) {
	old := map[string]string{"both": "old"}
	home, _ := staged(t, old, map[string]string{"both": "new", "obstacle": "new"})
	assert.NoError(t, os.Mkdir(home+"/obstacle", 0o700))
	if err := finishSwap(home); err == nil || !maps.Equal(filesOf(t, home), old) || exists(filepath.Join(home, swapFolder)) {
		t.Errorf("%v: %v", err, filesOf(t, home))
	}
}

// BenchmarkBackup has 10,000 files of 8 kB.
func BenchmarkBackup(b *testing.B) {
	files := map[string]string{}
	for i := range 10_000 {
		files[fmt.Sprintf("workspaces/%d/%d", i%100, i)] = strings.Repeat(fmt.Sprintf("line %10d\n", i*7919), 500)
	}
	source := Source{Home: homeWith(b, files)}
	archive, _ := archiveOf(b, source)
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			archiveOf(b, source)
		}
	})
	b.Run("unpack", func(b *testing.B) {
		for b.Loop() {
			_, err := Unpack(bytes.NewReader(archive), b.TempDir())
			assert.NoError(b, err)
		}
	})
}
