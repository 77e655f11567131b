// Package modeltest is the conformance suite that every model must pass, with
// the generated stream and the helpers that it is made of.
package modeltest

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/freshet/online"
)

// Subject is a model under test.
type Subject struct {
	Options online.Options
	Build   func(*online.Schema) online.Model
	// Solo leaves out the test of two workers.
	Solo bool
}

const streamLength = 3000

// Run checks that a model keeps the engine's guarantees.
func Run(t *testing.T, s Subject) {
	s.Options.Threads = 1
	t.Run("lists", s.lists)
	t.Run("reads and batches change nothing", s.determinism)
	t.Run("reads see every change", s.freshReads)
	t.Run("checkpoint round trip", s.roundTrip)
	t.Run("checkpoint round trip with expiry", func(t *testing.T) {
		expiring := s
		expiring.Options.ExpireAfter = 40 * time.Minute
		expiring.roundTrip(t)
	})
	t.Run("forget", s.forget)
	t.Run("changed rating", s.changedRating)
	t.Run("wild rating", s.wildRating)
	t.Run("refit", s.refit)
	t.Run("reads beside learning", func(t *testing.T) { s.concurrent(t, 1, 200) })
	t.Run("reads beside learning on threads", func(t *testing.T) { s.concurrent(t, 3, 750) })
	if !s.Solo {
		t.Run("two workers", s.twoWorkers)
		t.Run("two workers with expiry", s.twoWorkersWithExpiry)
	}
}

