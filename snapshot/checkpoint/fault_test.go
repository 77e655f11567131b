package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// commandFault, once armed, makes the client's next command of one name fail.
type commandFault struct {
	armed     atomic.Bool
	delivered bool
	command   string
}

func (*commandFault) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*commandFault) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (f *commandFault) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() != f.command || !f.armed.Swap(false) {
			return next(ctx, cmd)
		}
		if f.delivered {
			_ = next(ctx, cmd)
		}
		return errors.New("connection lost")
	}
}

func TestALoadOutlastsADroppedConnection(t *testing.T) {
	t.Parallel()
	w, fault := newWorld(t, testrig.Redis(t), 1), &commandFault{command: "getrange"}
	w.client.Redis().AddHook(fault)
	w.run(1, w.start(0))
	fault.armed.Store(true)
	w.start(0)
	wantEqual(t, "the fault is still to come", fault.armed.Load(), false)
}

func TestLostRequestOrReplyCountsEventsOnce(t *testing.T) {
	t.Parallel()
	for _, delivered := range []bool{false, true} {
		for _, overtaken := range []int{0, 1, 300} {
			t.Run(fmt.Sprintf("delivered %v, %d changes later", delivered, overtaken), func(t *testing.T) {
				w, fault := newWorld(t, testrig.Redis(t), 2), &commandFault{command: "evalsha", delivered: delivered}
				w.client.Redis().AddHook(fault)
				a, b := w.start(0), w.start(1)
				w.run(2, a, b)
				w.click(30)
				a.consume(everything)
				a.beforeEnd = func() { fault.armed.Store(true) }
				if _, err := a.commit(); !snapshot.IsPassing(err) {
					t.Fatalf("got %v, want a passing error", err)
				}
				for range overtaken {
					must(w.store.Claim(ctx, checkpoint.Claim{Homes: []int{1}, Routing: w.routing}))(t)
				}
				if overtaken > 0 {
					b = w.start(1)
					b.step()
				}
				if a.step().Sequence == 0 {
					t.Error("the commit was never reported")
				}
				w.run(1, a, b)
				w.check()
			})
		}
	}
}

func TestDamageFallsBackAndReplays(t *testing.T) {
	t.Parallel()
	for _, chain := range []struct{ text, name string }{{"user", "home 0"}, {"item", "items"}, {"title", "catalogue"}} {
		for _, corrupt := range []bool{false, true} {
			for damaged := 1; damaged < 4; damaged++ { // The whole copy, a middle change, the last one.
				w := newWorld(t, testrig.Redis(t), 1)
				k := w.start(0)
				var commits []checkpoint.Result
				for i := range 4 {
					w.send(online.Event{Kind: online.ItemUpdate, Item: fmt.Sprint("title", i)})
					commits = append(commits, w.run(1, k))
				}
				key := w.chunksOf(commits[damaged], chain.text)[0]
				if corrupt {
					must(w.client.Redis().SetRange(ctx, key, 3, "?").Result())(t)
				} else {
					w.remove(key)
				}
				_, err := w.tryStart(0)
				wantError(t, err, checkpoint.ErrSuperseded)
				damage, _ := errors.AsType[*checkpoint.DamageError](err)
				wantEqual(t, "place", damage.Chain+" "+damage.Key, chain.name+" "+key)
				wantEqual(t, "fell back to", damage.FellBackTo, commits[map[int]int{1: 0, 2: 0, 3: 2}[damaged]].Sequence)
				k.wantRefusal(checkpoint.ErrSuperseded)
				w.run(2, w.start(0))
				w.check()
			}
		}
	}
}

func TestDamageWithNoEarlierCheckpointNeverStartsEmpty(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 1)
	w.remove(w.chunksOf(w.run(1, w.start(0)), "user")[0])
	for range 2 {
		_, err := w.tryStart(0)
		if _, ok := errors.AsType[*checkpoint.DamageError](err); !ok || errors.Is(err, checkpoint.ErrSuperseded) {
			t.Fatalf("got %v, want damage with no fall back", err)
		}
	}
	w.remove(w.client.Key("manifest"))
	if got := w.start(0).Warning(); !strings.Contains(got, "empty model") {
		t.Errorf("without a manifest: got warning %q, want one about an empty model", got)
	}
}

