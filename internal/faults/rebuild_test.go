//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/freshet/internal/worker"
)

// watchLists reads the lists of the users so far, over and over, until stop is called. None may be missing.
func (r *rig) watchLists() (stop func()) {
	users := slices.Collect(maps.Keys(r.truth.users))
	ctx, cancel := context.WithCancel(r.Context())
	var reading sync.WaitGroup
	reads := 0
	reading.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			lists, err := r.lists(users)
			if err == nil {
				err = r.client.Redis().Get(ctx, r.client.Key("popular")).Err()
			}
			if i := slices.Index(lists, nil); i >= 0 {
				err = fmt.Errorf("%s has no list", users[i])
			}
			if reads += len(lists); err != nil && ctx.Err() == nil {
				r.Errorf("after %d reads: %v", reads, err)
				return
			}
		}
	})
	r.Cleanup(reading.Wait)
	return func() {
		cancel()
		reading.Wait()
		r.Logf("%d lists were read meanwhile", reads)
	}
}

// runs waits until every worker has taken up a generation.
func (r *rig) runs(generation int) {
	r.Helper()
	for _, w := range r.workers {
		w.await(fmt.Sprint("generation ", generation), func(s worker.Stats) bool { return s.Ready && s.Checkpoints.Generation == generation })
	}
}

func TestPromoteAndRollBackUnderTraffic(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		r := newRig(t, s)
		history := r.source.next(1500)
		r.send(history...)
		// These users are in Kafka and have lists, but the model from the file has yet to meet them.
		r.source.users = 500
		r.sendSome(1500)
		r.grow(workers)
		r.exact()
		stopWatching := r.watchLists()
		last := 1
		for range form(1, 4) {
			for _, args := range [][]string{{"replay", r.logFile(history), "--factors", "16"}, {"replay", "--from-kafka"}} {
				for _, step := range [][]string{args, {"snapshot", "rollback"}} {
					stop := r.traffic(500)
					r.pause(500 * time.Millisecond)
					r.run(step...)
					if step[0] == "replay" {
						last++
						r.runs(last)
					} else {
						r.runs(1)
					}
					stop()
					r.exact()
				}
			}
		}
		stopWatching()
	})
}

func TestListsOutlastAPromotionThatOneWorkerIsSlowToFollow(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 4, unkeyed: true})
	r.settings["session-timeout"] = "30s"
	history := r.source.next(500)
	r.send(history...)
	// Many of these users have their only event in the slow worker's partitions.
	r.source.users = 2000
	r.sendSome(1000)
	r.grow(2)
	r.exact()
	slow := r.workers[slices.IndexFunc(r.reports(), func(s worker.Stats) bool { return s.Homes[0] != 0 })]
	stopWatching := r.watchLists()
	slow.signal(syscall.SIGSTOP)
	r.run("replay", r.logFile(history), "--force")
	time.Sleep(4 * time.Second)
	slow.signal(syscall.SIGCONT)
	r.runs(2)
	r.exact()
	stopWatching()
}

func TestForgottenUsersStayForgotten(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		r := newRig(t, s)
		history := r.source.next(3000)
		r.send(history...)
		r.grow(workers)
		r.exact()
		backup := filepath.Join(t.TempDir(), "backup.freshet")
		r.run("snapshot", "export", backup)

		// This rebuild has read both users before they are forgotten, and ends after it.
		pipe, feed, err := os.Pipe()
		check(err)
		underWay := r.launch(pipe, "replay", "-")
		check(pipe.Close())
		must(feed.Write(jsonLines(history)))
		r.send(event{user: "user-1", forget: true, time: r.source.tick()}, event{user: "user-2", forget: true, time: r.source.tick()})
		r.exact()
		r.send(event{user: "user-2", item: "item-7", time: r.source.tick()})
		r.exact()
		check(feed.Close())
		underWay.succeeds()

		stays := func(generation int) {
			t.Helper()
			r.runs(generation)
			r.exactUsers(r.stored(r.truth.events))
		}
		stays(2)
		r.run("snapshot", "rollback")
		stays(1)
		for i, args := range [][]string{{"snapshot", "import", backup}, {"replay", r.logFile(history)}, {"replay", "--from-kafka"}} {
			r.run(args...)
			stays(3 + i)
		}
	})
}

func TestForgetThatNoWorkerHadReadOutlastsARebuild(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 2})
	history := r.source.next(3000)
	r.send(history...)
	r.send(event{user: "user-1", forget: true, time: r.source.tick()})
	last := event{user: "user-2", item: "item-1", time: r.source.tick()}
	r.send(last)
	r.run("replay", r.logFile(append(history, last)))
	r.start()
	r.exact()
}

// A producer's clock may be ahead of the one that stamps its records.
func TestRebuildFromFilesMissesNoLaterEvent(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 2})
	r.source.now = time.Now().Add(time.Hour).UnixMilli()
	history := r.source.next(1000)
	r.send(history...)
	r.sendSome(1000)
	r.run("replay", r.logFile(history))
	r.start()
	r.exact()
}
