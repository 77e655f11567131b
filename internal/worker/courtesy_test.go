package worker

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

type threeChunks struct{ checkpoint.Cut }

func (threeChunks) Encode(emit func(online.Chunk) error) (err error) {
	for i := 0; i < 3 && err == nil; i++ {
		err = emit(online.Chunk{})
	}
	return err
}

func TestACheckpointWaitsForListsOnlySoLong(t *testing.T) {
	const s, never = time.Second, time.Hour
	for name, c := range map[string]struct{ queuesFor, stopsAfter, want time.Duration }{
		"no queue":          {0, never, 0},
		"a queue that ends": {s, never, s},
		"one that does not": {never, never, 4 * s},
		"a worker's stop":   {never, 2 * s, 2 * s},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, chunks := time.Now(), 0
			running, stop := context.WithTimeout(t.Context(), c.stopsAfter)
			defer stop()
			commit := committer(func(_ context.Context, take checkpoint.Take) (checkpoint.Result, error) {
				cut, _ := take(online.CutOptions{})
				return checkpoint.Result{}, cut.Encode(func(online.Chunk) error { chunks++; return nil })
			}).givingWay(running, func() bool { return time.Since(start) < c.queuesFor }, start.Add(4*s))
			_, err := commit(t.Context(), func(online.CutOptions) (checkpoint.Cut, checkpoint.Progress) {
				return threeChunks{}, checkpoint.Progress{}
			})
			if got := time.Since(start); err != nil || chunks != 3 || got != c.want {
				t.Errorf("%s: got %d chunks after %v (%v), want 3 after %v", name, chunks, got, err, c.want)
			}
		})
	}
}
