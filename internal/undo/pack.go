package undo

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermesgw/hermes/internal/durable"
	"github.com/hermesgw/hermes/internal/pathguard"
)

// maxLenders is how many earlier checkpoints are searched for contents that need not be saved again.
const maxLenders = 3

// A packer writes one checkpoint.
type packer struct {
	*survey
	id     int64
	file   *os.File
	out    *bufio.Writer
	offset int64
	buffer []byte
	bySum  map[[sha256.Size]byte]blob
}

// write saves what a survey found, and fills in h. The caller holds the lock.
func (s *Store) write(ctx context.Context, h *header, v *survey) error {
	sh, err := s.look()
	if err != nil {
		return err
	}
	h.At = time.Now()
	h.ID = h.At.UnixNano()
	for id := range sh.files {
		h.ID = max(h.ID, id+1) // the clock may have been set back
	}
	slices.SortFunc(v.entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	for i := range v.entries {
		h.Root = commonPath(h.Root, v.entries[i].path)
	}

	temp := filepath.Join(s.opts.Folder, "unfinished") // what a kill left is overwritten
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffer := int(min(v.bytes+1024, 256<<10))
	p := &packer{survey: v, id: h.ID, file: file, out: bufio.NewWriterSize(file, buffer), buffer: make([]byte, buffer)}
	p.borrow(s, sh, h)
	if err = errors.Join(p.fill(ctx, h), file.Close()); err == nil {
		err = os.Rename(temp, s.path(h.ID, liveSuffix))
	}
	if err != nil {
		_ = os.Remove(temp)
		return err
	}
	if len(sh.files) == 0 { // the folder may be new
		err = durable.SyncFolder(filepath.Dir(s.opts.Folder))
	}
	return errors.Join(err, durable.SyncFolder(s.opts.Folder))
}

// borrow gives unchanged files the contents that the same person's last checkpoints hold of them.
func (p *packer) borrow(s *Store, sh *shelf, h *header) {
	p.bySum = map[[sha256.Size]byte]blob{}
	var lenders []*header
	byStamp := map[stamp]blob{}
	for _, old := range sh.live {
		// A long manifest costs more to read than a few small files do to save.
		worthReading := old.Length <= 4*p.bytes+4096
		if old.User != h.User || !pathguard.Overlap(old.Root, h.Root) || !worthReading || len(lenders) == maxLenders {
			continue
		}
		lenders = append(lenders, old)
		entries, _ := s.manifest(old) // a damaged one lends nothing
		for i := range entries {
			if e := &entries[i]; e.is(unix.S_IFREG) && sh.files[e.Pack].size >= e.Offset+e.Size {
				p.bySum[e.Sum] = e.blob
				if e.Settled {
					byStamp[e.stamp] = e.blob
				}
			}
		}
		if old.Root == h.Root && len(entries) >= len(p.entries) {
			break // older ones will hardly have more
		}
	}
	// A lender is kept whole, so with the new contents it must still fit in one checkpoint's share.
	_, footprint := sh.needed(lenders)
	footprint += p.bytes
	for i := range p.entries {
		if _, ok := byStamp[p.entries[i].stamp]; ok {
			footprint -= p.entries[i].Size
		}
	}
	if footprint > p.limit {
		clear(p.bySum)
		return
	}
	for i := range p.entries {
		e := &p.entries[i]
		e.blob, e.Settled = byStamp[e.stamp]
	}
}

func (p *packer) fill(ctx context.Context, h *header) error {
	var all tally
	saved := p.entries[:0]
	for _, e := range p.entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.is(unix.S_IFREG) && !e.Settled {
			if ok, err := p.keep(&e); err != nil {
				return err
			} else if !ok {
				continue
			}
		}
		saved = append(saved, e)
		if e.Absent == 0 {
			all.count(e.path, e.is(unix.S_IFDIR), e.Size)
		}
		if e.Pack != 0 && e.Pack != p.id && !slices.Contains(h.Needs, e.Pack) {
			h.Needs = append(h.Needs, e.Pack)
		}
	}
	h.Subject, h.Summary, h.Obstacle = oneLine(h.Subject), cmp.Or(all.describe(p.home, false), "a new file"), p.obstacle
	if err := errors.Join(writeEnd(p.out, h, saved, p.offset), p.out.Flush()); err != nil {
		return err
	}
	return p.file.Sync()
}

// keep saves a file's content, and reports whether it could be read. An error is the store's.
func (p *packer) keep(e *entry) (ok bool, err error) {
	source, err := p.tree.Open(e.path)
	if err != nil {
		p.noteUnreadable(e.path, err)
		return false, nil
	}
	defer source.Close()
	hash := sha256.New()
	size, err := io.CopyBuffer(io.MultiWriter(p.out, hash), io.LimitReader(source, e.Size), p.buffer)
	now := pathguard.Node{Path: e.path}
	if err == nil {
		err = unix.Fstat(int(source.Fd()), &now.Stat)
	}
	if err != nil {
		p.noteUnreadable(e.path, err)
		return false, p.rewind() // which fails if it was the writing that did
	}
	e.Settled = isSettled(e.Changed, p.began)
	if entryOf(&now).stamp != e.stamp || size != e.Size {
		e.Settled, e.Size = false, size
		p.noteObstacle(p.shorten(e.path) + " changed while it was being saved")
	}
	hash.Sum(e.Sum[:0])
	if known, ok := p.bySum[e.Sum]; ok {
		e.blob = known
		return true, p.rewind()
	}
	e.Pack, e.Offset = p.id, p.offset
	p.bySum[e.Sum], p.offset = e.blob, p.offset+size
	return true, nil
}

// rewind takes back what has been written since the last content that was kept.
func (p *packer) rewind() error {
	if err := p.out.Flush(); err != nil {
		return err
	}
	_, err := p.file.Seek(p.offset, io.SeekStart)
	return errors.Join(err, p.file.Truncate(p.offset))
}

// isSettled says whether any change after looked would give a file a later change time than it has.
// That time moves in ticks: a few milliseconds, or up to two seconds where it has no fraction.
func isSettled(changed int64, looked time.Time) bool {
	tick := 50 * time.Millisecond
	if changed%int64(time.Second) == 0 {
		tick = 3 * time.Second
	}
	return changed < looked.Add(-tick).UnixNano()
}
