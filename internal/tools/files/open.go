package files

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/agnivade/levenshtein"

	"github.com/hermesgw/hermes/internal/sandbox"
)

// A missing file is compared with this many of its neighbours, and a folder lists this many.
const (
	neighbourLimit = 2000
	listLimit      = 50
)

// open opens a file. For a folder or a missing file, the error says what is there instead.
func (c fileCall) open(name string) (fs.File, error) {
	file, err := c.files.Open(name)
	switch {
	case errors.Is(err, syscall.EISDIR):
		names := c.list(name, listLimit+1)
		if len(names) > listLimit {
			names[listLimit] = "…"
		}
		return nil, fmt.Errorf("'%s' is a folder, which holds [%s]; search_files with target \"files\" lists all below it",
			c.files.Resolve(name), strings.Join(names, ", "))
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; %s", err, c.suggest(name))
	}
	return file, err
}

// list returns the first names in a folder, masked. One that cannot be read has none.
func (c fileCall) list(folder string, limit int) (names []string) {
	_ = c.files.Walk(folder, func(e sandbox.Entry) error {
		if len(names) == limit {
			return fs.SkipAll
		}
		name := c.redactor.Output(path.Base(e.Path))
		if e.IsDir {
			names = append(names, name+"/")
			return fs.SkipDir
		}
		names = append(names, name)
		return nil
	})
	return names
}

func (c fileCall) suggest(missing string) string {
	folder, base := path.Split(c.files.Resolve(missing))
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	base = strings.ToLower(base)
	for _, name := range c.list(folder, neighbourLimit) {
		lower := strings.ToLower(name)
		if stem(lower) != "" && stem(lower) == stem(base) || levenshtein.ComputeDistance(lower, base) <= min(2, len(base)/4) {
			return fmt.Sprintf("did you mean '%s'?", folder+name)
		}
	}
	return `search_files with target "files" finds a file by name`
}
