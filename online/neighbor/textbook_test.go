package neighbor_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/online/neighbor"
)

func workedExample() (events []online.Event) {
	for u, row := range [][]float32{{4, 0, 5, 5}, {4, 2, 1, 0}, {3, 0, 2, 4}, {4, 4, 0, 0}, {2, 1, 3, 5}} {
		for i, value := range row {
			if value != 0 {
				events = append(events, rating(fmt.Sprint("User", u+1), fmt.Sprint("Item", i+1), value))
			}
		}
	}
	return events
}

func TestWorkedExample(t *testing.T) {
	for model, want := range map[string][2]float64{
		"item-knn":           {-1.1255, 0.1525},
		"user-knn":           {3.9469, 1.7747},
		"slope-one":          {2.8333, 1.1667},
		"weighted-slope-one": {3.1667, 1.5},
	} {
		build, opts := builders[model], textbook("pearson")
		for way, e := range map[string]*online.Engine{
			"online":   trained(t, build, opts, workedExample()),
			"refitted": refit(t, trained(t, build, opts, workedExample())),
			"replayed": replayed(t, build, opts, workedExample()),
		} {
			near(t, model+" "+way+", User1", predict(t, e, "User1", "Item2"), want[0], 5e-5)
			near(t, model+" "+way+", User3", predict(t, e, "User3", "Item2"), want[1], 5e-5)
			near(t, model+" "+way+", the score in a list", float64(list(e, "User1", 1)[0].Score), want[0], 5e-5)
		}
	}
	similar := likeness(trained(t, neighbor.NewItemKNN, textbook("pearson"), workedExample()), "Item2")
	if near(t, "s(2,1)", similar["Item1"], 0.7559, 5e-5); len(similar) != 1 {
		t.Errorf("items like Item2: got %v, want only Item1", similar)
	}
}

// A side holds, for each user, their items, or for each item its users. A click's value is NaN.
type side map[string]map[string]float64

func (s side) set(a, b string, value float64) {
	if s[a] == nil {
		s[a] = map[string]float64{}
	}
	if _, ok := s[a][b]; !ok || !math.IsNaN(value) {
		s[a][b] = value
	}
}

// ratings returns the rated entries of a, but for one.
func (s side) ratings(a, except string) (keys []string, values []float64) {
	for key, value := range s[a] {
		if key != except && !math.IsNaN(value) {
			keys, values = append(keys, key), append(values, value)
		}
	}
	return keys, values
}

func (s side) coRated(a, b string) (x, y []float64) {
	for key, value := range s[a] {
		if other, ok := s[b][key]; ok && !math.IsNaN(value+other) {
			x, y = append(x, value), append(y, other)
		}
	}
	return x, y
}

func (s side) similarity(measure, a, b string) (value float64) {
	x, y := s.coRated(a, b)
	switch {
	case measure == "jaccard":
		shared := 0
		for key := range s[a] {
			if _, ok := s[b][key]; ok {
				shared++
			}
		}
		value = float64(shared) / float64(len(s[a])+len(s[b])-shared)
	case measure == "cosine":
		value = floats.Dot(x, y) / floats.Norm(x, 2) / floats.Norm(y, 2)
	case len(x) > 1:
		value = stat.Correlation(x, y, nil)
	}
	if math.IsNaN(value) {
		return 0
	}
	return value
}

// scratch computes the textbook formulas from all the data.
type scratch struct {
	users, items side
	measure      string
}

func newScratch(measure string, events []online.Event) scratch {
	s := scratch{side{}, side{}, measure}
	for _, ev := range events {
		if ev.Kind == online.Forget {
			for item := range s.users[ev.User] {
				delete(s.items[item], ev.User)
			}
			delete(s.users, ev.User)
			continue
		}
		value := math.NaN()
		if ev.Kind == online.Rating {
			value = float64(ev.Value)
		}
		s.users.set(ev.User, ev.Item, value)
		s.items.set(ev.Item, ev.User, value)
	}
	return s
}

