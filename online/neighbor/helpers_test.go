package neighbor_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/eval"
	"example.com/freshet/online/factor"
	"example.com/freshet/online/neighbor"
)

type builder = func(*online.Schema) online.Model

var builders = map[string]builder{
	"item-knn":           neighbor.NewItemKNN,
	"user-knn":           neighbor.NewUserKNN,
	"slope-one":          neighbor.NewSlopeOne,
	"weighted-slope-one": neighbor.NewWeightedSlopeOne,
	"neighborhood":       neighbor.NewNeighborhood,
}

// clickModels are those that learn from clicks with Jaccard.
var clickModels = []string{"item-knn", "user-knn", "neighborhood"}

func eachModel(t *testing.T, test func(t *testing.T, build builder)) {
	for name, build := range builders {
		t.Run(name, func(t *testing.T) { test(t, build) })
	}
}

func options(similarity string) online.Options {
	opts := online.DefaultOptions()
	opts.Similarity, opts.Threads = similarity, 2
	return opts
}

func textbook(similarity string) online.Options {
	opts := options(similarity)
	opts.Textbook = true
	return opts
}

// fataler is what *testing.T and *rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func trained(t fataler, build builder, opts online.Options, events []online.Event) *online.Engine {
	t.Helper()
	e, err := online.New(opts, build)
	if err != nil {
		t.Fatalf("new engine: %v", err)
	}
	e.Learn(events)
	return e
}

func refit(t fataler, e *online.Engine) *online.Engine {
	t.Helper()
	if _, err := e.Refit(context.Background(), 0); err != nil {
		t.Fatalf("refit: %v", err)
	}
	return e
}

// replayed trains as a replay does.
func replayed(t fataler, build builder, opts online.Options, events []online.Event) *online.Engine {
	t.Helper()
	e := trained(t, build, opts, nil)
	e.ExpectRefit(0)
	e.Learn(events)
	return refit(t, e)
}

func rating(user, item string, value float32) online.Event {
	return online.Event{Kind: online.Rating, User: user, Item: item, Value: value}
}

func click(user, item string) online.Event { return online.Event{User: user, Item: item} }

func predict(t fataler, e *online.Engine, user, item string) float64 {
	t.Helper()
	predictions, err := e.Predict(user, item)
	if err != nil {
		t.Fatalf("predict: %v", err)
	}
	return float64(predictions[0].Rating)
}

// likeness returns the similarity of each item that is like this one.
func likeness(e *online.Engine, item string) map[string]float64 {
	similar, _ := e.Similar(item, 10_000)
	scores := map[string]float64{}
	for _, s := range similar {
		scores[s.ID] = float64(s.Score)
	}
	return scores
}

func list(e *online.Engine, user string, n int) []online.Scored {
	return e.Recommend(online.Request{User: user, N: n}).Items
}

func near(t fataler, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Fatalf("%s: got %.5f, want %.5f", what, got, want)
	}
}

func user(u int) string { return fmt.Sprint("u", u) }
func item(i int) string { return fmt.Sprint("i", i) }

// groupOf is the taste group of a generated user or item.
func groupOf(id string) int { return int(id[len(id)-1]-'0') % 2 }

// tastes returns shuffled ratings. Users mostly choose, and like, their own group's items.
func tastes(users, items int) (events []online.Event) {
	random := rand.New(rand.NewPCG(1, 2))
	for u := range users {
		for i := range items {
			chance, value := 0.15, 1+random.IntN(2)
			if u%2 == i%2 {
				chance, value = 0.45, value+3
			}
			if random.Float64() < chance {
				events = append(events, rating(user(u), item(i), float32(value)))
			}
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

func asClicks(ratings []online.Event) (clicks []online.Event) {
	for _, ev := range ratings {
		clicks = append(clicks, click(ev.User, ev.Item))
	}
	return clicks
}

// checkGroup fails unless at least nine tenths of a list are in one group.
func checkGroup(t *testing.T, what string, items []online.Scored, group int) {
	t.Helper()
	in := 0
	for _, s := range items {
		if groupOf(s.ID) == group {
			in++
		}
	}
	if len(items) == 0 || 10*in < 9*len(items) {
		t.Errorf("%s: got %v, want items of group %d", what, items, group)
	}
}

var baseline builder = factor.NewBaseline

func rmse(t *testing.T, e *online.Engine, test []online.Event) float64 {
	t.Helper()
	held := eval.NewHeldOut(e, eval.DefaultOptions())
	held.RatingsOnly = true
	held.Add(test)
	return *held.Result().RMSE
}
