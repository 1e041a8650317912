package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/pathguard"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/sandbox"
	"github.com/hermesgw/hermes/internal/tools"
)

// maxEditSize bounds the files that one call edits, taken together, before and after.
const maxEditSize = 10 << 20

var errTooLarge = fmt.Errorf("one call edits at most %d MiB; use the terminal tool for more", maxEditSize>>20)

// A request is what a call wants of one file.
type request struct {
	path string
	// creates says that the file may be missing, and is then taken as empty.
	creates bool
	// edits finds what to change, and sums it up for the model.
	edits func(d *document, exists bool) (edits []edit, summary string, err error)
}

// A rewrite is a request that is ready to be written.
type rewrite struct {
	sandbox.Write
	data, summary string
	change        string // set if the call must be approved
	oldSize       int
	literalMask   bool // data has gained the mask as plain text
}

// planRewrites is the plan of every call that writes.
func (c fileCall) planRewrites(requests ...request) (tools.Plan, error) {
	plan, _, err := c.prepare(requests)
	if err != nil {
		return tools.Plan{Writes: plan.Writes}, err
	}
	plan.Run = func(ctx context.Context, approved bool) tools.Result {
		// The files may have changed since: start from them as they are now.
		now, rewrites, err := c.prepare(requests)
		switch {
		case err != nil:
			return tools.Result{Error: err.Error()}
		case now.Writes != plan.Writes || now.Ask != plan.Ask || now.Change != plan.Change:
			return tools.Result{Error: "the file changed after this edit was checked, so nothing was written; read it and try again"}
		case ctx.Err() != nil:
			return tools.Result{Error: "stopped before anything was written"}
		}
		return c.write(rewrites, approved)
	}
	return plan, nil
}

// prepare checks every request and writes nothing. The plan has Writes even with an error.
func (c fileCall) prepare(requests []request) (tools.Plan, []rewrite, error) {
	plan, rewrites, err := c.checkWrites(requests)
	if err != nil {
		return plan, nil, err
	}
	before, after := 0, 0
	for i := range rewrites {
		w := &rewrites[i]
		if err := c.fill(w, requests[i], plan.Ask != ""); err != nil {
			return plan, nil, err
		}
		before, after = before+w.oldSize, after+len(w.data)
		if max(before, after) > maxEditSize {
			return plan, nil, errTooLarge
		}
		plan.Change += w.change
	}
	// The file's own secrets are masked already. In what the model wrote, masking by shape
	// would let it hide text from the person who approves.
	plan.Change = c.redactor.Values(plan.Change)
	return plan, rewrites, nil
}

// checkWrites asks the policy about every path.
func (c fileCall) checkWrites(requests []request) (plan tools.Plan, rewrites []rewrite, refusal error) {
	var paths, reasons []string
	for _, r := range requests {
		w, err := c.files.CheckWrite(r.path)
		if err != nil {
			w.Path = c.files.Resolve(r.path)
		} else if slices.ContainsFunc(paths, func(p string) bool { return pathguard.Overlap(p, w.Path) }) {
			err = fmt.Errorf("'%s' clashes with another path in the patch; name each file once", w.Path)
		}
		if refusal == nil {
			refusal = err
		}
		if w.Ask != "" && !slices.Contains(reasons, w.Ask) {
			reasons = append(reasons, w.Ask)
		}
		paths, rewrites = append(paths, w.Path), append(rewrites, rewrite{Write: w})
	}
	return tools.Plan{Writes: strings.Join(paths, ", "), Files: paths, Ask: strings.Join(reasons, "; ")}, rewrites, refusal
}

// fill works out a file's new content and, with show, the change for a prompt.
func (c fileCall) fill(w *rewrite, r request, show bool) error {
	raw, err := c.load(w.Path)
	exists := err == nil
	if !exists && (!r.creates || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	d := newDocument(c.redactor, raw)
	edits, summary, err := r.edits(d, exists)
	if err == nil {
		w.data, err = d.apply(edits)
	}
	if err != nil {
		return fmt.Errorf("cannot edit '%s': %w", w.Path, err)
	}
	w.summary, w.oldSize = summary, len(raw)
	w.literalMask = strings.Count(w.data, redact.Mask) > strings.Count(raw, redact.Mask)
	if show {
		verb := "Create "
		if exists {
			verb = "Change "
		}
		w.change = verb + w.Path + "\n" + d.diff(edits)
	}
	return nil
}

// load reads a whole file that is small enough to edit.
func (c fileCall) load(path string) (string, error) {
	file, err := c.open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var raw strings.Builder
	if info, err := file.Stat(); err == nil {
		if info.Size() > maxEditSize {
			return "", fmt.Errorf("'%s' is too large: %w", path, errTooLarge)
		}
		raw.Grow(max(0, int(info.Size())))
	}
	if _, err := io.Copy(&raw, io.LimitReader(file, maxEditSize+1)); err != nil {
		return "", fmt.Errorf("cannot read '%s': %w", path, err)
	}
	return raw.String(), nil
}

func (c fileCall) write(rewrites []rewrite, approved bool) (result tools.Result) {
	for i, w := range rewrites {
		if err := c.files.WriteFile(w.Path, []byte(w.data), approved); err != nil {
			result.Error = err.Error()
			if i > 0 {
				result.Note = "Only the files in the output were written."
			}
			break
		}
		result.Output += c.redactor.Output(w.Path) + ": " + w.summary + "\n"
		if w.literalMask {
			result.Advice = redact.Mask + " was written as plain text. If it stood for a secret from elsewhere, that secret is not in the file."
		}
	}
	return result
}
