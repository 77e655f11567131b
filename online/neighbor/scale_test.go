package neighbor_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/online/neighbor"
)

func TestLargest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOf(rapid.SampledFrom([]float32{-2, 0, 0.5, 1, 2, 3, 7})).Draw(t, "values")
		k := rapid.IntRange(1, 20).Draw(t, "k")
		var got []float32
		for _, i := range neighbor.Largest(values, k) {
			got = append(got, values[i])
		}
		slices.Sort(got)
		if want := slices.Sorted(slices.Values(values))[max(len(values)-k, 0):]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestALongHistoryHasBoundedRowsAndCost(t *testing.T) {
	const items = neighbor.Window + 100
	var events []online.Event
	for i := range items {
		events = append(events, click("collector", item(i)))
	}
	e := trained(t, neighbor.NewItemKNN, options("jaccard"), events)
	for _, i := range []int{0, items / 2, items - 1} {
		if got := len(likeness(e, item(i))); got == 0 || got > neighbor.RowCapacity {
			t.Errorf("item %d has %d neighbours, want 1 to %d", i, got, neighbor.RowCapacity)
		}
	}

	// A cut holds the rows that an event changed, and no others.
	e = trained(t, neighbor.Shrunken(neighbor.NewItemKNN, 8), options("jaccard"), events)
	modeltest.Commit(t, e, online.CutOptions{})
	e.Learn([]online.Event{click("collector", "one more")})
	changed := trained(t, neighbor.NewItemKNN, options("jaccard"), nil)
	modeltest.Load(t, changed, modeltest.Commit(t, e, online.CutOptions{}), nil)
	rows := 0
	changed.Learn(anonymous(events))
	for _, ev := range events {
		if len(likeness(changed, ev.Item)) > 0 {
			rows++
		}
	}
	if rows != 8 {
		t.Errorf("one event changed %d other rows, want the window's 8", rows)
	}
}

// anonymous makes the events' items known, through traffic that pairs nothing.
func anonymous(events []online.Event) (clicks []online.Event) {
	for _, ev := range events {
		clicks = append(clicks, click("", ev.Item))
	}
	return clicks
}

// clusters returns ratings in which each user has most items of one cluster of ten, and a few others.
func clusters(count int) (events []online.Event) {
	random := rand.New(rand.NewPCG(3, 4))
	for u := range 30 * count {
		value := float32(1 + random.IntN(5))
		for i := range 10 {
			if random.IntN(4) > 0 {
				events = append(events, rating(user(u), item(u%count*10+i), value))
			}
		}
		for range 3 {
			events = append(events, rating(user(u), item(random.IntN(10*count)), float32(1+random.IntN(5))))
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

func TestPrunedAndHashedRowsKeepTheNearest(t *testing.T) {
	const count = 20
	events, short := clusters(count), neighbor.Shrunken(neighbor.NewItemKNN, 24)
	for _, measure := range []string{"jaccard", "cosine"} {
		exact := replayed(t, neighbor.NewItemKNN, options(measure), events)
		bounded := map[string]*online.Engine{"hashed": replayed(t, short, options(measure), events)}
		if measure == "jaccard" {
			bounded["pruned"] = trained(t, short, options(measure), events)
		}
		for way, e := range bounded {
			var found, wanted float64
			for i := range 10 * count {
				nearest, _ := exact.Similar(item(i), 5)
				kept := likeness(e, item(i))
				for _, s := range nearest {
					if wanted++; kept[s.ID] > 0 {
						found++
					}
				}
			}
			if !(found/wanted >= 0.95) {
				t.Errorf("%s, %s: %.0f of the %.0f nearest are kept, want 95%%", measure, way, found, wanted)
			}
		}
	}
}

func TestHashingFindsSimilarUsers(t *testing.T) {
	events := tastes(1000, 40)
	train, test := events[500:], events[:500]
	exact := rmse(t, replayed(t, neighbor.NewUserKNN, options("pearson"), train), test)
	if got := rmse(t, replayed(t, neighbor.Shrunken(neighbor.NewUserKNN, 0), options("pearson"), train), test); got > 1.25*exact {
		t.Errorf("RMSE with hashing = %.3f, want near the exact %.3f", got, exact)
	}
}

// BenchmarkEvent changes a rating in the middle of a history, which is the dearest event.
func BenchmarkEvent(b *testing.B) {
	for _, length := range []int{20, 1000, online.HistoryLimit} {
		var events []online.Event
		for i := range length {
			events = append(events, rating("u", item(i), float32(1+i%5)))
		}
		for _, model := range []string{"item-knn", "user-knn", "slope-one", "neighborhood"} {
			b.Run(fmt.Sprint(model, "/history=", length), func(b *testing.B) {
				e, event := trained(b, builders[model], options("pearson"), events), events[length/2:][:1]
				b.ReportAllocs()
				for b.Loop() {
					event[0].Value = 6 - event[0].Value
					e.Learn(event)
				}
			})
		}
	}
}
