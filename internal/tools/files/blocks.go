package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/hermesgw/hermes/internal/redact"
)

const (
	// blockSize bounds the memory that reading or searching a file takes.
	blockSize = 1 << 20
	// overlap is how far a search follows a line past the end of its block.
	overlap = 4 << 10
	// blockMargin is how much the redactor sees on each side of a block. No secret is longer than
	// 128 KiB: that is the most that Linux allows an environment variable.
	blockMargin = 128<<10 + overlap
	// sniffSize is how far into a file a NUL byte marks it as binary.
	sniffSize = 8 << 10

	byteOrderMark = "\uFEFF"
)

var errBinary = errors.New("binary file")

// A block is a run of a file's lines. A line that is longer than a block goes on in the
// next one, under the same number.
type block struct {
	window []byte // the block with its margins
	part   span   // the block within window
	line   int    // the number of its first line
	whole  bool   // it is the file's only block
}

// raw is the text before masking. It may decide whether to skip the block, and no more.
func (b block) raw() []byte { return b.window[b.part.start:b.part.end] }

// overlapping lengthens a block that ends inside a line, so that a match across the cut is whole in it.
func (b block) overlapping() block {
	if !bytes.HasSuffix(b.raw(), []byte("\n")) {
		more, _, _ := bytes.Cut(b.window[b.part.end:min(b.part.end+overlap, len(b.window))], []byte("\n"))
		b.part.end += len(more)
	}
	return b
}

// lines yields the masked lines, without their endings, by number.
func (b block) lines(r *redact.Redactor) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		window, number := string(b.window), b.line
		for line := range strings.Lines(maskPart(window, findSecrets(r, window), b.part)) {
			if text, ended := strings.CutSuffix(line, "\n"); ended {
				line = strings.TrimSuffix(text, "\r")
			}
			if !yield(number, line) {
				return
			}
			number++
		}
	}
}

// A blockReader reads one file after another through the same buffer.
type blockReader struct{ buffer []byte }

// fill reads into the buffer from an offset, up to a block with its margins. Most files need far less.
func (r *blockReader) fill(file io.Reader, from int) (int, error) {
	const whole = blockSize + 2*blockMargin
	for end := from; ; {
		n, err := io.ReadFull(file, r.buffer[end:])
		if end += n; err != nil || end == whole {
			return end - from, err
		}
		r.buffer = append(r.buffer, make([]byte, min(max(8*end, 16<<10), whole)-end)...)
	}
}

// read visits a text file's blocks until visit returns false.
func (r *blockReader) read(ctx context.Context, file io.Reader, visit func(block) bool) error {
	kept, start, line := 0, 0, 1
	for first := true; ctx.Err() == nil; first = false {
		n, err := r.fill(file, kept)
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !ended {
			return err
		}
		window := r.buffer[:kept+n]
		if first && bytes.IndexByte(window[:min(n, sniffSize)], 0) >= 0 {
			return errBinary
		}
		if first && bytes.HasPrefix(window, []byte(byteOrderMark)) {
			start = len(byteOrderMark)
		}
		if ended {
			visit(block{window, span{start, len(window)}, line, first})
			return nil
		}

		end := len(window) - blockMargin
		if i := bytes.LastIndexByte(window[start:end], '\n'); i >= 0 {
			end = start + i + 1
		}
		if !visit(block{window, span{start, end}, line, false}) {
			return nil
		}
		line += bytes.Count(window[start:end], []byte("\n"))
		drop := max(0, end-blockMargin)
		kept, start = copy(r.buffer, window[drop:]), end-drop
	}
	return ctx.Err()
}
