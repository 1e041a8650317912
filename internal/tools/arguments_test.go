package tools

import (
	"fmt"
	"math"
	"testing"
)

func FuzzArguments(f *testing.F) {
	f.Add(`{"n": "30.5", "f": "true"}`)
	f.Add(`{"n": -1e99, "f": null}`)
	type arguments struct {
		N Number
		F Flag
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, again arguments
		if Decode(text, &got) != nil {
			return
		}
		err := Decode(fmt.Sprintf(`{"n": %d, "f": %t}`, got.N, got.F), &again)
		if err != nil || again != got || got.N < math.MinInt32 || got.N > math.MaxInt32 {
			t.Errorf("%+v reads again as %+v (%v)", got, again, err)
		}
	})
}
