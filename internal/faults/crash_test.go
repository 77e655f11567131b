//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/internal/worker"
)

func TestKilledAtRandomMoments(t *testing.T) {
	begin(t)
	server := testrig.PrivateRedis(t)
	link := testrig.NewProxy(t, server.Addr())
	r := newRig(t, setup{partitions: 1, redis: server.URL()})
	r.source.users = form(400, 3000)
	r.settings["redis"], r.settings["session-timeout"] = "redis://"+link.Addr(), "1s"
	stop := r.traffic(1000)
	torn := 0
	for i := range form(10, 100) {
		w := r.start()
		switch i % 5 {
		case 0: // While it starts, joins or loads.
			r.pause(1500 * time.Millisecond)
		case 1, 3:
			w.await("a checkpoint", func(s worker.Stats) bool { return s.Checkpoints.Commits > 0 && s.Ready })
			link.Slow(30 * time.Millisecond)
			r.freezeInCheckpoint(w)
			link.Heal()
			torn++
		default:
			r.reports()
			r.pause(time.Second)
		}
		w.kill()
	}
	stop()
	// The last kill leaves lists behind that no later event rewrites.
	r.start()
	r.undisturbed()
	t.Logf("%d events; %d kills came between a checkpoint's chunks and its manifest", r.truth.events, torn)
	if got := r.status().Checkpoint.Events; got != r.truth.events {
		t.Errorf("status: got %d events, want %d", got, r.truth.events)
	}
	r.eventually(func() error {
		if orphans := r.uncommitted(); len(orphans) > 0 {
			return fmt.Errorf("the chunks of killed writers are still there: %v", orphans)
		}
		return nil
	})
}

// uncommitted returns the chunks of batches that the manifest does not name.
func (r *rig) uncommitted() []string {
	chunks := r.keys("chunk:")
	manifest := fmt.Sprint(r.client.Redis().HVals(r.Context(), r.client.Key("manifest")).Val())
	return slices.DeleteFunc(chunks, func(key string) bool { return strings.Contains(manifest, strings.Split(key, ":")[2]) })
}

// freezeInCheckpoint stops a worker, with SIGSTOP, when it has written chunks and not yet committed them.
func (r *rig) freezeInCheckpoint(w *process) {
	r.Helper()
	before := r.uncommitted()
	inCheckpoint := func() bool {
		return slices.ContainsFunc(r.uncommitted(), func(key string) bool { return !slices.Contains(before, key) })
	}
	r.eventually(func() error {
		for deadline := time.Now().Add(time.Second); !inCheckpoint() && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		w.signal(syscall.SIGSTOP)
		if time.Sleep(100 * time.Millisecond); inCheckpoint() {
			return nil
		}
		w.signal(syscall.SIGCONT)
		return errors.New("the worker was never caught in a checkpoint")
	})
}

func TestPausedWorkerWakesAfterATakeover(t *testing.T) {
	for name, unkeyed := range map[string]bool{"keyed": false, "unkeyed": true} {
		t.Run(name, func(t *testing.T) {
			begin(t)
			server := testrig.PrivateRedis(t)
			link := testrig.NewProxy(t, server.Addr())
			r := newRig(t, setup{partitions: 4, unkeyed: unkeyed, redis: server.URL()})
			r.settings["redis"] = "redis://" + link.Addr()
			r.source.users = form(400, 2000)
			sleeper := r.grow(2)[0]
			for range form(1, 8) {
				stop := r.traffic(1000)
				link.Slow(30 * time.Millisecond)
				r.freezeInCheckpoint(sleeper)
				link.Heal()
				r.workers = r.workers[1:]
				r.reports()
				stop()
				r.send(event{user: "user-1", forget: true, time: r.source.tick()})
				r.exact()

				// No event follows, so only the takeover itself can undo what it writes now.
				sleeper.signal(syscall.SIGCONT)
				r.workers = append(r.workers, sleeper)
				r.exact()
				sleeper = r.workers[0]
			}
			r.sendSome(500)
			r.exact()
		})
	}
}

