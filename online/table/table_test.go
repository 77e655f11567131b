package table_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/table"
)

func TestIDsBehaveLikeAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ids table.IDs
		ids.Init(2)
		want := map[string]uint32{}
		most := 0
		for range rapid.IntRange(1, 300).Draw(t, "steps") {
			id := rapid.StringMatching(`(a-long-prefix)?[07\x00]{1,4}`).Draw(t, "id")
			slot, found := ids.Find(id, table.Key(id))
			if wantSlot, wantFound := want[id]; found != wantFound || slot != wantSlot {
				t.Fatalf("Find(%q): got %d, %v; want %d, %v", id, slot, found, wantSlot, wantFound)
			}
			if found {
				ids.Remove(slot)
				delete(want, id)
			} else {
				want[id], _ = ids.Add(id, table.Key(id))
			}
			most = max(most, len(want))
		}
		for id, slot := range want {
			if got := ids.Name(slot); got != id {
				t.Fatalf("Name(%d): got %q, want %q", slot, got, id)
			}
		}
		if ids.Len() != len(want) || int(ids.Slots()) != most {
			t.Fatalf("got %d ids in %d slots, want %d in %d", ids.Len(), ids.Slots(), len(want), most)
		}
	})
}

func TestIntegersAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, row := rapid.Int64Range(-1<<47, 1<<47).Draw(t, "n"), make([]float32, table.IntWidth)
		if table.PutInt(row, want); table.Int(row) != want {
			t.Fatalf("got %d, want %d", table.Int(row), want)
		}
	})
}

func TestReaderReadsWhatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers, floats := rapid.SliceOf(rapid.Uint64()).Draw(t, "numbers"), rapid.SliceOf(rapid.Float32()).Draw(t, "floats")
		var w table.Writer
		for _, n := range numbers {
			w.Uint(n)
		}
		w.Floats(floats)
		r := table.Reader{Data: w.Data}
		for _, want := range numbers {
			if got := r.Uint(); got != want {
				t.Fatalf("got %d, want %d", got, want)
			}
		}
		got := make([]float32, len(floats))
		if r.Floats(got); !slices.Equal(got, floats) || r.Err != nil || len(r.Rest()) != 0 {
			t.Fatalf("got %v, %v; want %v", got, r.Err, floats)
		}
	})
}

func TestStepNeverOvershoots(t *testing.T) {
	mine := []float32{13, 11, 12, 10, 7}
	table.Step(mine, []float32{10, 10, 10, 10, 10}, []float32{12, 14, 9, 8, 10})
	if want := []float32{13, 14, 11, 8, 7}; !slices.Equal(mine, want) {
		t.Errorf("got %v, want %v", mine, want)
	}
}

func TestSparseRuleSumsAndKeepsTheStrongest(t *testing.T) {
	rule := table.SparseRule{Width: 1, Entry: table.Sum, Limit: 3, Strength: func(e []float32) float32 { return e[0] }}
	mine := &table.Sparse{Keys: []uint32{1, 2, 3}, Values: []float32{6, 1, 2}}
	base := &table.Sparse{Keys: []uint32{1, 2}, Values: []float32{5, 1}}
	rule.Merge(mine, base, &table.Sparse{Keys: []uint32{4, 1, 3}, Values: []float32{3, 7, 2}})
	if !slices.Equal(mine.Keys, []uint32{1, 3, 4}) || !slices.Equal(mine.Values, []float32{8, 4, 3}) {
		t.Errorf("got %v, want keys 1 3 4 with 8 4 3", mine)
	}
}

func TestReaderRefusesALengthBeyondTheData(t *testing.T) {
	var w table.Writer
	w.Len(1 << 40)
	w.Text("x")
	r := table.Reader{Data: w.Data}
	if n := r.Len(1); n != 0 || r.Err == nil {
		t.Errorf("got %d, %v; want a refusal", n, r.Err)
	}
}
