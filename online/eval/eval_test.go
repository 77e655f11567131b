package eval_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/eval"
	"example.com/freshet/online/models"
)

func newEngine(t interface{ Fatal(...any) }, model string) *online.Engine {
	opts, build := online.DefaultOptions(), models.New
	if opts.Model = model; model == eval.Reference {
		build = eval.NewPopularity
	}
	engine, err := build(opts)
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func testThenTrain(engine *online.Engine, opts eval.Options, events []online.Event) eval.Result {
	e := eval.NewTestThenTrain(engine, opts)
	e.Add(events)
	return e.Result()
}

// clicks reads pairs of letters: a user and an item.
func clicks(pairs ...string) (events []online.Event) {
	for _, pair := range pairs {
		events = append(events, online.Event{User: pair[:1], Item: pair[1:]})
	}
	return events
}

func randomRatings(seed uint64, n, users, items int) []online.Event {
	r, events := rand.New(rand.NewPCG(seed, 0)), make([]online.Event, n)
	for i := range events {
		events[i] = online.Event{
			User: strconv.Itoa(r.IntN(users)), Item: strconv.Itoa(r.IntN(items)),
			Kind: online.Rating, Value: float32(1 + r.IntN(5)), Time: 1e12 + int64(i)*1000,
		}
	}
	return events
}

func wantNear(t *testing.T, name string, got *float64, want, tolerance float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s: got nil, want %v", name, want)
	} else if math.Abs(*got-want) > tolerance {
		t.Errorf("%s: got %v, want %v within %v", name, *got, want, tolerance)
	}
}

func TestMeasuresOfAWorkedLog(t *testing.T) {
	var ranks []int
	opts := eval.DefaultOptions()
	opts.Observe = func(row eval.Row) { ranks = append(ranks, row.Rank) }
	got := testThenTrain(newEngine(t, eval.Reference), opts, clicks(
		"Ax", "Bx", "Cy", "Dw", // first events are not scored
		"Dx", // first in D's list, fresh or stale
		"Ez",
		"Cz", // z came after C's last event, so only the fresh list has it: x, then w and z tied
		"Ax", // a repeat, not scored
		"An", // never seen: a miss
	))
	if len(ranks) != 3 || ranks[0] != 1 || ranks[1] < 2 || ranks[1] > 3 || ranks[2] != opts.ListSize+1 {
		t.Fatalf("got ranks %v, want 1, then 2 or 3, then %d", ranks, opts.ListSize+1)
	}
	wantNear(t, "hit rate", got.HitRate, 2.0/3, 1e-9)
	wantNear(t, "stale hit rate", got.StaleHitRate, 1.0/3, 1e-9)
	wantNear(t, "ndcg", got.NDCG, (1+1/math.Log2(float64(ranks[1]+1)))/3, 1e-9)
	wantNear(t, "coverage", got.Coverage, 4.0/5, 1e-9)
	wantNear(t, "repeats", got.Repeats, 1.0/9, 1e-9)
	if got.Events != 9 || got.RMSE != nil || got.MAE != nil {
		t.Errorf("got %+v, want 9 events and no rating errors", got)
	}
}

func TestRepeatsAreScoredWhenListsMayHoldThem(t *testing.T) {
	events := clicks("Ax", "Ax", "Ax")
	for i := range events {
		events[i].Repeatable = true
	}
	got := testThenTrain(newEngine(t, eval.Reference), eval.DefaultOptions(), events)
	if got.Scored != 2 {
		t.Errorf("scored: got %d, want 2", got.Scored)
	}
	wantNear(t, "hit rate", got.HitRate, 1, 0)
}

func TestErrorsAreOverEveryRating(t *testing.T) {
	events, opts := randomRatings(1, 500, 300, 300), eval.DefaultOptions()
	var squares, sizes float64
	opts.Observe = func(row eval.Row) {
		miss := float64(row.Predicted) - float64(row.Event.Value)
		squares, sizes = squares+miss*miss, sizes+math.Abs(miss)
	}
	got := testThenTrain(newEngine(t, "baseline"), opts, events)
	if got.Ratings != 500 {
		t.Errorf("ratings: got %d, want 500", got.Ratings)
	}
	wantNear(t, "rmse", got.RMSE, math.Sqrt(squares/500), 1e-9)
	wantNear(t, "mae", got.MAE, sizes/500, 1e-9)
}

