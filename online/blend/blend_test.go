package blend_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/blend"
	"example.com/freshet/online/modeltest"
)

// stream returns n events of 200 users, each with the item that choose gives for that user's last one.
func stream(n int, choose func(random *rand.Rand, event, user, last int) int) []online.Event {
	random, last := rand.New(rand.NewPCG(2, 2)), make([]int, 200)
	events := make([]online.Event, n)
	for i := range events {
		user := random.IntN(len(last))
		last[user] = choose(random, i, user, last[user])
		events[i] = click(fmt.Sprint(user, "-", i/2000), fmt.Sprint(last[user]))
	}
	return events
}

func TestTheMixFollowsTheStream(t *testing.T) {
	radio := stream(6000, func(random *rand.Rand, event, user, _ int) int {
		favorite := online.NewRand(uint64(user), uint64(event/2000*5+random.IntN(5)))
		return favorite.IntN(100)
	})
	for i := range radio {
		radio[i].Repeatable = true
	}
	for _, c := range []struct {
		name, part string
		events     []online.Event
	}{
		{"news", "trending", stream(6000, func(random *rand.Rand, event, _, _ int) int {
			if random.IntN(4) == 0 {
				return 1000 + random.IntN(300)
			}
			return event/500*10 + random.IntN(10)
		})},
		{"courses", "covisit", stream(6000, func(random *rand.Rand, _, _, last int) int {
			if random.IntN(4) == 0 {
				return random.IntN(300)
			}
			return (last + 1) % 300
		})},
		{"radio", "repeats", radio},
	} {
		shares := trained(t, blend.New, c.events...).Model().(online.Mixer).Shares()
		var sum float32
		for part, share := range shares {
			if sum += share; part != c.part && share >= shares[c.part] {
				t.Errorf("%s: got shares %v, want the largest for %s", c.name, shares, c.part)
			}
		}
		if math.Abs(float64(sum)-1) > 1e-5 {
			t.Errorf("%s: shares add up to %v, want 1", c.name, sum)
		}
	}
}

func TestFavoritesComeBackWhenRepeatsAreAllowed(t *testing.T) {
	events := tastes(300)
	for i := range 12 {
		events = append(events, click("ada", "our song"), click("ada", fmt.Sprint("folk", i)))
	}
	for i := range events {
		events[i].Repeatable = true
	}
	if got := top(trained(t, blend.New, events[len(events)-100:]...), "ada", 3); !slices.Contains(got, "our song") {
		t.Errorf("got %v, want our song among them", got)
	}
}

func TestExplanationsAddUpToTheScores(t *testing.T) {
	e := trained(t, blend.New, append(tastes(300), click("ada", "folk2"), click("ada", "jazz3"))...)
	explain := func(id string) (sum float64, reasons []online.Reason) {
		x, err := e.Explain("ada", id)
		if err != nil {
			t.Fatal(err)
		}
		for _, reason := range x.Reasons {
			sum += float64(reason.Value)
		}
		return sum, x.Reasons
	}
	list := e.Recommend(online.Request{User: "ada", N: 30}).Items
	first, _ := explain(list[0].ID)
	for _, item := range list {
		sum, reasons := explain(item.ID)
		if got, want := sum-first, math.Log(float64(item.Score/list[0].Score)); math.Abs(got-want) > 1e-3 {
			t.Errorf("%s: its terms differ from the first item's by %.4f, want the log ratio of their scores, %.4f", item.ID, got, want)
		}
		if because := reasons[0].Because; strings.HasPrefix(item.ID, "jazz") && because != "jazz3" {
			t.Errorf("%s: got reasons %v, want jazz3 first", item.ID, reasons)
		}
	}
}

func TestScoresAreChancesWhateverTheStream(t *testing.T) {
	event := rapid.Custom(func(t *rapid.T) online.Event {
		return online.Event{
			Kind:       rapid.SampledFrom([]online.Kind{online.Click, online.Rating}).Draw(t, "kind"),
			User:       rapid.SampledFrom([]string{"", "ada", "bob", "eve"}).Draw(t, "user"),
			Item:       fmt.Sprint(rapid.IntRange(0, 30).Draw(t, "item")),
			Value:      rapid.SampledFrom([]float32{0, 1, 5, -3, 1e15}).Draw(t, "value"),
			Weight:     rapid.SampledFrom([]float32{0, 1, -1, 1e-30, 1e15, -1e15}).Draw(t, "weight"),
			Time:       rapid.SampledFrom([]int64{0, 1, modeltest.Start, modeltest.Start + 1e9, online.MaxTime}).Draw(t, "time"),
			Repeatable: rapid.Bool().Draw(t, "repeatable"),
		}
	})
	rapid.Check(t, func(rt *rapid.T) {
		e := trained(t, blend.New, rapid.SliceOfN(event, 20, 150).Draw(rt, "events")...)
		for user := range e.Users() {
			want := len(slices.DeleteFunc(e.ItemIDs(), func(item string) bool {
				_, _, had := e.Standing(user, item)
				return had
			}))
			list := e.Recommend(online.Request{User: user, N: 100}).Items
			var sum float64
			for _, item := range list {
				sum += float64(item.Score)
			}
			if len(list) != want || want > 0 && (math.Abs(sum-1) > 1e-4 || list[want-1].Score <= 0) {
				rt.Fatalf("list of %s: got %v, want %d scores above 0 that add up to 1", user, list, want)
			}
		}
	})
}

// skewed returns clicks by 50,000 users on 20,000 items whose popularity follows Zipf's law.
func skewed(n int) []online.Event {
	random := rand.New(rand.NewPCG(3, 3))
	items, events := rand.NewZipf(random, 1.1, 10, 20_000), make([]online.Event, n)
	for i := range events {
		events[i] = click(fmt.Sprint(random.IntN(50_000)), fmt.Sprint(items.Uint64()))
	}
	return events
}

func BenchmarkLearn(b *testing.B) {
	events := skewed(1_000_000)
	for b.Loop() {
		trained(b, blend.New, events...)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(events)), "ns/event")
}

func BenchmarkList(b *testing.B) {
	e := trained(b, blend.New, skewed(1_000_000)...)
	users := slices.Collect(e.Users())[:3200]
	for b.Loop() {
		e.Lists(users, 20, func(string, []online.Scored, bool) {})
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(users)), "ns/list")
}
