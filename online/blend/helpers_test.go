package blend_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/blend"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/factor/rank"
)

type builder = func(*online.Schema) online.Model

const minute = 60 * 1000

// eachPersonal runs a test on each model that ranks for a person.
func eachPersonal(t *testing.T, test func(t *testing.T, build builder)) {
	for name, build := range map[string]builder{"blend": blend.New, "covisit": covisit.New, "svdpp-rank": rank.New} {
		t.Run(name, func(t *testing.T) { test(t, build) })
	}
}

func trained(t testing.TB, build builder, events ...online.Event) *online.Engine {
	t.Helper()
	opts := online.DefaultOptions()
	opts.Threads = 1
	e, err := online.New(opts, build)
	if err != nil {
		t.Fatal(err)
	}
	e.Learn(events)
	return e
}

func click(user, item string) online.Event { return online.Event{User: user, Item: item} }

func rating(user, item string, value float32) online.Event {
	return online.Event{Kind: online.Rating, User: user, Item: item, Value: value}
}

var genres = []string{"jazz", "metal", "folk"}

// tastes returns ratings from 1 to 5 by users who each keep to one genre of 20 items.
func tastes(users int) (events []online.Event) {
	random := rand.New(rand.NewPCG(1, 1))
	for user := range users {
		genre := genres[user%len(genres)]
		for _, item := range random.Perm(20)[:8] {
			events = append(events, rating(fmt.Sprint(genre, "-fan-", user), fmt.Sprint(genre, item), float32(1+random.IntN(5))))
		}
	}
	return events
}

func ids(items []online.Scored) (ids []string) {
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return ids
}

func top(e *online.Engine, user string, n int) []string {
	return ids(e.Recommend(online.Request{User: user, N: n}).Items)
}

func wantGenre(t *testing.T, what string, got []string, genre string) {
	t.Helper()
	if len(got) == 0 || slices.ContainsFunc(got, func(id string) bool { return !strings.HasPrefix(id, genre) }) {
		t.Errorf("%s: got %v, want only %s", what, got, genre)
	}
}

// meanPlace is the mean place of a genre's items in a user's list of everything.
func meanPlace(e *online.Engine, user, genre string) float64 {
	var sum, n float64
	for place, id := range top(e, user, 100) {
		if strings.HasPrefix(id, genre) {
			sum, n = sum+float64(place), n+1
		}
	}
	return sum / n
}
