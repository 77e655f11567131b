//go:build linux

package faults_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/internal/worker"
)

// layouts are the two ways of running that most faults are tried on.
var layouts = map[string]layout{
	"one worker":             {workers: 1, partitions: 1},
	"three workers, unkeyed": {workers: 3, partitions: 6, unkeyed: true},
}

type layout struct {
	workers, partitions int
	unkeyed             bool
}

func eachLayout(t *testing.T, test func(t *testing.T, s setup, workers int)) {
	t.Parallel()
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			begin(t)
			test(t, setup{partitions: l.partitions, unkeyed: l.unkeyed}, l.workers)
		})
	}
}

// verify is the strictest comparison that the rig allows.
func (r *rig) verify() {
	r.Helper()
	if r.partitions == 1 {
		r.undisturbed()
	} else {
		r.exact()
	}
}

// breakLink takes a link through each of its faults, under traffic.
func (r *rig) breakLink(link *testrig.Proxy, server string) {
	r.Helper()
	r.source.users = form(400, 3000)
	stop := r.traffic(500)
	for range form(1, 5) {
		for _, fault := range []func(){link.Cut, link.DropReplies, link.Stall} {
			link.Slow(40 * time.Millisecond)
			r.pause(time.Second)
			fault()
			for _, w := range r.workers {
				w.notReady(server)
			}
			link.Heal()
			r.reports()
		}
	}
	stop()
	r.verify()
}

func TestBadLinkToRedis(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		server := testrig.PrivateRedis(t)
		link := testrig.NewProxy(t, server.Addr())
		s.redis = server.URL()
		r := newRig(t, s)
		r.settings["redis"] = "redis://" + link.Addr() + "?read_timeout=1s&max_retries=1"
		r.grow(workers)
		r.breakLink(link, "Redis")
	})
}

func TestBadLinkToKafka(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		r := newRig(t, s)
		link := testrig.NewKafkaProxy(t, r.brokers[0])
		r.settings["brokers"], r.settings["kafka-timeout"] = link.Addr(), "2s"
		r.grow(workers)
		r.breakLink(link, "Kafka")
	})
}

func TestKafkaRestarts(t *testing.T) {
	begin(t)
	server := testrig.PrivateKafka(t)
	r := newRig(t, setup{partitions: 4, unkeyed: true, brokers: server.Brokers()})
	r.grow(2)
	stop := r.traffic(500)
	for i := range form(1, 6) {
		r.pause(2 * time.Second)
		[]func(){server.Kill, server.Stop}[i%2]()
		for _, w := range r.workers {
			w.notReady("Kafka")
		}
		server.Start()
		r.reports()
	}
	stop()
	r.exact()
}

// survive applies a fault under traffic, and then again while there is none, when no event hides a missing list.
func (r *rig) survive(workers int, fault func()) {
	r.Helper()
	r.source.users = form(400, 3000)
	r.sendSome(1000)
	r.grow(workers)
	for range form(1, 5) {
		stop := r.traffic(500)
		r.pause(2 * time.Second)
		fault()
		r.reports()
		stop()
		r.exact()
	}
	fault()
	r.verify()
}

func TestRedisRestarts(t *testing.T) {
	for name, config := range map[string]string{"with its data": "appendonly yes", "empty": "appendonly no"} {
		t.Run(name, func(t *testing.T) {
			eachLayout(t, func(t *testing.T, s setup, workers int) {
				server := testrig.PrivateRedis(t, config)
				s.redis = server.URL()
				r := newRig(t, s)
				r.survive(workers, func() {
					server.Kill()
					for _, w := range r.workers {
						w.notReady("Redis")
					}
					server.Start()
				})
			})
		})
	}
}

func TestRedisIsFlushed(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		r := newRig(t, s)
		r.survive(workers, func() { check(r.client.Redis().FlushAll(t.Context()).Err()) })
		r.workers[0].says("gone from Redis")
	})
}

