package blend_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/blend"
)

func TestDisjointTastesGetDifferentLists(t *testing.T) {
	eachPersonal(t, func(t *testing.T, build builder) {
		e := trained(t, build, tastes(300)...)
		for user := 270; user < 300; user++ {
			name := fmt.Sprint(genres[user%3], "-fan-", user)
			wantGenre(t, "list of "+name, top(e, name, 5), genres[user%3])
		}
	})
}

func TestRatingsAloneTellTastesApart(t *testing.T) {
	// Everyone tries both genres, so what they choose says nothing.
	random := rand.New(rand.NewPCG(4, 4))
	var events []online.Event
	for user := range 200 {
		for _, item := range random.Perm(30)[:9] {
			value := 1 + random.IntN(2)
			if item%2 == user%2 {
				value += 3
			}
			events = append(events, rating(fmt.Sprint(user), fmt.Sprint(genres[item%2], item), float32(value)))
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	e := trained(t, blend.New, append(events, rating("fan", "jazz0", 5), rating("foe", "jazz0", 1))...)
	for user := range 20 {
		wantGenre(t, fmt.Sprint("list of ", user), top(e, fmt.Sprint(user), 5), genres[user%2])
	}
	wantGenre(t, "after a first rating of 5", top(e, "fan", 5), "jazz")
	wantGenre(t, "after a first rating of 1", top(e, "foe", 5), "metal")
}

func TestAFirstClickGivesAPersonalList(t *testing.T) {
	eachPersonal(t, func(t *testing.T, build builder) {
		e := trained(t, build, tastes(300)...)
		for _, genre := range genres {
			wantGenre(t, "a session's list", ids(e.Recommend(online.Request{Session: []string{genre + "3"}, N: 5}).Items), genre)
			e.Learn([]online.Event{click("new to "+genre, genre+"3")})
			wantGenre(t, "a new user's list", top(e, "new to "+genre, 5), genre)
		}
	})
}

func TestTwentyEventsAreEnough(t *testing.T) {
	var events []online.Event
	for i, items := range [][]int{{1, 2, 3}, {1, 2, 3}, {2, 3, 1}, {2, 3, 1}, {1, 3}, {1, 3}, {1}, {1}, {2}, {2}} {
		for _, item := range items {
			events = append(events, click(fmt.Sprint("user", i), fmt.Sprint(genres[i%2], item)))
		}
	}
	e := trained(t, blend.New, events...)
	for i := 6; i < 10; i++ {
		wantGenre(t, "list", top(e, fmt.Sprint("user", i), 2), genres[i%2])
	}
}

func TestDislikesAndLowRatingsPushSimilarItemsDown(t *testing.T) {
	eachPersonal(t, func(t *testing.T, build builder) {
		for _, earlier := range [][]string{nil, {"folk1", "jazz1", "metal1"}} {
			place := func(last ...online.Event) float64 {
				e := trained(t, build, tastes(300)...)
				for _, item := range earlier {
					e.Learn([]online.Event{click("ada", item)})
				}
				e.Learn(last)
				return meanPlace(e, "ada", "jazz")
			}
			neutral, loved := place(), place(rating("ada", "jazz3", 5))
			hated, disliked := place(rating("ada", "jazz3", 1)), place(online.Event{User: "ada", Item: "jazz3", Weight: -1})
			if hated <= loved || disliked <= loved || disliked <= neutral {
				t.Errorf("mean place of jazz after %v: got %.1f after a 1 and %.1f after a dislike; want both below %.1f, after a 5, and the dislike below %.1f, after nothing",
					earlier, hated, disliked, loved, neutral)
			}
		}
	})
}

func TestAStrongerEventCountsForMore(t *testing.T) {
	eachPersonal(t, func(t *testing.T, build builder) {
		lead := func(weight float32) (lead float32) {
			e := trained(t, build, append(tastes(300), click("ada", "folk3"), online.Event{User: "ada", Item: "jazz3", Weight: weight})...)
			for _, item := range e.Recommend(online.Request{User: "ada", N: 100}).Items {
				if strings.HasPrefix(item.ID, "jazz") {
					lead += item.Score
				} else if strings.HasPrefix(item.ID, "folk") {
					lead -= item.Score
				}
			}
			return lead
		}
		if bought, clicked := lead(4), lead(1); bought <= clicked {
			t.Errorf("the lead of jazz over folk: got %.3f after a purchase, want more than the %.3f after a click", bought, clicked)
		}
	})
}

func TestSimilarItemsShareAnAudience(t *testing.T) {
	eachPersonal(t, func(t *testing.T, build builder) {
		e := trained(t, build, tastes(300)...)
		for _, genre := range genres {
			similar, _ := e.Similar(genre+"7", 10)
			wantGenre(t, "similar items", ids(similar), genre)
		}
	})
}

func TestAnonymousTrafficFeedsOnlyTrends(t *testing.T) {
	eachPersonal(t, func(t *testing.T, build builder) {
		e := trained(t, build, tastes(90)...)
		before, _ := e.Similar("jazz1", 20)
		for range 100 {
			e.Learn([]online.Event{click("", "jazz1"), click("", "metal1")})
		}
		if got := slices.Sorted(slices.Values(ids(e.Popular(2)))); !slices.Equal(got, []string{"jazz1", "metal1"}) {
			t.Errorf("popular: got %v, want jazz1 and metal1", got)
		}
		if got, _ := e.Similar("jazz1", 20); !slices.Equal(got, before) {
			t.Errorf("similar items: got %v, want them unchanged: %v", got, before)
		}
	})
}

func TestABotLeavesOtherListsAlone(t *testing.T) {
	e := trained(t, blend.New, tastes(600)...)
	for i := range 30_000 {
		e.Learn([]online.Event{click("bot", []string{"jazz1", "spam"}[i%2])})
		if i%10 == 0 {
			e.Learn([]online.Event{click(fmt.Sprint("visitor", i/20), fmt.Sprint("jazz", i/10%20))})
		}
	}
	e.Learn([]online.Event{click("ada", "jazz2")})
	wantGenre(t, "list", top(e, "ada", 5), "jazz")
	wantGenre(t, "popular", ids(e.Popular(5)), "jazz")
}

func TestOnlyAnItemWithFewNeighboursGetsSimilarItemsFromTheVectors(t *testing.T) {
	events := tastes(300)
	met := map[string]bool{}
	for i := range 6 {
		other := fmt.Sprint(genres[i%3], i)
		met[other] = true
		events = append(events, click(fmt.Sprint("visitor", i), other), click(fmt.Sprint("visitor", i), "hub"))
	}
	e := trained(t, blend.New, events...)
	stranger := func(item online.Scored) bool { return !met[item.ID] }
	if got, _ := e.Similar("hub", 3); len(got) != 3 || slices.ContainsFunc(got, stranger) {
		t.Errorf("with neighbours for two lists: got %v, want three of them", got)
	}
	if got, _ := e.Similar("hub", 10); len(got) != 10 {
		t.Errorf("with six neighbours: got %v, want ten items", got)
	}
}
