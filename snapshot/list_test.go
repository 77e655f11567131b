package snapshot_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

func TestScoresAreShort(t *testing.T) {
	for score, want := range map[float32]string{
		0: "0", 0.083: "0.083", 1: "1", 4.5: "4.5", -12.3456: "-12.35", 100: "100", 9.99996: "10", 0.99996: "1",
		998.96: "999", 0.00012344: "0.0001234", 1e-9: "1e-09", 123456: "1.235e+05",
		float32(math.NaN()): "0", float32(math.Inf(-1)): "-3.4e+38",
	} {
		got := string(snapshot.AppendList(nil, []online.Scored{{ID: "dune", Score: score}}, 1798884000123))
		if want := `{"items":[{"id":"dune","score":` + want + `}],"updated":1798884000123}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnyListIsValidJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOf(rapid.Custom(func(t *rapid.T) online.Scored {
			id := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
			return online.Scored{ID: id.Draw(t, "id"), Score: rapid.Float32().Draw(t, "score")}
		})).Draw(t, "items")
		var got snapshot.List
		if err := json.Unmarshal(snapshot.AppendList(nil, items, 7), &got); err != nil || got.Items == nil || len(got.Items) != len(items) {
			t.Fatalf("got %v, %v; want %v", got, err, items)
		}
		for i, want := range items {
			off := math.Abs(float64(got.Items[i].Score) - float64(want.Score))
			if got.Items[i].ID != string([]rune(want.ID)) || off > 0.001*math.Abs(float64(want.Score)) {
				t.Fatalf("got %v, want %v", got.Items[i], want)
			}
		}
	})
}

func twenty() []online.Scored {
	items := make([]online.Scored, 20)
	for i := range items {
		items[i] = online.Scored{ID: fmt.Sprint(160974 + i*31), Score: 0.83 / float32(i+1)}
	}
	return items
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	items, buffer := append(twenty(), online.Scored{ID: "\"naïve\"\n", Score: 1e20}), make([]byte, 0, 4096)
	if got := testing.AllocsPerRun(10, func() { snapshot.AppendList(buffer, items, 1) }); got != 0 {
		t.Errorf("got %v allocations, want 0", got)
	}
}

func BenchmarkAppendList(b *testing.B) {
	items, buffer := twenty(), make([]byte, 0, 4096)
	for b.Loop() {
		snapshot.AppendList(buffer, items, 1798884000123)
	}
}
