package factor_test

import (
	"context"
	"errors"
	"testing"

	"example.com/freshet/online"
)

func TestRefitIsRepeatableOnSeveralThreads(t *testing.T) {
	events := tastes(4200, 200, 52) // enough for a second thread
	train, test := events[:len(events)-2000], events[len(events)-2000:]
	var errs [2]float64
	for run := range errs {
		e := newEngine(t, "asymmetric-svd", 2)
		e.ExpectRefit(8)
		e.Learn(train)
		refit(t, e, 8)
		errs[run] = heldOutRMSE(t, e, test)
	}
	checkRMSE(t, "on two threads", errs[0], 0.6)
	if errs[0] != errs[1] {
		t.Errorf("two runs gave RMSE %v and %v, want the same", errs[0], errs[1])
	}
}

func TestLearningCarriesOnFromARefit(t *testing.T) {
	events := tastes(400, 150, 30)
	past, future, test := events[:8000], events[8000:11_000], events[11_000:]
	eachModel(t, func(t *testing.T, model string) {
		e := newEngine(t, model, 1)
		e.Learn(past)
		onePass := heldOutRMSE(t, e, test)
		refit(t, e, 0)
		refitted := heldOutRMSE(t, e, test)
		checkRMSE(t, "refitted", refitted, onePass+0.005)
		e.Learn(future[:100])
		checkRMSE(t, "soon after", heldOutRMSE(t, e, test), refitted+0.002)
		e.Learn(future[100:])
		checkRMSE(t, "long after", heldOutRMSE(t, e, test), 1.01*refitted)
	})
}

func TestExpectingARefitChangesNoResult(t *testing.T) {
	events := tastes(100, 40, 20)
	past, future := events[:1500], events[1500:]
	eachModel(t, func(t *testing.T, model string) {
		plain, expecting := newEngine(t, model, 1), newEngine(t, model, 1)
		expecting.ExpectRefit(0)
		for _, e := range []*online.Engine{plain, expecting} {
			e.Learn(past)
			learn(e, online.Event{User: "u1", Item: "clicked"}, online.Event{User: "clicker", Item: "i1"})
			refit(t, e, 0)
			e.Learn(future)
		}
		if got, want := heldOutRMSE(t, expecting, events), heldOutRMSE(t, plain, events); got != want {
			t.Errorf("RMSE = %v, want %v", got, want)
		}
	})
}

func TestEpochsSetsThePasses(t *testing.T) {
	e := newEngine(t, "svdpp", 1)
	e.Learn(tastes(300, 100, 20))
	for epochs, want := range map[int]int{1: 0, 2: 1, 10: 9} {
		if got := refit(t, e, epochs); got != want {
			t.Errorf("%d epochs made %d further passes, want %d", epochs, got, want)
		}
	}
}

func TestRefitStopsSoonerOnNoise(t *testing.T) {
	passes := func(events []online.Event) int {
		e := newEngine(t, "svd", 1)
		e.Learn(events)
		return refit(t, e, 0)
	}
	events := tastes(400, 150, 30)
	patterned := passes(events)
	for i := range events[1:] {
		events[i].Value = events[i+1].Value
	}
	if got := passes(events); got >= patterned {
		t.Errorf("%d passes over noise, want fewer than the %d over a pattern", got, patterned)
	}
}

func TestACancelledRefitChangesNothing(t *testing.T) {
	events := tastes(60, 40, 20)
	e := newEngine(t, "svdpp", 1)
	e.Learn(events)
	want := heldOutRMSE(t, e, events)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := e.Refit(ctx, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want %v", err, context.Canceled)
	}
	if got := heldOutRMSE(t, e, events); got != want {
		t.Errorf("RMSE = %v, want %v as before", got, want)
	}
}

// Where everyone rates the same few items, their steps on y pile up.
func TestRefitIsStableOnDenseRatings(t *testing.T) {
	events := tastes(1500, 12, 12)
	train, test := events[1000:], events[:1000]
	for _, model := range []string{"svdpp", "asymmetric-svd"} {
		e := newEngine(t, model, 1)
		e.Learn(train)
		onePass := heldOutRMSE(t, e, test)
		refit(t, e, 0)
		checkRMSE(t, model, heldOutRMSE(t, e, test), onePass+0.01)
	}
}