func TestRedisIsFull(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		server := testrig.PrivateRedis(t)
		s.redis = server.URL()
		r := newRig(t, s)
		r.grow(workers)
		stop := r.traffic(500)
		for range form(1, 5) {
			r.pause(2 * time.Second)
			server.Do("config", "set", "maxmemory", 1)
			for _, w := range r.workers {
				w.notReady("maxmemory")
			}
			// One that starts meanwhile waits too.
			r.workers[0].kill()
			r.start().notReady("maxmemory")
			server.Do("config", "set", "maxmemory", 0)
			r.reports()
		}
		stop()
		r.verify()
	})
}

// info returns a number from Redis's INFO.
func (r *rig) info(name string) int64 {
	_, rest, _ := strings.Cut(must(r.client.Redis().Info(r.Context()).Result()), "\n"+name+":")
	return must(strconv.ParseInt(strings.Fields(rest)[0], 10, 64))
}

func TestRedisEvicts(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		server := testrig.PrivateRedis(t, "maxmemory-policy allkeys-random")
		s.redis = server.URL()
		r := newRig(t, s)
		r.survive(workers, func() {
			before := r.info("evicted_keys")
			server.Do("config", "set", "maxmemory", r.info("used_memory")*2/3)
			r.eventually(func() error {
				if got := r.info("evicted_keys") - before; got < 50 {
					return fmt.Errorf("only %d keys were evicted", got)
				}
				return nil
			})
			server.Do("config", "set", "maxmemory", 0)
		})
	})
}

func TestRedisFailsOverToAReplicaThatIsBehind(t *testing.T) {
	eachLayout(t, func(t *testing.T, s setup, workers int) {
		group := testrig.PrivateSentinel(t)
		s.redis = group.URL()
		r := newRig(t, s)
		r.sendSome(1000)
		r.start()
		r.exact()
		group.Lag()
		r.sendSome(1000)
		r.exact()
		// The replica misses a rebalance too, and what was forwarded after it.
		r.grow(workers)
		r.sendSome(1000)
		r.exact()
		group.Failover()
		r.verify()
	})
}

func TestRedisLosesEverythingWhileNoWorkerRuns(t *testing.T) {
	begin(t)
	r := newRig(t, setup{partitions: 1})
	lose := func(w *process) {
		r.exact()
		w.stop()
		check(r.client.Redis().FlushAll(t.Context()).Err())
	}
	r.sendSome(1000)
	lose(r.start())
	w := r.start()
	w.says("has no checkpoint")
	lose(w)

	r.expire(400)
	r.start().refuses("has no checkpoint", "400 records", "--accept-gaps")
	r.start("--accept-gaps")
	r.stored(600)
}

// Users who come once are the hard case: each leaves a list to delete, however few are alive.
func TestMemoryIsBoundedWhileRedisIsAway(t *testing.T) {
	begin(t)
	server := testrig.PrivateRedis(t)
	link := testrig.NewProxy(t, server.Addr())
	r := newRig(t, setup{partitions: 1, redis: server.URL()})
	r.settings["redis"], r.settings["expire-after"], r.settings["model"] = "redis://"+link.Addr(), "1m", "trending"
	w := r.grow(1)[0]
	link.Cut()
	const visitors = 300_000
	events := r.source.next(visitors)
	for i := range events {
		events[i].user = "visitor-" + strconv.Itoa(i)
	}
	r.produce(r.producer, r.records(events)...)
	w.notReady("Redis")
	var learned int64
	s := w.await("learning to stop", func(s worker.Stats) (stopped bool) {
		stopped, learned = s.Counts.Events > 0 && s.Counts.Events == learned, s.Counts.Events
		time.Sleep(time.Second)
		return stopped
	})
	if s.Lists.Backlog > visitors/2 {
		t.Errorf("%d lists are waiting for %d users, want learning to wait for Redis", s.Lists.Backlog, s.Users)
	}
	link.Heal()
	e := r.stored(visitors)
	r.eventually(func() error {
		if got := len(r.keys("top:")); got != e.UserCount() || got > 2000 {
			return fmt.Errorf("got %d lists for %d users", got, e.UserCount())
		}
		return nil
	})
}
