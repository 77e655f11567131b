//go:build !race

// The race detector makes sync.Pool drop what it is given.

package models_test

import (
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/online/modeltest"
)

// A stream is repeated until no user, item or pair in it is new.
func TestTheSteadyStateAllocatesNothing(t *testing.T) {
	events := slices.DeleteFunc(modeltest.Stream(5, 3000), func(ev online.Event) bool { return ev.Kind > online.Rating })
	for i := range events {
		events[i].ID, events[i].Time, events[i].Repeatable = 0, 0, true
	}
	for _, info := range models.All() {
		opts := online.DefaultOptions()
		opts.Model, opts.Threads = info.Name, 1
		e, err := models.New(opts)
		if err != nil {
			t.Fatal(err)
		}
		e.Follow(10)
		e.Learn(modeltest.Catalog())
		var stale []string
		learn := func() {
			e.Learn(events)
			stale = e.TakeStale(len(events), stale[:0])
		}
		list := func() { e.Lists(stale, 10, func(string, []online.Scored, bool) {}) }
		for range 3 {
			learn()
			list()
		}
		// A few buffers may yet reach a new size.
		if got := testing.AllocsPerRun(2, learn); got > 5 {
			t.Errorf("%s: got %v allocations for %d events, want next to none", info.Name, got, len(events))
		}
		if got := testing.AllocsPerRun(2, list); got > 5 {
			t.Errorf("%s: got %v allocations for %d lists, want next to none", info.Name, got, len(stale))
		}
	}
}

func TestAnExplanationTakesNoMemoryInStepWithTheCatalogue(t *testing.T) {
	const items = 100_000
	events := make([]online.Event, items)
	for i := range events {
		events[i] = online.Event{User: strconv.Itoa(i / 5), Item: strconv.Itoa(i)}
	}
	last := events[items-1]
	for _, model := range []string{"blend", "covisit"} {
		opts := online.DefaultOptions()
		opts.Model = model
		e, err := models.New(opts)
		if err != nil {
			t.Fatal(err)
		}
		e.Learn(events)
		least := uint64(math.MaxUint64)
		for range 5 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := e.Explain(last.User, last.Item); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		if least > items/4 {
			t.Errorf("%s: got %d bytes for an explanation among %d items", model, least, items)
		}
	}
}
