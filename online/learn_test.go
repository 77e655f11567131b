package online_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

const (
	start = modeltest.Start
	hour  = 3_600_000
	day   = 24 * hour
)

func click(user, item string, at int64) online.Event {
	return online.Event{User: user, Item: item, Time: at}
}

func rating(user, item string, value float32, at int64) online.Event {
	return online.Event{Kind: online.Rating, User: user, Item: item, Value: value, Time: at}
}

func forget(user string, at int64) online.Event {
	return online.Event{Kind: online.Forget, User: user, Time: at}
}

func learn(e *online.Engine, events ...online.Event) { e.Learn(events) }

func historyItems(e *online.Engine, user string) (items []string) {
	history, _ := e.History(user)
	for _, h := range history {
		items = append(items, h.Item)
	}
	return items
}

func TestHistoryEqualsAPlainComputation(t *testing.T) {
	e, round := toyEngine(t), 0
	rapid.Check(t, func(t *rapid.T) {
		round++
		user := fmt.Sprint("user", round)
		var order []string
		ratings, had := map[string]online.Event{}, map[string]bool{}
		for range rapid.IntRange(1, 150).Draw(t, "events") {
			ev := click(user, fmt.Sprint(rapid.IntRange(0, 60).Draw(t, "item")), start+rapid.Int64Range(0, 9).Draw(t, "time"))
			ev.Repeatable = rapid.Bool().Draw(t, "repeatable")
			if value := rapid.IntRange(-1, 5).Draw(t, "value"); value >= 0 {
				ev.Kind, ev.Value = online.Rating, float32(value)
				if ev.Time >= ratings[ev.Item].Time {
					ratings[ev.Item] = ev
				}
			}
			order = append([]string{ev.Item}, slices.DeleteFunc(order, func(item string) bool { return item == ev.Item })...)
			had[ev.Item] = had[ev.Item] || !ev.Repeatable
			learn(e, ev)
		}
		if got := historyItems(e, user); !slices.Equal(got, order) {
			t.Fatalf("got items %v, want %v", got, order)
		}
		history, _ := e.History(user)
		for _, h := range history {
			want, rated := ratings[h.Item]
			if h.Had != had[h.Item] || rated != (h.Rating != nil) || rated && *h.Rating != want.Value {
				t.Fatalf("got %+v, want had %v and rating %+v", h, had[h.Item], want)
			}
		}
	})
}

func TestHistoryCoversTheLatestItems(t *testing.T) {
	e := toyEngine(t)
	const n = 3 * online.HistoryLimit
	var events []online.Event
	for i := range n {
		events = append(events, click("u", fmt.Sprint(i), start))
		if i%1000 == 0 {
			events = append(events, rating("u", "favourite", 5, start))
		}
	}
	e.Learn(events)
	if got := len(historyItems(e, "u")); got < online.HistoryLimit || got > 2*online.HistoryLimit {
		t.Fatalf("got %d items, want a little over %d", got, online.HistoryLimit)
	}
	for _, item := range []string{"favourite", fmt.Sprint(n - 1), fmt.Sprint(n - online.HistoryLimit + 1)} {
		if _, _, had := e.Standing("u", item); !had {
			t.Errorf("%s is not in the history", item)
		}
	}
}

func TestARetryIsLearnedOnce(t *testing.T) {
	events := modeltest.Stream(1, 500)
	var retried []online.Event
	for batch := range slices.Chunk(events, 50) {
		for i := range batch {
			batch[i].ID = uint64(len(retried) + i + 1)
			if batch[i].User == "" {
				batch[i].User = "someone"
			}
		}
		retried = append(append(retried, batch...), batch...)
	}
	got, want := toyEngine(t), toyEngine(t)
	got.Learn(retried)
	want.Learn(events)
	if counts := got.Counts(); counts.Events != 500 || counts.Duplicates != 500 {
		t.Errorf("got %+v, want 500 events and 500 duplicates", counts)
	}
	modeltest.Same(t, modeltest.Answers(got)[1:], modeltest.Answers(want)[1:])
}

func TestInvalidEventsAreCountedAndLeaveNoTrace(t *testing.T) {
	e := toyEngine(t)
	nan := float32(math.NaN())
	learn(e, rating("u", "a", nan, start), rating("u", "a", float32(math.Inf(1)), start), click("u", "", start),
		click("u", "a", online.MaxTime+1), click("u", "\xff", start), forget("", start),
		online.Event{Kind: online.ItemUpdate, Item: "a", Details: &online.Details{Features: []float32{nan}}})
	if got := e.Counts(); got != (online.Counts{Invalid: 7}) || e.UserCount()+e.ItemCount() != 0 {
		t.Errorf("got %+v, %d users, %d items; want only 7 invalid", got, e.UserCount(), e.ItemCount())
	}
}

