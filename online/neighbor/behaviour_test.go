package neighbor_test

import (
	"math"
	"slices"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/online/neighbor"
)

// The registry runs the suite with the defaults. These are the other paths.
func TestConformance(t *testing.T) {
	for name, subject := range map[string]modeltest.Subject{
		"neighborhood pruned": {Options: options("jaccard"), Build: neighbor.Shrunken(neighbor.NewNeighborhood, 16)},
		"user-knn hashed":     {Options: options("pearson"), Build: neighbor.Shrunken(neighbor.NewUserKNN, 0), Solo: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			modeltest.Run(t, subject)
		})
	}
}

func TestRefitNeedsOnlyTheHistories(t *testing.T) {
	events := modeltest.Stream(1, 1000)
	eachModel(t, func(t *testing.T, build builder) {
		opts := options("pearson")
		got, want := replayed(t, build, opts, events[:800]), refit(t, trained(t, build, opts, events[:800]))
		got.Learn(events[800:])
		want.Learn(events[800:])
		modeltest.Same(t, modeltest.Answers(got), modeltest.Answers(want))
	})
}

func TestZeroIsARating(t *testing.T) {
	events := []online.Event{rating("u1", "a", 0), rating("u2", "a", 1), rating("u2", "b", 0)}
	for _, model := range clickModels {
		for _, opts := range []online.Options{options("cosine"), textbook("cosine")} {
			e := trained(t, builders[model], opts, events)
			if got := predict(t, e, "u1", "b"); !(math.Abs(got) <= 1) {
				t.Errorf("%s: prediction = %v, want a number near the ratings", model, got)
			}
			if got := likeness(e, "a"); model != "neighborhood" && len(got) != 0 {
				t.Errorf("%s: items like a: got %v, want none", model, got)
			}
		}
	}
	e := trained(t, neighbor.NewSlopeOne, textbook("pearson"), events)
	near(t, "slope one from a rating of 0", predict(t, e, "u1", "b"), -1, 1e-6)
}

func TestOneSharedItemDoesNotMakeUsersAlike(t *testing.T) {
	for _, measure := range []string{"pearson", "cosine"} {
		events := []online.Event{rating("u1", "a", 1), rating("u2", "a", 5), rating("u2", "b", 5), rating("u3", "c", 3)}
		e := trained(t, neighbor.NewUserKNN, options(measure), events)
		near(t, measure, predict(t, e, "u1", "b"), predict(t, trained(t, baseline, options(measure), events), "u1", "b"), 1e-6)
	}
}

func TestTheRatingScaleMakesNoDifference(t *testing.T) {
	events := tastes(60, 40)
	quarters := slices.Clone(events)
	for i := range quarters {
		quarters[i].Value /= 4 // exact in binary, so that ties stay ties
	}
	eachModel(t, func(t *testing.T, build builder) {
		want := list(trained(t, build, options("pearson"), events), user(1), 10)
		for i := range want {
			want[i].Score /= 4
		}
		if got := list(trained(t, build, options("pearson"), quarters), user(1), 10); !slices.Equal(got, want) {
			t.Errorf("list: got %v, want %v", got, want)
		}
	})
}

func TestGroupsGetTheirOwnLists(t *testing.T) {
	check := func(t *testing.T, e *online.Engine) {
		t.Helper()
		for group := range 2 {
			checkGroup(t, "list", list(e, user(group), 5), group)
			similar, _ := e.Similar(item(group), 5)
			checkGroup(t, "similar items", similar, group)
			session := e.Recommend(online.Request{Session: []string{item(group), item(group + 2), item(group + 4)}, N: 5})
			checkGroup(t, "session", session.Items, group)
			e.Learn([]online.Event{click(item(group)+" fan", item(group))})
			checkGroup(t, "list after a first click", list(e, item(group)+" fan", 5), group)
		}
	}
	events := tastes(400, 40)
	for _, model := range clickModels {
		t.Run(model, func(t *testing.T) {
			check(t, trained(t, builders[model], options("pearson"), events))
			check(t, replayed(t, builders[model], options("pearson"), events))
			check(t, trained(t, builders[model], options("jaccard"), asClicks(events)))
			check(t, replayed(t, builders[model], options("jaccard"), asClicks(events)))
		})
	}
}

func TestADislikeLowersItemsLikeIt(t *testing.T) {
	events := tastes(200, 40)
	dislike := click("new", item(0))
	dislike.Weight = -1
	eachModel(t, func(t *testing.T, build builder) {
		// places sums where the items like the first one come in the list after an event.
		places := func(ev online.Event) (sum int) {
			e := trained(t, build, options("pearson"), append(slices.Clip(events), ev))
			for place, s := range list(e, "new", 40) {
				if groupOf(s.ID) == 0 {
					sum += place
				}
			}
			return sum
		}
		top := places(click("new", item(0)))
		if got := places(dislike); got <= top {
			t.Errorf("places sum to %d after a dislike, want more than the %d after a click", got, top)
		}
		top = places(rating("new", item(0), 5))
		if got := places(rating("new", item(0), 1)); got <= top {
			t.Errorf("places sum to %d after the lowest rating, want more than the %d after the highest", got, top)
		}
	})
}

func TestOneFiveStarVoteDoesNotTopLists(t *testing.T) {
	events := tastes(100, 40)
	for i := range 40 {
		events = append(events, rating("critic", item(i), float32(1+i%3)))
	}
	events = append(events, rating("critic", "pet", 5))
	eachModel(t, func(t *testing.T, build builder) {
		for _, e := range []*online.Engine{trained(t, build, options("pearson"), events), replayed(t, build, options("pearson"), events)} {
			tops := 0
			for u := range 100 {
				if list(e, user(u), 1)[0].ID == "pet" {
					tops++
				}
			}
			if tops > 10 {
				t.Errorf("the item tops %d of 100 lists, want at most 10", tops)
			}
		}
	})
}

func TestExplanationsAddUpToTheScore(t *testing.T) {
	eachModel(t, func(t *testing.T, build builder) {
		for _, opts := range []online.Options{options("pearson"), options("jaccard"), textbook("cosine")} {
			e := trained(t, build, opts, modeltest.Stream(1, 2000))
			for _, s := range list(e, modeltest.User(1), 3) {
				x, err := e.Explain(modeltest.User(1), s.ID)
				if err != nil {
					t.Fatal(err)
				}
				var sum float64
				for _, reason := range x.Reasons {
					sum += float64(reason.Value)
				}
				near(t, "sum of the reasons", sum, float64(s.Score), 1e-4)
				if !slices.ContainsFunc(x.Reasons, func(r online.Reason) bool { return r.Because != "" || r.Part == "similar users" }) {
					t.Errorf("reasons: got %v, want some from neighbours", x.Reasons)
				}
			}
		}
	})
}

func TestLearnedWeightsBeatTheBaseline(t *testing.T) {
	events := tastes(300, 40)
	train, test := events[500:], events[:500]
	limit := 0.8 * rmse(t, trained(t, baseline, options("pearson"), train), test)
	e := trained(t, neighbor.NewNeighborhood, options("pearson"), train)
	if got := rmse(t, e, test); got > limit {
		t.Errorf("RMSE online = %.3f, want at most %.3f", got, limit)
	}
	if got := rmse(t, refit(t, e), test); got > limit {
		t.Errorf("RMSE after a refit = %.3f, want at most %.3f", got, limit)
	}
}
