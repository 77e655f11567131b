package table_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/table"
)

func TestPlaceAdmitsEveryKeyAndSparesTheStrongest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(2, 50).Draw(t, "limit")
		var row table.Sparse
		var strongest float32
		for key, value := range rapid.SliceOfN(rapid.Float32Range(1, 100), 1, 200).Draw(t, "values") {
			entry := row.Place(uint32(key), 1, limit, rapid.Uint64().Draw(t, "luck"), func(values []float32) int {
				return slices.Index(values, slices.Min(values))
			})
			if entry[0] != 0 || !slices.Contains(row.Keys, uint32(key)) || len(row.Keys) != min(key+1, limit) || cap(row.Keys) > limit {
				t.Fatalf("key %d: got entry %v in %v, with room for %d; want a zero entry, within a limit of %d", key, entry, row.Keys, cap(row.Keys), limit)
			}
			if entry[0], strongest = value, max(strongest, value); slices.Max(row.Values) != strongest {
				t.Fatalf("got values %v, want %v among them", row.Values, strongest)
			}
		}
	})
}