func TestThreadsLoseNothing(t *testing.T) {
	const n = 1<<17 + 40_000
	e := toyEngine(t, func(o *online.Options) { o.Threads, o.Factors = 4, 1 })
	// Anonymous traffic ages the model cheaply, up to where threads are used.
	e.Learn(slices.Repeat([]online.Event{click("", "warm", start)}, 1<<17))
	events := modeltest.Stream(1, n-1<<17)
	for i := range events {
		events[i].ID = 0
	}
	e.Learn(events)
	counts, last := map[string]int64{}, map[string]string{}
	for _, ev := range events {
		counts[ev.Item]++
		last[ev.User] = ev.Item
	}
	for item, want := range counts {
		if got, _ := e.Item(item); got.Events != want {
			t.Errorf("%s: got %d events, want %d", item, got.Events, want)
		}
	}
	for user := range e.Users() {
		if got := historyItems(e, user)[0]; got != last[user] {
			t.Errorf("%s: got %s last, want %s", user, got, last[user])
		}
	}
}

func TestABotDoesNotTakeOverWhatIsPopular(t *testing.T) {
	e := toyEngine(t)
	for i := range 300 {
		learn(e, click(fmt.Sprint(i), "liked", start))
	}
	e.Learn(slices.Repeat([]online.Event{click("bot", "spam", start)}, 100_000))
	if got := e.Popular(1); got[0].ID != "liked" {
		t.Errorf("got %v, want liked", got)
	}
}

func TestScaleLeavesOutWildValuesButFollowsARealChange(t *testing.T) {
	for _, wildAt := range []int{0, 3, 500} {
		e := toyEngine(t)
		for i := range 1000 {
			if i == wildAt {
				learn(e, rating("u", "a", 660, start))
			}
			learn(e, rating("u", "a", float32(1+i%5), start))
		}
		if got, _ := e.Scale(); got.Low != 1 || got.High != 5 || math.Abs(float64(got.Mean-3)) > 0.02 {
			t.Errorf("660 as rating %d: got %+v, want 1 to 5 around 3", wildAt, got)
		}
		for i := range 1000 {
			learn(e, rating("u", "a", float32(20+20*(i%5)), start))
		}
		if got, _ := e.Scale(); got.High != 100 {
			t.Errorf("after a move to 100 points: got %+v", got)
		}
	}
}

// steady gives a click every ten minutes, each by a new user on a new item.
func steady(from, to int64) (events []online.Event) {
	for at := from; at < to; at += hour / 6 {
		events = append(events, click(fmt.Sprint("u", at), fmt.Sprint("i", at), at))
	}
	return events
}

func expiring(o *online.Options) { o.ExpireAfter = 24 * time.Hour }

func TestWrongTimesAndJumpsExpireNobody(t *testing.T) {
	outliers := steady(start, start+12*hour)
	for i := 20; i < 25; i++ {
		outliers[i].Time += 20 * day
	}
	for name, events := range map[string][]online.Event{
		"a few times weeks ahead": outliers,
		"a jump of ten years":     append(steady(start, start+6*hour), steady(start+3650*day, start+3650*day+6*hour)...),
		"a jump back":             append(steady(start, start+6*hour), steady(start-3650*day, start-3650*day+6*hour)...),
	} {
		e := toyEngine(t, expiring)
		e.Learn(events)
		if got := e.UserCount(); got != len(events) {
			t.Errorf("%s: got %d users, want all %d", name, got, len(events))
		}
	}
}

func TestClockRecoversFromAWrongStart(t *testing.T) {
	e := toyEngine(t, expiring)
	learn(e, click("early", "a", start+3650*day))
	e.Learn(steady(start, start+6*day))
	if got := e.StreamTime(); got < start+5*day || got > start+6*day || e.HasUser("early") {
		t.Errorf("got time %d and the first user %v; want day 6, and that user expired", got-start, e.HasUser("early"))
	}
}

func TestIdleUsersAndUncataloguedItemsExpire(t *testing.T) {
	e := toyEngine(t, expiring)
	e.Follow(5)
	learn(e, describe("listed", online.Details{}), click("once", "listed", start), click("regular", "old", start))
	var chain [][]byte
	var sizes []int
	for d := range int64(12) {
		e.Learn(steady(start+d*day, start+d*day+day/2))
		learn(e, click("regular", "daily", start+d*day+day/2))
		e.Learn(steady(start+d*day+day/2, start+d*day+day))
		learn(e, click("regular", "daily", start+d*day+day))
		chain = append(chain, modeltest.Commit(t, e, online.CutOptions{})...)
		sizes = append(sizes, e.UserCount()+e.ItemCount())
	}
	_, oldKnown := e.Item("old")
	_, listedKnown := e.Item("listed")
	if e.HasUser("once") || oldKnown || !listedKnown || !slices.Contains(historyItems(e, "regular"), "old") {
		t.Errorf("got user %v, old item %v, listed item %v, history %v", e.HasUser("once"), oldKnown, listedKnown, historyItems(e, "regular"))
	}
	if got := e.Counts(); sizes[11] > sizes[3]*11/10 || got.ExpiredUsers < 1400 || got.ExpiredItems < 1400 {
		t.Errorf("got sizes %v and %+v, want them level", sizes, got)
	}
	if !slices.Contains(e.TakeStale(1<<20, nil), "once") || !slices.Contains(e.TakeGoneItems(), "old") {
		t.Error("the publisher does not hear of what expired")
	}
	restored := toyEngine(t, expiring)
	modeltest.Load(t, restored, chain, nil)
	modeltest.Same(t, modeltest.Answers(restored), modeltest.Answers(e))
}