func (s Subject) empty(t *testing.T) *online.Engine {
	t.Helper()
	e, err := online.New(s.Options, s.Build)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// trained returns an engine that has learned the catalogue and the events. When
// items can expire there is no catalogue, since it would keep them.
func (s Subject) trained(t *testing.T, events []online.Event) *online.Engine {
	t.Helper()
	e := s.empty(t)
	if s.Options.ExpireAfter == 0 {
		e.Learn(Catalog())
	}
	e.Learn(events)
	return e
}

// CheckList fails the test unless a list is best first and holds only eligible
// items that the user has not had, each once.
func CheckList(t testing.TB, e *online.Engine, user string, items []online.Scored) {
	t.Helper()
	for i, item := range items {
		info, _ := e.Item(item.ID)
		_, _, had := e.Standing(user, item.ID)
		twice := slices.ContainsFunc(items[:i], func(other online.Scored) bool { return other.ID == item.ID })
		if had || twice || !info.Eligible || i > 0 && item.Score > items[i-1].Score {
			t.Fatalf("list of %q: %v at %d: had %v, twice %v, eligible %v; list %v", user, item, i, had, twice, info.Eligible, items)
		}
	}
}

func checkFullLists(t *testing.T, e *online.Engine) {
	t.Helper()
	const n = 10
	for user := range e.Users() {
		list := e.Recommend(online.Request{User: user, N: n})
		if len(list.Items) != n || list.Fallback {
			t.Fatalf("list of %q: got %d items, fallback %v; want %d personal ones", user, len(list.Items), list.Fallback, n)
		}
		CheckList(t, e, user, list.Items)
	}
}

func (s Subject) lists(t *testing.T) {
	if got := s.empty(t).Recommend(online.Request{User: "anyone", N: 5}); len(got.Items) != 0 || !got.Fallback {
		t.Fatalf("empty engine: got %v, want an empty fallback", got)
	}
	e := s.trained(t, Stream(1, streamLength))
	checkFullLists(t, e)

	users, batched := slices.Collect(e.Users()), map[string][]online.Scored{}
	e.Lists(users, 10, func(user string, items []online.Scored, _ bool) { batched[user] = slices.Clone(items) })
	for _, user := range users {
		if want := e.Recommend(online.Request{User: user, N: 10}).Items; !slices.Equal(batched[user], want) {
			t.Fatalf("list of %q: in a batch %v, alone %v", user, batched[user], want)
		}
	}
	session := e.Recommend(online.Request{Session: []string{Item(1), "never seen", Item(5)}, N: Items})
	if len(session.Items) != Items-2 || session.Fallback {
		t.Errorf("session: got %d items, fallback %v; want all but the two in it", len(session.Items), session.Fallback)
	}
	if stranger := e.Recommend(online.Request{User: "stranger", N: 5}); len(stranger.Items) != 5 || !stranger.Fallback {
		t.Errorf("unknown user: got %v, want a fallback of 5", stranger)
	}
	similar, _ := e.Similar(Item(1), 5)
	if len(similar) == 0 || slices.ContainsFunc(similar, func(s online.Scored) bool { return s.ID == Item(1) }) {
		t.Errorf("similar items: got %v, want some, without the item itself", similar)
	}
	x, err := e.Explain(users[0], batched[users[0]][0].ID)
	if err != nil || len(x.Reasons) == 0 {
		t.Errorf("explanation: got %v, %v; want reasons", x, err)
	}
}

func (s Subject) determinism(t *testing.T) {
	events := Stream(2, streamLength)
	e := s.trained(t, nil)
	e.Follow(10)
	for i := range events {
		e.Learn(events[i : i+1])
		if i%50 == 0 {
			e.Lists(e.TakeStale(8, nil), 10, func(string, []online.Scored, bool) {})
			e.Similar(events[i].Item, 3)
			_, _ = e.Predict("stranger", events[i].Item, "never seen")
			_, _ = e.Explain(events[i].User, events[i].Item)
		}
	}
	Same(t, Answers(e), Answers(s.trained(t, events)))
}

// roundTrip restores from a chain of cuts, each encoded after learning has gone
// on and some abandoned, into an engine whose slots differ.
func (s Subject) roundTrip(t *testing.T) {
	const stride = streamLength / 12
	events := Stream(3, streamLength)
	events[700] = online.Event{Kind: online.Forget, User: User(3), Time: events[699].Time}
	e := s.trained(t, events[:stride])
	var chain [][]byte
	for i := 1; i < 10; i++ {
		opts := online.CutOptions{Home: func(user string) int { return len(user) % 3 }}
		if i == 4 {
			opts, chain = online.Whole, nil
		}
		cut := e.Cut(opts)
		e.Learn(events[i*stride : (i+1)*stride])
		if chunks := Encode(t, cut); i%4 == 2 {
			cut.Abandon()
		} else {
			chain = append(chain, chunks...)
			cut.Commit()
		}
	}
	e.Learn(events[10*stride:])
	if got, want := e.ItemCount(), len(e.ItemIDs()); got != want {
		t.Errorf("ItemCount: got %d, want %d", got, want)
	}
	want := Answers(s.trained(t, events))
	Same(t, Answers(e), want)

	restored := s.empty(t)
	Load(t, restored, chain, nil)
	restored.Learn(events[9*stride:])
	Same(t, Answers(restored), want)
}

func (s Subject) forget(t *testing.T) {
	events, user := Stream(4, streamLength), User(7)
	e := s.trained(t, events)
	before := Commit(t, e, online.Whole)
	now := events[len(events)-1].Time
	e.Learn([]online.Event{{Kind: online.Forget, User: user, Time: now}})
	if e.HasUser(user) || !e.Recommend(online.Request{User: user, N: 5}).Fallback {
		t.Fatal("the user is still there")
	}
	restored := s.empty(t)
	Load(t, restored, append(before, Commit(t, e, online.CutOptions{})...), nil)
	Same(t, Answers(restored), Answers(e))

	e.Learn([]online.Event{{User: user, Item: Item(2), Time: now}})
	if history, _ := e.History(user); len(history) != 1 {
		t.Errorf("history after a new event: got %v, want only that event", history)
	}
	checkFullLists(t, e)
}

func (s Subject) changedRating(t *testing.T) {
	events := Stream(5, streamLength)
	now := events[len(events)-1].Time
	rate := func(value float32, at int64) online.Event {
		return online.Event{Kind: online.Rating, User: "changer", Item: Item(1), Value: value, Time: now + at}
	}
	predicted := func(more ...online.Event) float32 {
		e := s.trained(t, events)
		e.Learn(more)
		history, _ := e.History("changer")
		if want := more[1].Value; len(history) != 1 || *history[0].Rating != want {
			t.Fatalf("history: got %d entries, the first rated %v; want one rating of %v", len(history), *history[0].Rating, want)
		}
		checkFullLists(t, e)
		var sum float32
		predictions, _ := e.Predict("changer", Item(1), Item(5), Item(9))
		for _, p := range predictions {
			sum += p.Rating
		}
		return sum
	}
	raised, kept := predicted(rate(1, 10), rate(5, 30), rate(2, 20)), predicted(rate(1, 10), rate(1, 30), rate(2, 20))
	if _, predicts := s.empty(t).Model().(online.Predictor); predicts && raised <= kept {
		t.Errorf("predictions sum to %v after a rating was raised, and to %v when it was not", raised, kept)
	}
}

// rmse returns the error on the ratings among events; 0 for a model that predicts none.
func rmse(t *testing.T, e *online.Engine, events []online.Event) float64 {
	t.Helper()
	var sum, n float64
	for _, ev := range events {
		if ev.Kind != online.Rating || !e.HasUser(ev.User) {
			continue
		}
		predictions, err := e.Predict(ev.User, ev.Item)
		if err != nil {
			return 0
		}
		sum, n = sum+math.Pow(float64(predictions[0].Rating-ev.Value), 2), n+1
	}
	if math.IsNaN(sum / n) {
		t.Fatal("the error is not a number")
	}
	return math.Sqrt(sum / n)
}

func (s Subject) wildRating(t *testing.T) {
	events, test := Stream(6, streamLength), Stream(60, 1000)
	want := rmse(t, s.trained(t, events), test)
	for _, at := range []int{5, streamLength / 2} {
		wild := online.Event{Kind: online.Rating, User: User(1), Item: Item(1), Value: 660, Time: events[at].Time}
		e := s.trained(t, slices.Insert(slices.Clone(events), at, wild))
		checkFullLists(t, e)
		if got := rmse(t, e, test); got > 1.05*want {
			t.Errorf("RMSE with a 660 as event %d: got %.3f, want about %.3f", at, got, want)
		}
	}
}

func (s Subject) refit(t *testing.T) {
	open := s.empty(t)
	open.Cut(online.CutOptions{})
	if _, refits := open.Model().(online.Refitter); refits {
		if _, err := open.Refit(t.Context(), 2); err == nil {
			t.Error("a refit beside an open cut: got no error")
		}
	}

	events, test := Stream(7, streamLength), Stream(70, 1000)
	e := s.trained(t, events[:streamLength-500])
	chain := Commit(t, e, online.Whole)
	before := rmse(t, e, test)
	if _, err := e.Refit(context.Background(), 0); err != nil {
		t.Fatal(err)
	}
	restored := s.empty(t)
	Load(t, restored, append(chain, Commit(t, e, online.CutOptions{})...), nil)
	e.Learn(events[streamLength-500:])
	restored.Learn(events[streamLength-500:])
	Same(t, Answers(restored), Answers(e))
	checkFullLists(t, e)
	if got := rmse(t, e, test); got > 1.05*before {
		t.Errorf("RMSE after a refit and more events: got %.3f, want at most the %.3f before", got, before)
	}
}

// concurrent is for the race detector.
// twoWorkers splits the users between two engines that exchange their item changes.
func (s Subject) twoWorkers(t *testing.T) {
	events, test := Stream(9, streamLength), Stream(90, 1000)
	workers := []*online.Engine{s.trained(t, nil), s.empty(t)}
	exchange := func() {
		for i, e := range workers {
			Load(t, workers[1-i], Commit(t, e, online.CutOptions{}), func(string) bool { return false })
		}
	}
	exchange()
	for round := range slices.Chunk(events, 200) {
		for i := range round {
			workers[online.ShardOf(round[i].User)%2].Learn(round[i : i+1])
		}
		exchange()
	}
	Same(t, ItemAnswers(workers[0]), ItemAnswers(workers[1]))

	lone := s.trained(t, events)
	for _, e := range workers {
		if got, want := e.Counts(), lone.Counts(); got != want {
			t.Errorf("counts: got %+v, want %+v", got, want)
		}
		for _, item := range lone.ItemIDs() {
			got, _ := e.Item(item)
			if want, _ := lone.Item(item); got.Events != want.Events {
				t.Fatalf("events of %s: got %d, want %d", item, got.Events, want.Events)
			}
		}
		checkFullLists(t, e)
		own := slices.DeleteFunc(slices.Clone(test), func(ev online.Event) bool { return !e.HasUser(ev.User) })
		if got, want := rmse(t, e, own), rmse(t, lone, own); got > 1.1*want {
			t.Errorf("RMSE: got %.3f, want about one worker's %.3f", got, want)
		}
	}
}

// twoWorkersWithExpiry merges rows that have expired and been made again.
func (s Subject) twoWorkersWithExpiry(t *testing.T) {
	s.Options.ExpireAfter = 2 * time.Hour
	workers, r := []*online.Engine{s.empty(t), s.empty(t)}, rand.New(rand.NewPCG(1, 1))
	for _, ev := range Churn(r, streamLength) {
		turn := online.ShardOf(ev.User) % 2
		if workers[turn].Learn([]online.Event{ev}); r.IntN(100) > 0 {
			continue
		}
		e := workers[1-turn]
		Load(t, e, Commit(t, workers[turn], online.CutOptions{WholeItems: r.IntN(3) == 0}), func(string) bool { return false })
		want := slices.DeleteFunc(e.ItemIDs(), func(item string) bool { info, _ := e.Item(item); return !info.Eligible })
		if got := e.Recommend(online.Request{Session: []string{ev.Item}, N: Items}).Items; len(got) < len(want)-1 {
			t.Fatalf("got scores for %d items, want %d but for the session's", len(got), len(want))
		}
	}
}