func TestWorkersComeAndGo(t *testing.T) {
	for name, unkeyed := range map[string]bool{"keyed": false, "unkeyed": true} {
		for how, end := range map[string]func(*process){"SIGTERM": (*process).stop, "SIGKILL": (*process).kill} {
			t.Run(name+"/"+how, func(t *testing.T) {
				begin(t)
				r := newRig(t, setup{partitions: 12, unkeyed: unkeyed, cluster: true})
				r.source.users = form(400, 3000)
				stop := r.traffic(500)
				r.grow(1)
				for range form(1, 6) {
					r.pause(time.Second)
					r.grow(4)
					for range 2 {
						r.pause(2500 * time.Millisecond)
						end(r.workers[r.moments.IntN(len(r.workers))])
					}
					r.reports()
				}
				stop()
				r.exact()
				r.exactOnEveryWorker()
				if got := r.forwarded(); (got > 0) != unkeyed {
					t.Errorf("got %d forwarded records", got)
				}
			})
		}
	}
}

func (r *rig) forwarded() (n int64) {
	for _, end := range must(r.admin.EndOffsets(r.Context(), worker.Forwarded(r.client.Namespace()))) {
		n += end.Offset
	}
	return n
}

// spoil damages one of the chunks that have been written since before was listed.
func (r *rig) spoil(before []string, damage func(key string)) (key string) {
	newer := slices.DeleteFunc(r.keys("chunk:"), func(key string) bool { return slices.Contains(before, key) })
	key = newer[r.moments.IntN(len(newer))]
	damage(key)
	return key
}

func TestDamagedChunkMeansThePreviousCheckpoint(t *testing.T) {
	for name, damage := range map[string][]any{"missing": {"del"}, "changed": {"setrange", 9, "rot"}} {
		t.Run(name, func(t *testing.T) {
			begin(t)
			r := newRig(t, setup{partitions: 1})
			// The last checkpoint is then the only one of its run.
			r.settings["checkpoint-every"] = "1h"
			learn := func() {
				r.sendSome(1500)
				w := r.start()
				w.await("the events", func(s worker.Stats) bool { return s.Counts.Events == r.truth.events })
				w.stop()
			}
			learn()
			for range form(1, 8) {
				before := r.keys("chunk:")
				learn()
				key := r.spoil(before, func(key string) {
					check(r.client.Redis().Do(t.Context(), slices.Insert(slices.Clone(damage), 1, any(key))...).Err())
				})
				w := r.start("--checkpoint-every", "200ms")
				w.says(key)
				w.await("a warning", func(s worker.Stats) bool { return strings.Contains(fmt.Sprint(s.Warnings), "fell back") })
				r.exact()
				w.stop()
			}
			r.settings["checkpoint-every"] = "200ms"
			r.start()
			r.undisturbed()
		})
	}
}

func TestDamageWithNothingToFallBackOnStopsTheWorker(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 2})
	r.sendSome(1000)
	w := r.start()
	r.exact()
	w.stop()
	check(r.client.Redis().Del(t.Context(), r.keys("chunk:")...).Err())
	r.start().refuses("damaged checkpoint", "is missing", "freshet replay")
}

func TestFormatFromTheFutureIsLeftAlone(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 1})
	r.sendSome(500)
	w := r.start()
	r.exact()
	redis, manifest := r.client.Redis(), r.client.Key("manifest")
	root := strings.Replace(redis.HGet(t.Context(), manifest, "root").Val(), `"version":1,`, `"version":2,`, 1)
	check(redis.HSet(t.Context(), manifest, "root", root, "token", "a later version's").Err())
	w.refuses("format 2", "upgrade")

	before := r.dump()
	r.sendSome(100)
	r.start().refuses("format 2", "upgrade")
	r.launch(nil, "replay", "--from-kafka").refuses("format 2", "upgrade")
	if !maps.Equal(r.dump(), before) {
		t.Error("the namespace was changed")
	}
}

// An import goes back in history, as a fall back does. What was on its way between
// workers then must still arrive, and what they forwarded later must not jump the queue.
func TestEventsInFlightSurviveAnImport(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 4, unkeyed: true})
	r.settings["session-timeout"] = "6s"
	receiver := r.grow(2)[1]
	r.sendSome(500)
	r.exact()
	receiver.signal(syscall.SIGSTOP)
	before := r.workers[0].stats().Checkpoints.Events
	r.sendSome(1000)
	r.workers[0].await("a checkpoint with events in flight", func(s worker.Stats) bool { return s.Checkpoints.Events > before })
	backup := filepath.Join(t.TempDir(), "backup.freshet")
	r.run("snapshot", "export", backup)
	receiver.signal(syscall.SIGCONT)

	// One worker learns these directly, and then forwarding starts again beyond them.
	receiver.stop()
	r.reports()
	r.sendSome(1000)
	r.exact()
	r.grow(2)
	r.sendSome(1000)
	r.exact()

	r.run("snapshot", "import", backup)
	r.runs(2)
	r.exact()
}
