//go:build linux

package faults_test

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot/checkpoint"
)

const globoEvents = 2_988_181

func globoPath(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("FRESHET_DATA")
	if dir == "" {
		t.Skip("set FRESHET_DATA to the folder of public data sets")
	}
	return filepath.Join(dir, "streams", "globo.csv.gz")
}

// readGlobo returns the first n clicks, which are in time order.
func readGlobo(t *testing.T, n int) (events []event) {
	t.Helper()
	file := must(os.Open(globoPath(t)))
	defer func() { _ = file.Close() }()
	rows := csv.NewReader(must(gzip.NewReader(file)))
	must(rows.Read())
	for len(events) < n {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		events = append(events, event{user: row[0], item: row[1], time: must(strconv.ParseInt(row[4], 10, 64))})
	}
	return events
}

func TestMeasureGloboWithAKill(t *testing.T) {
	size := measuring(t)
	events := readGlobo(t, size(globoEvents))
	r := newMeasuringRig(t, setup{partitions: 12})
	r.truth.add(events...)
	if len(events) == globoEvents {
		r.run("send", globoPath(t))
	} else {
		r.run("send", r.logFile(events))
	}
	// By default the first checkpoint may come only when the whole log has been learned.
	w := r.start("--checkpoint-every", "200ms")
	s := w.await("a checkpoint and half the events", func(s worker.Stats) bool {
		return s.Counts.Events >= r.truth.events/2 && s.Counts.Events > s.Checkpoints.Events && (s.Checkpoints.Events > 0 || len(events) < globoEvents)
	})
	w.kill()
	kept := r.status().Checkpoint.Events
	if max(kept, s.Counts.Events) >= r.truth.events {
		t.Fatal("the kill came too late")
	}
	w = r.start()
	e := r.exact()
	if got := r.status(); got.Checkpoint.Events != int64(size(globoEvents)) || got.Lag == nil || *got.Lag != 0 {
		t.Errorf("status: got %+v, want %d events and no lag", got, size(globoEvents))
	}
	t.Logf("killed at %d events, %d of them in the checkpoint; then %d events, %d users with lists and %d items, all exact",
		s.Counts.Events, kept, e.Counts().Events, e.UserCount(), e.ItemCount())
	view := must(r.covering())
	t.Logf("second run: %.0f CPU-seconds, %d lists, live heap %d MiB, resident %d MiB; checkpoint %d MiB of users and %d MiB of items; Redis %d MiB",
		w.cpu().Seconds(), w.stats().Lists.Written, w.stats().MemoryBytes>>20, w.resident()>>20, view.UserBytes>>20, view.ItemBytes>>20, r.info("used_memory")>>20)
}

func TestMeasureGloboWithWorkersComingAndGoing(t *testing.T) {
	size := measuring(t)
	events := readGlobo(t, size(globoEvents))
	for name, unkeyed := range map[string]bool{"keyed": false, "unkeyed": true} {
		t.Run(name, func(t *testing.T) {
			r := newMeasuringRig(t, setup{partitions: 12, unkeyed: unkeyed, cluster: true})
			r.settings["threads"] = "1"
			steps := []func(){
				func() { r.grow(1) },
				func() { r.grow(4) },
				func() { r.workers[r.moments.IntN(4)].stop() },
				func() { r.workers[r.moments.IntN(3)].kill() },
			}
			// Each step comes in the middle of its part of the log.
			for i, step := range steps {
				part := events[i*len(events)/len(steps) : (i+1)*len(events)/len(steps)]
				r.sendAll(part[:len(part)/2])
				var sending sync.WaitGroup
				sending.Go(func() { r.sendAt(20_000, part[len(part)/2:]) })
				r.Cleanup(sending.Wait)
				step()
				sending.Wait()
				r.reports()
			}
			e := r.exact()
			t.Logf("%d events, %d users and %d items, all exact; %d records were forwarded", e.Counts().Events, e.UserCount(), e.ItemCount(), r.forwarded())
			r.exactOnEveryWorker()
		})
	}
}

func busiest(events []event, span time.Duration) (most []event) {
	from := 0
	for i, e := range events {
		for events[from].time <= e.time-span.Milliseconds() {
			from++
		}
		if i+1-from > len(most) {
			most = events[from : i+1]
		}
	}
	return most
}

// hits counts the clicks that are among the first ten of the list which Redis holds for their user just before.
func (r *rig) hits(events []event) (hits int) {
	users := make([]string, len(events))
	for i, e := range events {
		users[i] = e.user
	}
	var popular list
	if data, err := r.client.Redis().Get(r.Context(), r.client.Key("popular")).Bytes(); !errors.Is(err, redis.Nil) {
		check(errors.Join(err, json.Unmarshal(data, &popular)))
	}
	for i, l := range must(r.lists(users)) {
		items := cmp.Or(l, &popular).Items
		if slices.Contains(items[:min(len(items), 10)], struct{ ID string }{events[i].item}) {
			hits++
		}
	}
	return hits
}

