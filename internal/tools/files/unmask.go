package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/redact"
)

const (
	labelSize   = 200  // how much of its line names a mask
	contextSize = 2000 // how much text on each side tells masks of one label apart
	maxRivals   = 200  // the most masks of one label that are told apart
	maxKept     = 2000 // the most masks in the text of one file's edits
)

// A removedMask is a mask in text that an edit replaces.
type removedMask struct {
	at    int    // in the view
	value string // the secret, or the mask's own text if the file really holds that
}

// An insertion is the text of an edit with its secrets put back.
type insertion struct {
	text    string
	secrets []span // in text
}

// secretsIn finds the secrets again in written, which is the text with CR added to line
// endings, and stands at an offset in the file.
func (in insertion) secretsIn(written string, offset int) []span {
	var found []span
	i, j := 0, 0
	for _, s := range in.secrets {
		for ; i < s.start; j++ {
			if written[j] == in.text[i] {
				i++
			}
		}
		found = append(found, span{offset + j, offset + j + s.end - s.start})
	}
	return found
}

// unmask returns the text of each edit with the secrets put back for its masks. A mask
// that is not plainly one of those that the edits remove is an error.
func (d *document) unmask(edits []edit) ([]insertion, error) {
	texts, masks := make([]insertion, len(edits)), 0
	for i, e := range edits {
		texts[i].text = e.text
		masks += strings.Count(e.text, redact.Mask)
	}
	if len(d.secrets) == 0 || masks == 0 {
		return texts, nil
	}
	removed, unused := d.removedMasks(edits)
	if len(unused) == 0 && strings.Contains(d.raw, redact.Mask) {
		return texts, nil // the file uses the mask as ordinary text, and loses no secret
	}
	if masks > maxKept {
		return nil, fmt.Errorf("the new text holds %s more than %d times. Edit around the masked values with the patch tool", redact.Mask, maxKept)
	}

	after, starts := d.viewAfter(edits)
	for i, e := range edits {
		var text strings.Builder
		done := 0
		for _, at := range indexAll(e.text, redact.Mask) {
			value, ok := d.identify(removed[label(after, starts[i]+at)], after, starts[i]+at)
			if !ok || value != redact.Mask && unused[value] == 0 {
				return nil, fmt.Errorf("line %d of the result would hold %s, which only stands for a secret, and it is not clear for which. "+
					"Edit around it with the patch tool, leaving the masked value out of the text that you replace",
					1+strings.Count(after[:starts[i]+at], "\n"), redact.Mask)
			}
			unused[value]--
			text.WriteString(e.text[done:at] + value)
			if value != redact.Mask {
				texts[i].secrets = append(texts[i].secrets, span{text.Len() - len(value), text.Len()})
			}
			done = at + len(redact.Mask)
		}
		texts[i].text = text.String() + e.text[done:]
	}
	return texts, nil
}

// checkMasking refuses a result that has the mask in place of a secret from elsewhere, or
// that would show any of the secrets that it keeps.
func (d *document) checkMasking(result string, kept []span) error {
	line := func(at int) int { return 1 + strings.Count(result[:at], "\n") }
	if at := strings.Index(result, redact.Mask); at >= 0 && !strings.Contains(d.raw, redact.Mask) {
		return fmt.Errorf("line %d of the result would hold %s, which only stands for a secret. To copy a secret, use the terminal tool (cp, grep), "+
			"or write a placeholder such as CHANGE_ME and tell the user. If you mean that very text, write it with the terminal tool", line(at), redact.Mask)
	}
	if at, found := firstExposed(d.redactor, result, kept); found {
		return fmt.Errorf("line %d of the result would show a value that is masked now. "+
			"Keep the name, quotes or header that mark it as a secret, or remove the value too", line(at))
	}
	return nil
}

// removedMasks lists the masks that edits remove by label, and counts the secrets among them.
func (d *document) removedMasks(edits []edit) (byLabel map[string][]removedMask, secrets map[string]int) {
	byLabel, secrets = map[string][]removedMask{}, map[string]int{}
	for _, e := range edits {
		for _, at := range indexAll(d.view[e.start:e.end], redact.Mask) {
			m := removedMask{e.start + at, redact.Mask}
			if i, hides := slices.BinarySearch(d.masks, m.at); hides {
				m.value = d.raw[d.secrets[i].start:d.secrets[i].end]
				secrets[m.value]++
			}
			name := label(d.view, m.at)
			byLabel[name] = append(byLabel[name], m)
		}
	}
	return byLabel, secrets
}

// viewAfter returns the view after edits, and where each one's text starts in it.
func (d *document) viewAfter(edits []edit) (view string, starts []int) {
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(d.view[done:e.start])
		starts = append(starts, out.Len())
		out.WriteString(e.text)
		done = e.end
	}
	return out.String() + d.view[done:], starts
}

// label is the text before a mask on its line, such as "password:".
func label(text string, at int) string {
	before := text[max(0, at-labelSize):at]
	return strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
}

// identify says which of the rivals the mask at an offset in after is. That one's
// surroundings must fit better on one side, and no worse on the other, than the rest's.
func (d *document) identify(rivals []removedMask, after string, at int) (value string, ok bool) {
	if len(rivals) == 0 || len(rivals) > maxRivals {
		return "", false
	}
	type fit struct{ left, right int }
	fits := make([]fit, len(rivals))
	best := 0
	for i, m := range rivals {
		f := &fits[i]
		for f.left < min(contextSize, at, m.at) && after[at-f.left-1] == d.view[m.at-f.left-1] {
			f.left++
		}
		for f.right < min(contextSize, len(after)-at, len(d.view)-m.at) && after[at+f.right] == d.view[m.at+f.right] {
			f.right++
		}
		if f.left+f.right > fits[best].left+fits[best].right {
			best = i
		}
	}
	for i, f := range fits {
		if rivals[i].value != rivals[best].value && (f == fits[best] || f.left > fits[best].left || f.right > fits[best].right) {
			return "", false
		}
	}
	return rivals[best].value, true
}

// indexAll returns the offsets of the occurrences of a non-empty text that do not overlap.
func indexAll(s, text string) (offsets []int) {
	for at := 0; ; at += len(text) {
		i := strings.Index(s[at:], text)
		if i < 0 {
			return offsets
		}
		at += i
		offsets = append(offsets, at)
	}
}