// predict returns ok false where the formula would divide by 0, or by nearly 0.
func (s scratch) predict(model, user, item string) (prediction float64, ok bool) {
	var sum, total float64
	if model == "user-knn" {
		raters, values := s.items.ratings(item, user)
		for i, other := range raters {
			weight := s.users.similarity(s.measure, user, other)
			if _, rest := s.users.ratings(other, item); len(rest) > 0 {
				sum += weight * (values[i] - stat.Mean(rest, nil))
			}
			total += math.Abs(weight)
		}
		_, own := s.users.ratings(user, "")
		return stat.Mean(own, nil) + sum/total, total > 0.01 && len(own) > 0
	}
	rated, values := s.users.ratings(user, item)
	for j, other := range rated {
		x, y := s.items.coRated(item, other)
		weight, value := float64(len(x)), values[j]+stat.Mean(x, nil)-stat.Mean(y, nil)
		switch model {
		case "item-knn":
			weight, value = s.items.similarity(s.measure, item, other), values[j]
		case "slope-one":
			weight = min(weight, 1)
		}
		if weight != 0 {
			sum, total = sum+weight*value, total+math.Abs(weight)
		}
	}
	return sum / total, total > 0.01
}

func (s scratch) check(t fataler, e *online.Engine, model string) {
	t.Helper()
	for item := range s.items {
		for user := range s.users {
			if want, ok := s.predict(model, user, item); ok && e.HasUser(user) {
				near(t, "prediction of "+item+" for "+user, predict(t, e, user, item), want, 2e-3)
			}
		}
		similar := likeness(e, item)
		for other := range s.items {
			if other != item && slices.Contains(clickModels, model) {
				near(t, "similarity of "+item+" and "+other, similar[other], max(s.items.similarity(s.measure, item, other), 0), 1e-4)
			}
		}
	}
}

// anyEvents draws clicks and half-star ratings from 0 up, with many repeats and changes.
func anyEvents(forgets bool) *rapid.Generator[[]online.Event] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) online.Event {
		u, i := user(rapid.IntRange(0, 4).Draw(t, "user")), item(rapid.IntRange(0, 4).Draw(t, "item"))
		switch value := rapid.IntRange(0, 13).Draw(t, "value"); {
		case value <= 10:
			return rating(u, i, float32(value)/2)
		case value == 13 && forgets:
			return online.Event{Kind: online.Forget, User: u}
		}
		return click(u, i)
	}), 20, 60)
}

func TestIncrementalEqualsScratch(t *testing.T) {
	for _, c := range [][2]string{
		{"item-knn", "pearson"}, {"item-knn", "cosine"}, {"item-knn", "jaccard"},
		{"user-knn", "pearson"}, {"user-knn", "cosine"}, {"user-knn", "jaccard"},
		{"slope-one", "pearson"}, {"weighted-slope-one", "pearson"},
	} {
		model, measure := c[0], c[1]
		t.Run(model+" "+measure, rapid.MakeCheck(func(t *rapid.T) {
			// Only user-knn loses a forgotten user's share at once; a refit takes it from all.
			events := anyEvents(model == "user-knn").Draw(t, "events")
			e := trained(t, builders[model], textbook(measure), events)
			newScratch(measure, events).check(t, e, model)

			gone := online.Event{Kind: online.Forget, User: user(0)}
			e.Learn([]online.Event{gone})
			events = append(events, gone)
			newScratch(measure, events).check(t, refit(t, e), model)

			more := anyEvents(false).Draw(t, "after the refit")
			e.Learn(more)
			newScratch(measure, append(events, more...)).check(t, e, model)
		}))
	}
}

func TestTwoWorkersEqualScratch(t *testing.T) {
	events := append(tastes(12, 10), tastes(10, 12)...) // the second half changes ratings
	for _, measure := range []string{"pearson", "cosine", "jaccard"} {
		var workers [2]*online.Engine
		for i := range workers {
			workers[i] = trained(t, neighbor.NewItemKNN, textbook(measure), nil)
		}
		for round := range slices.Chunk(events, 10) {
			for i, ev := range round {
				workers[online.ShardOf(ev.User)%2].Learn(round[i : i+1])
			}
			for i, e := range workers {
				modeltest.Load(t, workers[1-i], modeltest.Commit(t, e, online.CutOptions{}), func(string) bool { return false })
			}
		}
		for _, e := range workers {
			newScratch(measure, events).check(t, e, "item-knn")
		}
	}
}
