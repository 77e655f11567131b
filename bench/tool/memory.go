package main

import (
	"context"
	"flag"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

// memory times work that is exactly in step with its size: two threads fill fresh rows
// and then change them at random. How its time grows is the machine's doing alone.
func memory() func(context.Context) error {
	events := flag.Int("events", 1000, "size of the work; each takes four rows of 64 bytes, and makes 32 changes")
	return func(context.Context) error {
		const threads, rowsEach, changesEach = 2, 4, 32
		start := time.Now()
		var group errgroup.Group
		for thread := range uint64(threads) {
			group.Go(func() error {
				rows := make([][8]uint64, max(*events*rowsEach/threads, 1))
				for i := range rows {
					rows[i][0] = 1
				}
				random := rand.New(rand.NewPCG(thread, 0))
				for range *events * changesEach / threads {
					rows[random.IntN(len(rows))][0]++
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		return result{"seconds": time.Since(start).Seconds()}.print()
	}
}
