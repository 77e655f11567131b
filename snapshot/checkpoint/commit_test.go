package checkpoint_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

func TestLifeOfANamespaceOnEveryKindOfRedis(t *testing.T) {
	t.Parallel()
	testrig.EachRedis(t, func(t *testing.T, url string) {
		w := newWorld(t, url, 4)
		first := w.start(0, 1, 2, 3)
		first.engine.padding = 100_000 // Chunks of several keys.
		w.run(1, first)
		first.engine.padding = 0
		w.run(3, first)
		w.check()

		a, b := w.start(0, 1), w.start(2, 3)
		w.click(10)
		first.wantRefusal(checkpoint.ErrFenced)
		w.run(3, a, b)
		w.check()

		w.flush()
		a.wantRefusal(checkpoint.ErrStateLost)
		b.wantRefusal(checkpoint.ErrStateLost)
		w.run(1, b)
		a.step()
		w.check()

		var file bytes.Buffer
		wantError(t, must(w.store.View(ctx, checkpoint.Live))(t).Export(ctx, &file, newEngine), nil)
		w.run(1, a, b)
		wantError(t, w.store.Promote(ctx, must(w.store.Import(ctx, &file, "import"))(t)), nil)
		a.wantRefusal(checkpoint.ErrSuperseded)
		w.run(2, w.start(0, 1, 2, 3))
		w.wait(time.Minute)
		must(w.store.Collect(ctx))(t)
		w.check()
	})
}

func TestWorkersCommitSideBySide(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 4)
	w.click(1000)
	workers := []*worker{w.start(0), w.start(1), w.start(2), w.start(3)}
	var group errgroup.Group
	for _, k := range workers {
		group.Go(func() error {
			for range 8 {
				k.consume(80)
				if _, err := k.commit(); err != nil { // With the lease, no cut is wasted.
					return err
				}
			}
			return nil
		})
	}
	wantError(t, group.Wait(), nil)
	w.check()
	for _, k := range workers {
		must(k.Pull(ctx))(t)
		if want := w.expected().items; !maps.Equal(k.engine.items, want) {
			t.Errorf("items of worker %v: got %v, want %v", k.claimed, k.engine.items, want)
		}
	}
}

func TestCommitThatIsOvertaken(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		meanwhile func(*world)
		want      error
	}{
		"by another commit": {func(w *world) { w.start(1).step() }, checkpoint.ErrBehind},
		"by a new owner":    {func(w *world) { w.start(0).step() }, checkpoint.ErrFenced},
		"by a promotion":    {func(w *world) { wantError(w.t, w.store.Promote(ctx, w.rebuild()), nil) }, checkpoint.ErrSuperseded},
		"by a flush":        {(*world).flush, checkpoint.ErrStateLost},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, testrig.Redis(t), 2)
			k := w.start(0)
			w.click(50)
			k.beforeEnd = func() { test.meanwhile(w) }
			k.wantRefusal(test.want)
			if errors.Is(test.want, checkpoint.ErrFenced) || errors.Is(test.want, checkpoint.ErrSuperseded) {
				k.wantRefusal(test.want)
				k = w.start(0)
			}
			k.step()
			w.start(1).step()
			w.check()
		})
	}
}

func TestIdleWorkersWriteNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 2)
	a, b := w.start(0), w.start(1)
	wantEqual(t, "before any event", a.step(), checkpoint.Result{})
	w.run(3, a, b)
	for range 3 {
		wantEqual(t, "sequence of a", a.step().Sequence, 0)
		wantEqual(t, "sequence of b", b.step().Sequence, 0)
		wantEqual(t, "loaded", must(a.Pull(ctx))(t), false)
		w.wait(time.Hour)
	}
}

func TestPullAcrossRestartedChains(t *testing.T) {
	t.Parallel()
	for _, pause := range []time.Duration{0, 7 * time.Hour} {
		w := newWorld(t, testrig.Redis(t), 2)
		busy, slow := w.start(0), w.start(1)
		w.run(2, busy, slow)
		slow.consume(everything)
		for i := range 140 {
			w.click(10)
			w.send(online.Event{Kind: online.ItemUpdate, Item: fmt.Sprint("title", i)})
			busy.step()
			w.wait(pause / 20)
		}
		wantEqual(t, "pulled", slow.step().Pulled, true)
		busy.step()
		w.check()
	}
}

func TestCompactionBoundsStorageAndCostFollowsChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 3)
	k := w.start(0, 1, 2)
	k.engine.padding = 120_000
	w.click(101)
	whole := k.step().UserBytes
	k.step()
	const commits, changed = 30, 3
	var written, peak int64
	for range commits {
		w.click(changed)
		w.wait(5 * time.Second)
		written += k.step().UserBytes
		peak = max(peak, must(w.store.View(ctx, checkpoint.Live))(t).StoredBytes)
	}
	if limit := 4 * whole * commits * changed / 101; written > limit {
		t.Errorf("wrote %d bytes of users, want at most %d", written, limit)
	}
	var stored int64
	for _, value := range w.chunks() {
		stored += int64(len(value))
	}
	if limit := 3 * whole; max(peak, stored) > limit {
		t.Errorf("kept %d bytes at the peak and %d at the end, want at most %d", peak, stored, limit)
	}
}

func TestCommitChangesLeavesCompactionToTheNextCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 3)
	k := w.start(0, 1, 2)
	k.engine.padding = 1000
	w.click(101)
	k.consume(everything)
	whole := must(k.CommitChanges(ctx, k.take))(t).UserBytes
	wantEqual(t, "with nothing new", must(k.CommitChanges(ctx, k.take))(t), checkpoint.Result{})
	w.click(1)
	k.consume(everything)
	if got := must(k.CommitChanges(ctx, k.take))(t).UserBytes; got == 0 || got > whole/10 {
		t.Errorf("wrote %d bytes for one user, of %d for all", got, whole)
	}
	if got := k.step().UserBytes; got < whole*9/10 {
		t.Errorf("the next commit wrote %d bytes, want a second copy of %d", got, whole)
	}
	w.check()
}

func TestStatusWithoutLoadingTheModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 2)
	_, err := w.store.View(ctx, checkpoint.Live)
	wantError(t, err, checkpoint.ErrNoCheckpoint)

	k := w.start(0, 1)
	for i := range 5 {
		k.homes[1] = checkpoint.Home{State: []byte{0, 255}, Rejected: fmt.Appendf(nil, `{"total":%d}`, i)}
		k.step()
	}
	k.homes[0] = checkpoint.Home{Rejected: json.RawMessage(`{"total":9}`)}
	result := w.run(1, k)
	view := must(w.store.View(ctx, checkpoint.Live))(t)
	wantEqual(t, "sequence", view.Sequence, result.Sequence)
	wantEqual(t, "events", view.Counts.Events, 40)
	wantEqual(t, "user bytes", view.UserBytes, result.UserBytes)
	wantEqual(t, "offset", view.Homes[1].Offsets["events"], checkpoint.Position{Offset: int64(len(w.log[1])), TopicID: "id"})
	wantEqual(t, "rejected", string(view.Homes[0].Rejected)+string(view.Homes[1].Rejected), `{"total":9}{"total":4}`)
	wantEqual(t, "state after a restart", string(w.start(1).homes[1].State), "\x00\xff")
	fields := must(w.client.Redis().HKeys(ctx, w.client.Key("manifest")).Result())(t)
	wantEqual(t, "tallies of the three checkpoints", strings.Count(strings.Join(fields, " "), "rejected:"), 3)
}

func TestReports(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 1)
	wantError(t, w.store.Report(ctx, "crashed", []byte(`1`)), nil)
	w.wait(time.Minute)
	wantError(t, w.store.Report(ctx, "stopped", []byte(`2`)), nil)
	wantError(t, w.store.Report(ctx, "live", []byte(`3`)), nil)
	wantError(t, w.store.Report(ctx, "stopped", nil), nil)
	reports := must(w.store.Reports(ctx))(t)
	wantEqual(t, "workers", len(reports), 1)
	wantEqual(t, "report", string(reports["live"].Data), "3")
	wantEqual(t, "stored", w.client.Redis().HLen(ctx, w.client.Key("workers")).Val(), 1)
}

func TestLoadUserReadsOnlyWhatItNeeds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 4)
	w.click(500)
	w.start(0, 1, 2, 3).step()
	got := newCounter()
	wantError(t, must(w.store.View(ctx, checkpoint.Live))(t).LoadUser(ctx, got, "user7", partition), nil)
	wantEqual(t, "users", fmt.Sprint(got.users), fmt.Sprint(map[string]int{"user7": w.expected().users["user7"]}))
	wantEqual(t, "chunks: the items and one of users", got.loads, 2)
}

func TestReroute(t *testing.T) {
	t.Parallel()
	for _, to := range []checkpoint.Routing{{Homes: 5, Partitioner: "xxh3"}, {Homes: 2, Partitioner: "other"}} {
		w := newWorld(t, testrig.Redis(t), 2)
		old := w.start(0, 1)
		w.run(4, old)
		w.routing = to
		_, err := w.tryStart(0)
		wantError(t, err, checkpoint.ErrRouting)
		for range 2 {
			wantError(t, w.store.Reroute(ctx, to, partition, newEngine), nil)
		}
		old.wantRefusal(checkpoint.ErrSuperseded)
		w.check()
		w.click(200)
		for home := range to.Homes {
			w.start(home).step()
		}
		w.check()
	}
}
