package worker

import (
	"context"
	"time"

	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

// givingWay returns a committer that waits between chunks while lists are queuing, until a time or
// the end of running. Encoding takes a whole core, and where there are few, lists would queue until it ends.
func (commit committer) givingWay(running context.Context, queuing func() bool, until time.Time) committer {
	pause := func() {
		for running.Err() == nil && time.Now().Before(until) && queuing() {
			sleep(running, 2*time.Millisecond)
		}
	}
	return func(ctx context.Context, take checkpoint.Take) (checkpoint.Result, error) {
		return commit(ctx, func(opts online.CutOptions) (checkpoint.Cut, checkpoint.Progress) {
			cut, progress := take(opts)
			return pausingCut{cut, pause}, progress
		})
	}
}

// pausingCut is a cut that pauses after each chunk.
type pausingCut struct {
	checkpoint.Cut
	pause func()
}

func (c pausingCut) Encode(emit func(online.Chunk) error) error {
	return c.Cut.Encode(func(chunk online.Chunk) error {
		err := emit(chunk)
		if err == nil {
			c.pause()
		}
		return err
	})
}