func TestMeasureHitRateWithFourWorkers(t *testing.T) {
	const speed, tick = 100, 20 * time.Millisecond
	size := measuring(t)
	events := busiest(readGlobo(t, globoEvents), 6*time.Hour)
	events = events[:size(len(events))]
	one := newMeasuringRig(t, setup{partitions: 12, cluster: true})
	one.settings["threads"] = "1"
	four := one.fork()
	one.grow(1)
	four.grow(4)
	var hitsOfOne, hitsOfFour int
	// A ticker drops the ticks that come too soon, so the log is never hurried.
	for rest, until, ticks := events, events[0].time, time.Tick(tick); len(rest) > 0; <-ticks {
		until += speed * tick.Milliseconds()
		n, _ := slices.BinarySearchFunc(rest, until, func(e event, at int64) int { return cmp.Compare(e.time, at) })
		hitsOfOne, hitsOfFour = hitsOfOne+one.hits(rest[:n]), hitsOfFour+four.hits(rest[:n])
		one.send(rest[:n]...)
		rest = rest[n:]
	}
	ratio := float64(hitsOfFour) / float64(hitsOfOne)
	t.Logf("%d clicks from %s: hit rate at 10 of %.4f with one worker and %.4f with four, a ratio of %.3f", len(events),
		time.UnixMilli(events[0].time).UTC().Format(time.RFC3339), float64(hitsOfOne)/float64(len(events)), float64(hitsOfFour)/float64(len(events)), ratio)
	if !(ratio >= 0.97 && ratio <= 1.03) {
		t.Errorf("got a ratio of %.3f, want one within 3%% of 1", ratio)
	}
	four.exact()
}

// newCostRigs returns two namespaces on one topic, to be run by one worker and by four.
func newCostRigs(t *testing.T) (one, four *rig) {
	one = newMeasuringRig(t, setup{partitions: 12, cluster: true})
	// Lists of idle users would flatter the side with more workers.
	one.settings["threads"], one.settings["refresh-budget"] = "1", "0.001"
	return one, one.fork()
}

// compareCost sends events to both sides at once, and sets their lists for each CPU-second side by side.
func compareCost(one, four *rig, perSecond int, events []event) {
	one.Helper()
	one.grow(1)
	four.grow(4)
	before := []usage{one.usageAtRest(), four.usageAtRest()}
	one.sendAt(perSecond, events)
	var lists [2]float64
	for i, r := range []*rig{one, four} {
		used := r.usageAtRest().since(before[i])
		lists[i] = float64(used.lists) / used.cpu.Seconds()
		r.Logf("%d workers, %d events at %d a second: %d lists in %.1f CPU-seconds, or %.0f for each; wrote %d MiB of users and %d MiB of items in %d commits",
			len(r.workers), len(events), perSecond, used.lists, used.cpu.Seconds(), lists[i], used.userBytes>>20, used.itemBytes>>20, used.commits)
	}
	ratio := lists[1] / lists[0]
	if one.Logf("lists for each CPU-second, four workers to one: %.2f", ratio); ratio < 0.8 {
		one.Error("want 0.8 or more")
	}
}

func TestMeasureCostOfFourBusyWorkers(t *testing.T) {
	size := measuring(t)
	events := readGlobo(t, size(globoEvents))
	one, four := newCostRigs(t)
	compareCost(one, four, 50_000, events)
}

func TestMeasureCostOfFourWorkers(t *testing.T) {
	size := measuring(t)
	events := readGlobo(t, size(globoEvents))
	one, four := newCostRigs(t)
	one.sendAll(events[:len(events)*9/10])
	compareCost(one, four, 5000, events[len(events)*9/10:])

	// A worker's user memory is what it holds beyond one with the same items and a single user.
	empty := one.withoutUsers().heaps(1)[0]
	whole := one.heaps(1)[0] - empty
	t.Logf("%d users take %d MiB in one worker, and all else %d MiB", len(one.truth.users), whole>>20, empty>>20)
	for _, heap := range four.heaps(4) {
		share := float64(heap-empty) / float64(whole)
		if t.Logf("one of four holds %.1f%% of that", 100*share); share > 0.35 {
			t.Error("want 35% or less")
		}
	}
}

// heaps restarts the workers, collecting garbage so often that their reports are current, and returns their live heaps.
func (r *rig) heaps(workers int) (bytes []int64) {
	r.Setenv("GOGC", "5")
	for len(r.workers) > 0 {
		r.workers[0].kill()
	}
	r.grow(workers)
	r.usageAtRest()
	for _, s := range r.reports() {
		bytes = append(bytes, s.MemoryBytes)
	}
	for len(r.workers) > 0 {
		r.workers[0].kill()
	}
	return bytes
}

// withoutUsers returns a fork whose checkpoint has the same items, and one user.
func (r *rig) withoutUsers() *rig {
	view, other := must(r.covering()), r.fork()
	e := must(models.New(must(online.DefaultOptions().WithSettings(view.Settings))))
	for user := range r.truth.users {
		check(view.LoadUser(r.Context(), e, user, worker.Partitioner))
		break
	}
	id := must(other.store.Save(r.Context(), checkpoint.Rebuild{
		Settings: view.Settings, Routing: view.Routing, Partitioner: worker.Partitioner,
		Progress: checkpoint.Progress{Homes: view.Homes, Counts: view.Counts, Users: 1, Items: view.Items},
	}, checkpoint.Of(e).Cut))
	check(other.store.Promote(r.Context(), id))
	return other
}
