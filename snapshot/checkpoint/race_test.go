package checkpoint_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/snapshot/checkpoint"
)

// keepUp commits small steps until told to stop.
func (k *worker) keepUp(stop *atomic.Bool) (err error) {
	for !stop.Load() {
		k.consume(3)
		_, err = k.commit()
		for errors.Is(err, checkpoint.ErrSuperseded) {
			if damage, ok := errors.AsType[*checkpoint.DamageError](err); ok {
				return damage
			}
			var next *worker
			next, err = k.world.tryStart(k.claimed...)
			*k = *next
		}
		if err != nil && !errors.Is(err, checkpoint.ErrBehind) && !errors.Is(err, checkpoint.ErrStateLost) {
			return err
		}
		time.Sleep(rand.N(4 * time.Millisecond))
	}
	return nil
}

func TestOperationsBesideRunningWorkers(t *testing.T) {
	t.Parallel()
	for name, operate := range map[string]func(*world, *testrig.RedisServer){
		"collect": func(w *world, _ *testrig.RedisServer) {
			w.wait(7 * time.Hour)
			must(w.store.Collect(ctx))(w.t)
		},
		"promote and roll back": func(w *world, _ *testrig.RedisServer) {
			wantError(w.t, w.store.Promote(ctx, must(w.store.Import(ctx, bytes.NewReader(w.export()), "copy"))(w.t)), nil)
			if rand.N(2) == 0 {
				must(w.store.Rollback(ctx))(w.t)
			}
		},
		"flush": func(_ *world, server *testrig.RedisServer) { server.Do("flushall") },
	} {
		t.Run(name, func(t *testing.T) {
			server := testrig.PrivateRedis(t)
			w := newWorld(t, server.URL(), 3)
			workers := []*worker{w.start(0), w.start(1), w.start(2)}
			w.run(2, workers...)
			w.click(3000)
			var (
				stop  atomic.Bool
				group errgroup.Group
			)
			defer stop.Store(true)
			for _, k := range workers {
				group.Go(func() error { return k.keepUp(&stop) })
			}
			for range 15 {
				time.Sleep(rand.N(40 * time.Millisecond))
				operate(w, server)
			}
			stop.Store(true)
			wantError(t, group.Wait(), nil)
			w.settle(workers...)
			w.check()
		})
	}
}