func TestUnreadableManifestIsLeftUntouched(t *testing.T) {
	t.Parallel()
	for root, want := range map[string]string{
		`{"version":2,"sequence":"later"}`: "later version",
		`{"sequence":"later","generations":[{"current":{"homes":[{"state":"?"}]}},{"id":[]}],"version":2}`: "later version",
		`{"version":1`: "damaged",
	} {
		w := newWorld(t, testrig.Redis(t), 1)
		k := w.start(0)
		w.run(1, k)
		key := w.client.Key("manifest")
		must(w.client.Redis().HSet(ctx, key, "root", root, "token", "other").Result())(t)
		fields, chunks := w.client.Redis().HGetAll(ctx, key).Val(), w.chunks()
		_, claimErr := w.tryStart(0)
		_, commitErr := k.commit()
		_, collectErr := w.store.Collect(ctx)
		for _, err := range []error{claimErr, commitErr, collectErr, w.store.Promote(ctx, 1)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		}
		wantEqual(t, "untouched", maps.Equal(fields, w.client.Redis().HGetAll(ctx, key).Val()) && maps.Equal(chunks, w.chunks()), true)
	}
}

func TestEvictedChunksAreWrittenAgain(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"user", "item"} {
		w := newWorld(t, testrig.Redis(t), 1)
		k := w.start(0)
		w.remove(w.chunksOf(w.run(3, k), text)...)
		w.wait(time.Minute)
		k.wantRefusal(checkpoint.ErrStateLost)
		k.step()
		w.check()
	}
}

func TestItemsEvictedBeforeAnotherWorkerHasThem(t *testing.T) {
	t.Parallel()
	for _, authorLives := range []bool{true, false} {
		w := newWorld(t, testrig.Redis(t), 2)
		a, b := w.start(0), w.start(1)
		w.run(3, a, b)
		w.remove(w.chunksOf(w.run(1, a), "item")...)
		b.wantRefusal(checkpoint.ErrBehind)
		if !authorLives {
			w.wait(time.Minute)
			b.wantRefusal(checkpoint.ErrSuperseded)
			a, b = w.start(0), w.start(1)
		}
		w.run(1, a, b)
		w.check()
	}
}

// settle commits until the workers have nothing to write, starting those again
// that must reload.
func (w *world) settle(workers ...*worker) (reloads int) {
	w.t.Helper()
	for range 8 {
		for _, k := range workers {
			k.consume(everything)
			switch _, err := k.commit(); {
			case errors.Is(err, checkpoint.ErrSuperseded):
				*k = *w.start(k.claimed...)
				reloads++
			case !errors.Is(err, checkpoint.ErrStateLost) && !errors.Is(err, checkpoint.ErrBehind):
				wantError(w.t, err, nil)
			}
		}
	}
	return reloads
}

func TestZombieCannotDamageNewerStateAfterAFlush(t *testing.T) {
	t.Parallel()
	for name, homes := range map[string][]int{"of one home": {0}, "of all homes": {0, 1}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, testrig.Redis(t), 2)
			b := w.start(1)
			zombie := w.start(homes...)
			w.run(2, zombie)
			a := w.start(0)
			if len(homes) == 2 {
				b = w.start(1)
			}
			w.run(2, a, b)
			w.flush()
			zombie.wantRefusal(checkpoint.ErrStateLost)
			_, _ = zombie.commit()
			wantEqual(t, "reloads", w.settle(a, b), 0)
			zombie.wantRefusal(checkpoint.ErrFenced)
			w.check()
		})
	}
}

func TestFlushWhileAWorkerIsDead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 2)
	a, dead := w.start(0), w.start(1)
	w.run(2, dead, a)
	w.flush()
	a.wantRefusal(checkpoint.ErrStateLost)
	a.wantRefusal(checkpoint.ErrBehind)
	_, err := w.tryStart(1)
	wantError(t, err, checkpoint.ErrBehind)
	w.wait(11 * time.Second)
	a.step()
	heir := w.start(1)
	if !strings.Contains(heir.Warning(), "home 1 were lost") {
		t.Errorf("got warning %q, want one about home 1", heir.Warning())
	}
	heir.step()
	got := newCounter()
	wantError(t, must(w.store.View(ctx, checkpoint.Live))(t).LoadAll(ctx, got), nil)
	wantEqual(t, "users are exact", maps.Equal(got.users, w.expected().users), true)
}

func TestRerouteAfterAHomeWasLostKeepsTheOtherUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 2)
	a, dead := w.start(0), w.start(1)
	w.run(2, dead, a)
	w.flush()
	a.wantRefusal(checkpoint.ErrStateLost)
	w.wait(11 * time.Second)
	a.step()
	w.routing.Partitioner = "other"
	wantError(t, w.store.Reroute(ctx, w.routing, partition, newEngine), checkpoint.ErrSuperseded)
	heir := w.start(0, 1)
	wantEqual(t, "users", len(heir.engine.users), len(a.engine.users))
	wantEqual(t, "offsets of the lost home", len(heir.homes[1].Offsets), 0)
}

