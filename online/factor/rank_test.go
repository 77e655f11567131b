package factor_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"example.com/freshet/online"
)

func listOf(e *online.Engine, user string, n int) []string {
	return ids(e.Recommend(online.Request{User: user, N: n}).Items)
}

func ids(items []online.Scored) (names []string) {
	for _, item := range items {
		names = append(names, item.ID)
	}
	return names
}

// evens counts the items with an even number.
func evens(items []string) (n int) {
	for _, item := range items {
		if number, err := strconv.Atoi(item[1:]); err == nil && number%2 == 0 {
			n++
		}
	}
	return n
}

func TestOneVoteDoesNotTopTheLists(t *testing.T) {
	eachModel(t, func(t *testing.T, model string) {
		e := newEngine(t, model, 1)
		e.Learn(tastes(200, 60, 20))
		learn(e, rating("u0", "lucky", 5))
		for _, when := range []string{"online", "refitted"} {
			for u := 1; u < 50; u++ {
				if list := listOf(e, "u"+strconv.Itoa(u), 3); slices.Contains(list, "lucky") {
					t.Fatalf("%s: u%d gets %v, want no item with a single vote", when, u, list)
				}
			}
			refit(t, e, 0)
		}
	})
}

func TestTheScanFindsTheBestScores(t *testing.T) {
	eachModel(t, func(t *testing.T, model string) {
		e := newEngine(t, model, 1)
		e.Learn(tastes(100, 200, 40))
		for _, user := range []string{"u0", "u1", "u2"} {
			if got, want := listOf(e, user, 5), listOf(e, user, 200)[:5]; !slices.Equal(got, want) {
				t.Errorf("%s: top 5 = %v, want %v", user, got, want)
			}
		}
	})
}

func TestListsAndSimilarItemsFollowTaste(t *testing.T) {
	for _, model := range []string{"mf", "svd", "svdpp", "asymmetric-svd"} {
		t.Run(model, func(t *testing.T) {
			e := newEngine(t, model, 1)
			e.Learn(tastes(300, 100, 40))
			similar, _ := e.Similar("i2", 5)
			session := func(items ...string) []string { return ids(e.Recommend(online.Request{Session: items, N: 5}).Items) }
			learn(e, rating("fan", "i2", 5), rating("fan", "i4", 5), rating("fan", "i1", 1),
				rating("foe", "i2", 1), rating("foe", "i4", 1), rating("foe", "i1", 5))
			for name, c := range map[string]struct {
				list  []string
				evens int
			}{
				"even user":    {listOf(e, "u0", 5), 5},
				"odd user":     {listOf(e, "u1", 5), 0},
				"new fan":      {listOf(e, "fan", 5), 5},
				"new foe":      {listOf(e, "foe", 5), 0},
				"even session": {session("i2", "i4", "i6"), 5},
				"odd session":  {session("i1", "i3", "i5"), 0},
				"like i2":      {ids(similar), 5},
			} {
				if len(c.list) != 5 || evens(c.list) != c.evens {
					t.Errorf("%s: got %v, want 5 items, %d of them even", name, c.list, c.evens)
				}
			}
		})
	}
}

func TestReasonsAddUpToTheScore(t *testing.T) {
	eachModel(t, func(t *testing.T, model string) {
		e := newEngine(t, model, 1)
		e.Learn(tastes(60, 40, 20))
		learn(e, online.Event{User: "clicker", Item: "i2"})
		for _, user := range []string{"u0", "clicker"} {
			best := e.Recommend(online.Request{User: user, N: 1}).Items[0]
			x, err := e.Explain(user, best.ID)
			if err != nil {
				t.Fatal(err)
			}
			var sum float64
			for _, reason := range x.Reasons {
				sum += float64(reason.Value)
			}
			if math.Abs(sum-float64(best.Score)) > 1e-4 {
				t.Errorf("%s: %v add up to %v, want %v", user, x.Reasons, sum, best.Score)
			}
			named := slices.ContainsFunc(x.Reasons, func(r online.Reason) bool { return r.Because != "" })
			if want := model == "svdpp" || model == "asymmetric-svd" || user == "clicker" && model != "baseline"; named != want {
				t.Errorf("%s: a reason names an item: %v, want %v", user, named, want)
			}
		}
	})
}
