package remote

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/sandbox"
)

const (
	// maxListing is about half a million names.
	maxListing = 32 << 20
	// maxSmall is the size of the largest file that is fetched in a batch.
	maxSmall = 64 << 10
	// The first batch is small, since a search may end early. Each later one has eight times
	// the files, as far as a command line holds their names and batchBytes their content.
	firstBatch = 256
	batchNames = 100 << 10
	batchBytes = 16 << 20
)

// listing prints the real path of h_path, and then a letter and a name for each thing under it:
// d for a folder, s for a small file and f for any other. A file alone is listed as "f.".
const listing = `[ -e "$h_real" ] || finish missing; [ -r "$h_real" ] || finish denied
printf '%s\000' "$h_real"
if [ -f "$h_real" ]; then printf 'f.\000'; finish ok; fi
cd "$h_real" || finish 'it is not a regular file'
[ "$h_real" = / ] && set -- -path ./proc -prune -o -path ./sys -prune -o
find . $h_depth "$@" -type d -exec printf 'd%s\000' {} + -o -type f -size -129 -exec printf 's%s\000' {} + -o -type f -exec printf 'f%s\000' {} +`

// A walker lists the top folder first, and the whole tree only if the visitor goes deeper.
type walker struct {
	*files
	root, real string
	visit      func(sandbox.Entry) error
	// entries are in the order of the walk. Each is a letter and a path that starts with ".".
	entries []string
	// fetched holds the last batch of small files.
	fetched map[string][]byte
}

// Walk implements sandbox.Files.
func (f *files) Walk(root string, visit func(sandbox.Entry) error) error {
	w := &walker{files: f, root: f.Resolve(root), visit: visit}
	if err := w.list("-maxdepth 1"); err != nil {
		return err
	}
	if err := f.CheckRead(w.root, w.real); err != nil {
		return err
	}
	if err := w.walk(); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

func (w *walker) list(depth string) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	output := &bounded{limit: maxListing, full: cancel}
	err := w.operate(ctx, w.root, Exec{Script: "h_depth=" + Quote(depth) + "\n" + listing, Stdout: output})
	if ctx.Err() != nil {
		return fmt.Errorf("'%s' holds too many files to search; name a folder inside it", w.root)
	}
	if err != nil {
		return fmt.Errorf("cannot read '%s': %w", w.root, err)
	}
	w.real, w.entries = parseListing(output.String())
	return nil
}

// parseListing drops the top folder, and any name that would lead out of it.
func parseListing(output string) (root string, entries []string) {
	entries = strings.Split(output, "\x00")
	root = entries[0]
	entries = slices.DeleteFunc(entries[1:], func(entry string) bool {
		return entry != "f." && (len(entry) < 4 || entry[1:3] != "./" || path.Clean("/"+entry[3:]) != entry[2:])
	})
	slices.SortFunc(entries, inWalkOrder)
	return root, entries
}

// inWalkOrder puts a folder's content straight after it.
func inWalkOrder(a, b string) int {
	for i := 1; i < min(len(a), len(b)); i++ {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

func (w *walker) walk() error {
	deep, skipped := false, "\x00"
	for i := 0; i < len(w.entries); i++ {
		entry := w.entries[i]
		name := entry[1:]
		shown := path.Join(w.root, name)
		if strings.HasPrefix(name, skipped) || w.CheckRead(shown, path.Join(w.real, name)) != nil {
			continue
		}
		e := sandbox.Entry{Path: shown, IsDir: entry[0] == 'd'}
		if rest := w.entries[i:]; !e.IsDir {
			e.Open = func() (fs.File, error) { return w.open(shown, rest) }
		}
		switch err := w.visit(e); {
		case errors.Is(err, fs.SkipDir) && e.IsDir:
			skipped = name + "/"
		case errors.Is(err, fs.SkipDir):
			skipped = name[:strings.LastIndexByte(name, '/')+1]
		case err != nil:
			return err
		case e.IsDir && !deep:
			if err := w.list(""); err != nil {
				return err
			}
			at, found := slices.BinarySearchFunc(w.entries, entry, inWalkOrder)
			i, deep = at, true
			if !found {
				i--
			}
		}
	}
	return nil
}

// open opens the first of the entries. If it is small, the next small ones are fetched with it.
func (w *walker) open(shown string, entries []string) (fs.File, error) {
	name := entries[0][1:]
	if _, tried := w.fetched[name]; !tried && entries[0][0] == 's' {
		w.fetch(entries)
	}
	if data := w.fetched[name]; data != nil {
		return &file{Reader: bytes.NewReader(data), name: shown, size: int64(len(data)), close: func() {}}, nil
	}
	// A caller may hold many files open before it reads one, and a machine has only so many processes.
	later := &file{name: shown, close: func() {}}
	later.Reader = readerFunc(func(p []byte) (int, error) {
		opened, err := w.Open(shown)
		if err != nil {
			return 0, err
		}
		later.Reader, later.close = opened, func() { opened.Close() }
		return opened.Read(p)
	})
	return later, nil
}

// fetch leaves out what it cannot get. Open will say why.
func (w *walker) fetch(entries []string) {
	most := max(firstBatch, 8*len(w.fetched))
	w.fetched = map[string][]byte{}
	var names []string
	var words strings.Builder
	for _, entry := range entries {
		if len(names) == most || words.Len() > batchNames {
			break
		}
		if name := entry[1:]; entry[0] == 's' && w.CheckRead(path.Join(w.root, name), path.Join(w.real, name)) == nil {
			w.fetched[name] = nil
			names = append(names, name)
			words.WriteString(" " + Quote(name))
		}
	}
	output := &bounded{limit: batchBytes}
	script := fmt.Sprintf(`cd "$h_real" && tar -cf -%s | head -c %d`, &words, batchBytes)
	_ = w.operate(context.Background(), w.real, Exec{Script: script, Stdout: output})
	archive := tar.NewReader(strings.NewReader(output.String()))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		name := "./" + path.Clean(header.Name)
		if _, wanted := w.fetched[name]; wanted && header.Typeflag == tar.TypeReg && header.Size <= maxSmall {
			if data, err := io.ReadAll(archive); err == nil {
				w.fetched[name] = data
			}
		}
	}
	if output.Len() == batchBytes { // what did not fit is for the next batch
		for i := len(names) - 1; i > 0 && w.fetched[names[i]] == nil; i-- {
			delete(w.fetched, names[i])
		}
	}
}
