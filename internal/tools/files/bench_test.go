package files

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkCalls times each tool on a source file of the usual size, and on larger ones.
func BenchmarkCalls(b *testing.B) {
	for _, functions := range []int{100, 1000, 10_000} {
		var source, hunks strings.Builder
		for i := range functions {
			fmt.Fprintf(&source, "func handle%d(w Writer, r *Request) error {\n\treturn serve(w, r.WithLimit(%[1]d))\n}\n\n", i)
			if i%25 == 0 {
				fmt.Fprintf(&hunks, "@@\n func handle%d(w Writer, r *Request) error {\n+\tlog()\n", i)
			}
		}
		v4a := "*** Begin Patch\n*** Update File: f\n" + hunks.String() + "*** End Patch"
		for _, c := range []struct {
			name, tool string
			args       fileArgs
			failure    string
		}{
			{"read", "read_file", fileArgs{Path: "f"}, ""},
			{"read 20 lines", "read_file", fileArgs{Path: "f", Offset: 200, Limit: 20}, ""},
			{"search", "search_files", fileArgs{Pattern: `handle77\(`}, ""},
			{"count", "search_files", fileArgs{Pattern: `With\w+`, OutputMode: "count"}, ""},
			{"write", "write_file", fileArgs{Path: "f", Content: source.String()}, ""},
			{"patch", "patch", fileArgs{Path: "f", Old: "handle77(", New: "other("}, ""},
			{"patch all", "patch", fileArgs{Path: "f", Old: "serve", New: "other", ReplaceAll: true}, ""},
			{"patch miss", "patch", fileArgs{Path: "f", Old: "absent"}, "not found"},
			{"hunks", "patch", fileArgs{Patch: v4a}, ""},
			{"loose hunks", "patch", fileArgs{Patch: strings.ReplaceAll(v4a, " func", "   func")}, ""},
		} {
			b.Run(fmt.Sprintf("%s/%d KB", c.name, source.Len()/1000), func(b *testing.B) {
				d := newDesk(b)
				d.put("f", source.String())
				b.ReportAllocs()
				for b.Loop() {
					if d.wantError(d.call(c.tool, c.args), c.failure); c.tool == "patch" {
						d.put("f", source.String())
					}
				}
			})
		}
	}
}