func TestFailoverToAReplicaThatIsBehind(t *testing.T) {
	t.Parallel()
	group := testrig.PrivateSentinel(t)
	alone, shared := newWorld(t, group.URL(), 1), newWorld(t, group.URL(), 2)
	k, a, b := alone.start(0), shared.start(0), shared.start(1)
	alone.run(3, k)
	shared.run(3, a, b)
	group.Lag()
	alone.run(2, k)
	shared.run(2, a, b)
	group.Failover()

	k.wantRefusal(checkpoint.ErrStateLost)
	k.step()
	alone.check()
	wantEqual(t, "reloads", shared.settle(a, b), 2)
	shared.check()
}

func TestFullRedisLosesNothing(t *testing.T) {
	t.Parallel()
	server := testrig.PrivateRedis(t)
	w := newWorld(t, server.URL(), 2)
	a, b := w.start(0), w.start(1)
	w.run(3, a, b)
	server.Do("config", "set", "maxmemory", "1")
	w.check()
	w.click(50)
	a.wantRefusal(snapshot.ErrFull)
	b = w.start(1) // A restart needs no room.
	server.Do("config", "set", "maxmemory", "0")
	w.run(1, a, b)
	w.check()
}

func TestLeastPrivilegedUser(t *testing.T) {
	t.Parallel()
	server := testrig.PrivateRedis(t)
	w := newWorld(t, server.URL(), 2)
	namespace := w.client.Namespace()
	limited := must(snapshot.Open(ctx, snapshot.Options{URL: "redis://" + server.AddUser(namespace) + "@" + server.Addr(), Namespace: namespace}))(t)
	defer func() { _ = limited.Close() }()
	w.store = checkpoint.New(limited, w.now)
	w.run(3, w.start(0), w.start(1))
	must(w.store.Collect(ctx))(t)
	w.check()
}

func TestCollectTakesOrphansAndSparesWritersUnderWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 1)
	k := w.start(0)
	w.run(3, k)
	before := len(w.chunks())
	w.click(50)
	k.beforeEnd = func() { panic("killed") }
	func() {
		defer func() { _ = recover() }()
		k.step()
	}()
	orphans := len(w.chunks()) - before
	k = w.start(0)
	k.beforeEnd = func() { wantEqual(t, "collected during a commit", must(w.store.Collect(ctx))(t), orphans) }
	k.step()
	w.check()

	save := func(pause time.Duration) (int, error) {
		return w.store.Save(ctx, checkpoint.Rebuild{Routing: w.routing}, func(o online.CutOptions) checkpoint.Cut {
			cut := w.expected().cut(o).(*counterCut)
			cut.beforeEnd = func() {
				w.wait(pause)
				k.step()
				must(w.store.Collect(ctx))(t)
			}
			return cut
		})
	}
	wantError(t, must(w.store.View(ctx, must(save(time.Minute))(t)))(t).LoadAll(ctx, newCounter()), nil)
	if _, err := save(2 * time.Hour); err == nil {
		t.Error("a rebuild whose chunks were collected: got no error")
	}
}

func TestAnyMixOfFaultsCountsEachEventOnce(t *testing.T) {
	t.Parallel()
	url := testrig.Redis(t)
	rapid.Check(t, func(r *rapid.T) {
		w := newWorld(t, url, 3)
		w.t = r
		workers := []*worker{w.start(0), w.start(1), w.start(2)}
		for range 8 {
			w.click(10)
			k := workers[rapid.IntRange(0, 2).Draw(r, "worker")]
			k.consume(rapid.IntRange(0, 9).Draw(r, "events"))
			switch rapid.SampledFrom([]string{"commit", "commit", "pull", "crash", "wait", "collect", "flush"}).Draw(r, "action") {
			case "commit":
				must(k.commit())(r)
			case "pull":
				must(k.Pull(ctx))(r)
			case "crash":
				*k = *w.start(k.claimed...)
			case "wait":
				w.wait(7 * time.Hour)
			case "collect":
				must(w.store.Collect(ctx))(r)
			case "flush":
				w.flush()
				order := rapid.Permutation(workers).Draw(r, "order")
				for _, k := range order {
					k.wantRefusal(checkpoint.ErrStateLost)
				}
				for range 2 {
					for _, k := range order {
						if _, err := k.commit(); !errors.Is(err, checkpoint.ErrBehind) {
							wantError(r, err, nil)
						}
					}
				}
			}
		}
		for _, k := range workers {
			k.step()
		}
		w.check()
		w.flush()
	})
}
