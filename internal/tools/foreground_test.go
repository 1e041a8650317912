package tools

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAnExcerptIsTheSameHoweverTheStreamIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var all strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&all, i)
	}
	for _, size := range []int{0, 1, excerptHead, excerptHead + excerptTail, excerptHead + excerptTail + 1, all.Len()} {
		text, want := all.String()[:size], all.String()[:size]
		if omitted := size - excerptHead - excerptTail; omitted > 0 {
			want = fmt.Sprintf("%s\n[… %d bytes left out; send the output to a file to read the rest …]\n%s", text[:excerptHead], omitted, text[size-excerptTail:])
		}
		for _, longest := range []int{10, 5000, 100_000} {
			var e excerpt
			for rest := text; rest != ""; {
				n, _ := e.Write([]byte(rest[:min(len(rest), 1+random.IntN(longest))]))
				rest = rest[n:]
			}
			if e.String() != want {
				t.Errorf("%d bytes in pieces of up to %d: wrong excerpt", size, longest)
			}
		}
	}
}
