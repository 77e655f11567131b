package trending_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/online/trending"
)

func trained(t *testing.T, events ...online.Event) *online.Engine {
	t.Helper()
	e, err := online.New(online.DefaultOptions(), trending.New)
	if err != nil {
		t.Fatal(err)
	}
	e.Learn(events)
	return e
}

func leaders(e *online.Engine, n int) (ids []string) {
	for _, item := range e.Popular(n) {
		ids = append(ids, item.ID)
	}
	return ids
}

func TestWeightsCountAndDislikesDoNot(t *testing.T) {
	events := []online.Event{{User: "ada", Item: "bought", Weight: 4}, {Item: "once"}, {Item: "twice"}, {Item: "twice"}}
	for i := range 10 {
		events = append(events, online.Event{User: fmt.Sprint(i), Item: "disliked", Weight: -1})
	}
	if got, want := leaders(trained(t, events...), 4), []string{"bought", "twice", "once", "disliked"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheLatestHitLeadsAtAnyPace(t *testing.T) {
	const spell, spells = 4000, 8
	for _, gap := range []time.Duration{0, time.Millisecond, time.Second, 10 * time.Minute} {
		random, events := rand.New(rand.NewPCG(1, 1)), make([]online.Event, spell*spells-spell/2)
		for i := range events {
			item := fmt.Sprint("hit", i/spell)
			if random.IntN(3) > 0 {
				item = fmt.Sprint(random.IntN(5000))
			}
			events[i] = online.Event{Item: item, Time: modeltest.Start + int64(i)*gap.Milliseconds()}
		}
		if got, want := leaders(trained(t, events...), 1)[0], fmt.Sprint("hit", spells-1); got != want {
			t.Errorf("an event every %v: got %s first, want %s, which has half the events of each earlier hit", gap, got, want)
		}
	}
}

func TestASteadyStreamKeepsItsLeadersAmongManyItems(t *testing.T) {
	random, events := rand.New(rand.NewPCG(2, 2)), make([]online.Event, 60_000)
	for i := range events {
		item := fmt.Sprint("rare", random.IntN(20_000))
		if random.IntN(5) == 0 {
			item = fmt.Sprint("classic", random.IntN(20))
		}
		events[i] = online.Event{Item: item, Time: modeltest.Start + int64(i)*60_000}
	}
	for _, item := range trained(t, events...).Popular(20) {
		if !strings.HasPrefix(item.ID, "classic") || math.Abs(float64(item.Score)-0.01) > 0.003 {
			t.Errorf("got %v, want a classic with its share of about 0.01", item)
		}
	}
}

func TestTwoWorkersCountEachEventOnce(t *testing.T) {
	var events []online.Event
	for i := range 600 {
		events = append(events, online.Event{Item: fmt.Sprint(min(i%7, 2)), Time: modeltest.Start + int64(i)*30_000})
	}
	workers := []*online.Engine{trained(t), trained(t)}
	for i, ev := range events {
		workers[i%2].Learn([]online.Event{ev})
		for w := range workers {
			if i%10 == 9 {
				modeltest.Load(t, workers[1-w], modeltest.Commit(t, workers[w], online.CutOptions{}), nil)
			}
		}
	}
	got, want := workers[0].Popular(1)[0], trained(t, events...).Popular(1)[0]
	if got.ID != want.ID || math.Abs(float64(got.Score/want.Score)-1) > 0.05 {
		t.Errorf("got %v, want about one worker's %v", got, want)
	}
}