func TestNothingBeatsChanceOnRandomEvents(t *testing.T) {
	const items, n = 100, 2000
	events := randomRatings(2, n, 500, items)
	for _, model := range []string{"blend", eval.Reference} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			held := newEngine(t, model)
			held.Learn(events[:n/2])
			if _, err := held.Refit(t.Context(), 0); err != nil {
				t.Fatal(err)
			}
			heldOut := eval.NewHeldOut(held, eval.DefaultOptions())
			heldOut.Add(events[n/2:])
			for _, got := range []eval.Result{heldOut.Result(), testThenTrain(newEngine(t, model), eval.DefaultOptions(), events)} {
				// Each margin is about four standard errors.
				if chance := float64(eval.Depth) / items; *got.HitRate > chance+0.04 {
					t.Errorf("hit rate: got %v, want about %v", *got.HitRate, chance)
				}
				if got.RMSE != nil && *got.RMSE < math.Sqrt2-0.075 {
					t.Errorf("rmse: got %v, want no less than the ratings' spread, %v", *got.RMSE, math.Sqrt2)
				}
			}
		})
	}
}

func TestHeldOutEventsDoNotAffectEachOther(t *testing.T) {
	events := randomRatings(3, 2000, 50, 100)
	engine := newEngine(t, "svdpp")
	engine.Learn(events[:1800])
	score := func(test []online.Event) (rows []eval.Row) {
		opts := eval.DefaultOptions()
		opts.Observe = func(row eval.Row) { rows = append(rows, row) }
		eval.NewHeldOut(engine, opts).Add(test)
		return rows
	}
	for i, got := range score(events[1800:]) {
		want := score(events[1800+i : 1801+i])[0]
		if got.Predicted != want.Predicted || got.Rank != want.Rank {
			t.Fatalf("event %d: got %+v among the others, and %+v alone", i, got, want)
		}
	}
	if got := engine.Counts().Events; got != 1800 {
		t.Errorf("events learned: got %d, want 1800", got)
	}
}

func TestSampleIsLargeEnoughAndEven(t *testing.T) {
	// Users come twice in a row, a pattern that every nth event would fall in step with.
	const n, least = 20_000, 300
	events := make([]online.Event, n)
	for i := range events {
		events[i] = online.Event{User: strconv.Itoa(i / 2), Item: strconv.Itoa(i % 30), Time: int64(i + 1)}
	}
	var rows []eval.Row
	opts := eval.Options{ListSize: 20, Sample: least, Observe: func(row eval.Row) { rows = append(rows, row) }}
	got := testThenTrain(newEngine(t, eval.Reference), opts, events)
	if got.Scored < least || got.Scored > 3*least || len(rows) > n/5 {
		t.Errorf("kept %d of %d lists made, want %d or a few more, of under %d", got.Scored, len(rows), least, n/5)
	}
	var quarters [4]float64
	for _, row := range rows {
		if row.Level >= got.Level {
			quarters[(row.Event.Time-1)*4/n] += 1 / float64(got.Scored)
		}
	}
	for _, share := range quarters {
		wantNear(t, "a quarter's share", &share, 0.25, 0.08)
	}
}

func TestBatchesMakeNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := randomRatings(rapid.Uint64().Draw(t, "seed"), 40, 5, 20)
		opts := eval.Options{ListSize: 12, Sample: rapid.IntRange(0, 8).Draw(t, "sample")}
		want := testThenTrain(newEngine(t, "baseline"), opts, events)
		e := eval.NewTestThenTrain(newEngine(t, "baseline"), opts)
		for batch := range slices.Chunk(events, rapid.IntRange(1, 50).Draw(t, "batch")) {
			e.Add(batch)
		}
		if got := e.Result(); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
