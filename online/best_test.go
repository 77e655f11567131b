package online_test

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/table"
)

// scripted gives each item the score that is filed under its key.
type scripted struct {
	items  *online.Items
	scores map[uint64]float32
}

func (scripted) Learn(*online.User, *online.Step) {}

func (m scripted) Score(_ *online.User, items []online.Item, out []float32) {
	for i, item := range items {
		out[i] = m.scores[m.items.Key(item)]
	}
}

func TestAListIsTheBestFiniteScoresWithTiesByKey(t *testing.T) {
	odd := []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), 0, 1}
	rapid.Check(t, func(t *rapid.T) {
		count, n := rapid.IntRange(0, 700).Draw(t, "items"), rapid.IntRange(1, 200).Draw(t, "n")
		scores := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(odd), rapid.Float32Range(-2, 2)), count, count).Draw(t, "scores")
		byKey, events := map[uint64]float32{}, []online.Event{{User: "ada", Item: "had"}}
		var want []online.Scored
		for i, score := range scores {
			id := strconv.Itoa(i)
			byKey[table.Key(id)], events = score, append(events, online.Event{Item: id})
			if math.Abs(float64(score)) <= math.MaxFloat32 {
				want = append(want, online.Scored{ID: id, Score: score})
			}
		}
		slices.SortFunc(want, func(a, b online.Scored) int {
			return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(table.Key(a.ID), table.Key(b.ID)))
		})
		e, err := online.New(online.DefaultOptions(), func(s *online.Schema) online.Model { return scripted{s.Items(), byKey} })
		if err != nil {
			t.Fatal(err)
		}
		e.Learn(events)
		if got, want := e.Recommend(online.Request{User: "ada", N: n}).Items, want[:min(n, len(want))]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
