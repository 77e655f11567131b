package table_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/table"
)

func TestPackedNumbersComeBackFromAnyPlaceInTheData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		least, width := rapid.Int64Range(-1<<60, 1<<60).Draw(t, "least"), rapid.IntRange(0, 56).Draw(t, "width")
		want := rapid.SliceOfN(rapid.Int64Range(least, least+1<<width-1), 0, 40).Draw(t, "numbers")
		after := rapid.StringN(0, 10, -1).Draw(t, "after")
		var w table.Writer
		w.Packed(want)
		if most := 11 + (len(want)*width+7)/8; len(w.Data) > most {
			t.Errorf("got %d bytes, want at most %d", len(w.Data), most)
		}
		got, r := make([]int64, len(want)), table.Reader{Data: append(slices.Clone(w.Data), after...)}
		if r.Packed(got); r.Err != nil || !slices.Equal(got, want) || string(r.Rest()) != after {
			t.Fatalf("got %v and then %q (error %v), want %v and then %q", got, r.Rest(), r.Err, want, after)
		}
		if len(want) > 0 {
			short := table.Reader{Data: w.Data[:len(w.Data)-1]}
			if short.Packed(got); short.Err == nil {
				t.Error("data that is cut short was read without an error")
			}
		}
	})
}

func TestPlacesNumberSlotsInTheOrderFirstSeen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var places table.Places
		var want []uint32
		for _, slots := range rapid.SliceOf(rapid.SliceOf(rapid.Uint32Range(0, 300))).Draw(t, "calls") {
			if len(slots) == 0 {
				places.Reset()
				want = nil
			}
			for i, number := range places.Number(slots, nil) {
				if !slices.Contains(want, slots[i]) {
					want = append(want, slots[i])
				}
				if int(number) != slices.Index(want, slots[i]) {
					t.Fatalf("slot %d has number %d after %v", slots[i], number, want)
				}
			}
			probe := rapid.Uint32Range(0, 1000).Draw(t, "probe")
			if !slices.Equal(places.Slots, want) || places.Find(probe) != slices.Index(want, probe) {
				t.Fatalf("got %v with %d at %d, want %v", places.Slots, probe, places.Find(probe), want)
			}
		}
	})
}

// Shards and first vectors follow from keys, so a stored model depends on these values.
func TestShortIDsPackIntoTheirKeys(t *testing.T) {
	for n := range 8 {
		if got, want := table.Key("\x01\x02\x03\x04\x05\x06\x87"[:n]), uint64(n+1)<<56|0x87060504030201&(1<<(8*n)-1); got != want {
			t.Errorf("%d bytes: got %#x, want %#x", n, got, want)
		}
	}
}

func TestTrimKeepsTheStrongestAndTheFirstOfEquals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		strengths := rapid.SliceOfN(rapid.IntRange(0, 9), 0, 200).Draw(t, "strengths")
		rule := table.SparseRule{Width: 1, Limit: rapid.IntRange(1, 150).Draw(t, "limit"), Strength: func(e []float32) float32 { return e[0] }}
		var row table.Sparse
		for key, strength := range strengths {
			row.Append(uint32(key), 1)[0] = float32(strength)
		}
		want := slices.SortedStableFunc(slices.Values(row.Keys), func(a, b uint32) int { return cmp.Compare(strengths[b], strengths[a]) })
		want = slices.Sorted(slices.Values(want[:min(len(want), rule.Limit)]))
		if rule.Trim(&row); !slices.Equal(row.Keys, want) {
			t.Fatalf("got %v, want %v", row.Keys, want)
		}
	})
}
