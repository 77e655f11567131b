// Package publish keeps the lists in Redis as fresh as an engine allows. Users
// who have just had an event go first; everything else is a chore (chores.go).
package publish

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

const (
	// A chore's slice is short while events are arriving, so that it delays no list for long.
	busySlice, spareSlice, quietSlice = 32, 128, 1024
	busyWithin                        = 250 * time.Millisecond
	// longQueue is a number of waiting users for whom a moment makes no difference.
	longQueue = 4096
	// behindBudget is the share of time spent on lists while the worker is far behind.
	behindBudget = 0.05
	// The popular list is made again at most this often, and within this share of the time.
	popularEvery  = 200 * time.Millisecond
	popularBudget = 0.02
	lookEvery     = time.Second
	retryAfter    = 500 * time.Millisecond
)

// Config is what a publisher works with.
type Config struct {
	Options
	Client *snapshot.Client
	// Engine must follow lists of this Size.
	Engine *online.Engine
	// Owns reports whether a user is this worker's.
	Owns func(user string) bool
	// Leader makes this the one worker that writes the popular and similar lists.
	Leader bool
	Log    *zap.Logger
}

// Publisher writes one engine's lists.
type Publisher struct {
	Config
	writer *writer
	jobs   jobs
	chores *chores

	behind   atomic.Bool
	caughtUp atomic.Bool
	complete atomic.Bool
	lost     atomic.Bool
	nudge    chan struct{}
	orphans  chan orphans
	scans    sync.WaitGroup
	scanning atomic.Bool
	// inHand is the number of users who have left the queue and have no new list yet.
	inHand atomic.Int64
	meter  meter

	// For the goroutine of Run alone.
	stale                []string
	settled, rescan      bool
	counts               online.Counts
	withdrawals, returns uint64
	busyAt, lookedAt     time.Time
	restUntil, spareFrom time.Time
	witness              witness
}

// orphans are ids for a chore, found by a scan of Redis.
type orphans struct {
	chore *chore
	ids   []string
}

// New returns a publisher. With rewrite, it rewrites the lists that the engine has published before, too.
func New(config Config, rewrite bool) *Publisher {
	p := &Publisher{
		Config: config, writer: newWriter(config.Client, config.Engine.Options().Threads),
		jobs: newJobs(config.Engine, config.Size), nudge: make(chan struct{}, 1), orphans: make(chan orphans),
	}
	p.chores = newChores(p.Engine, p.jobs, p.Leader)
	p.withdrawals, p.returns = p.Engine.CatalogMoves()
	p.lost.Store(rewrite)
	p.meter.done, _ = p.Engine.Backlog()
	p.meter.sweeping.Store(true)
	return p
}

// SetBehind says whether the worker is far behind its stream. Learning then comes first.
func (p *Publisher) SetBehind(behind bool) {
	if p.behind.Swap(behind) != behind {
		p.poke()
	}
}

// Throttle waits while far more lists are due than there are users. A user is
// in the queue once, but those who are gone would pile up in it without bound
// while Redis is away or learning outruns publishing.
func (p *Publisher) Throttle(ctx context.Context) {
	const slack, lookAgain = 50_000, 10 * time.Millisecond
	for ctx.Err() == nil {
		if _, waiting := p.Engine.Backlog(); waiting <= slack || waiting <= slack+p.Engine.UserCount() {
			return
		}
		p.SetBehind(false)
		time.Sleep(lookAgain)
	}
}

// Pressed reports whether fresh lists are queuing, so that other work had better wait a moment.
func (p *Publisher) Pressed() bool {
	_, waiting := p.Engine.Backlog()
	due := waiting + int(p.inHand.Load())
	return due > busySlice && due < longQueue && !p.behind.Load()
}

// CaughtUp says that the worker has read its backlog. Until then, no list is
// rewritten just for being another engine's.
func (p *Publisher) CaughtUp() {
	p.caughtUp.Store(true)
	p.poke()
}

// Complete says that the engine knows every user and item that a stored list
// could be of. Until then, no list is deleted for being nobody's.
func (p *Publisher) Complete() {
	p.complete.Store(true)
	p.poke()
}

// Lost says that Redis may have lost lists.
func (p *Publisher) Lost() {
	p.lost.Store(true)
	p.poke()
}

func (p *Publisher) poke() {
	select {
	case p.nudge <- struct{}{}:
	default:
	}
}

// Run publishes until the context ends. It waits out failures of Redis, which Stats shows.
func (p *Publisher) Run(ctx context.Context) {
	defer p.scans.Wait()
	timer := time.NewTimer(0)
	for ctx.Err() == nil {
		wait, err := p.step(ctx)
		if ctx.Err() != nil {
			return
		}
		wake := p.Engine.Wake()
		if p.meter.setError(err) && err != nil {
			p.Log.Warn("cannot write lists; trying again", zap.Error(err))
		}
		if err != nil {
			// A Redis that was away may have come back without its latest writes.
			p.lost.Store(true)
			wait, wake = retryAfter, nil
		}
		if wait <= 0 {
			continue
		}
		timer.Reset(wait)
		select {
		case <-ctx.Done():
		case <-timer.C:
		case <-wake:
		case <-p.nudge:
		case found := <-p.orphans:
			found.chore.ids = append(found.chore.ids, found.ids...)
		}
	}
}

// Finish writes the lists that are still out of date, after Run has returned.
func (p *Publisher) Finish(ctx context.Context) error {
	for {
		n, err := p.writeStale(ctx)
		switch {
		case err != nil || n == 0 && !p.Leader:
			return err
		case n == 0:
			return p.writer.write(ctx, p.jobs.popular, []string{""})
		}
	}
}

// step does a little work, and returns how long there will be none.
func (p *Publisher) step(ctx context.Context) (wait time.Duration, err error) {
	start := time.Now()
	if p.behind.Load() {
		if rest := p.restUntil.Sub(start); rest > 0 {
			return rest, nil
		}
		defer func() { p.restUntil = restEnd(start, behindBudget) }()
	}
	written, err := p.writeStale(ctx)
	if err != nil {
		return 0, err
	}
	if written > 0 {
		p.busyAt = start
	}
	if err := p.notice(ctx, start); err != nil {
		return 0, err
	}
	if wait, err = p.doChore(ctx); written > 0 {
		wait = 0
	}
	return min(wait, lookEvery), err
}

// restEnd returns until when to rest so that the work since start stays within a share of the time.
func restEnd(start time.Time, share float64) time.Time {
	return start.Add(time.Duration(float64(time.Since(start)) / share))
}

// writeStale writes the lists of the users who have waited longest.
func (p *Publisher) writeStale(ctx context.Context) (int, error) {
	if len(p.stale) == 0 {
		p.stale = p.Engine.TakeStale(p.writer.round(), p.stale)
	}
	n := len(p.stale)
	p.inHand.Store(int64(n))
	defer p.inHand.Store(0)
	start := time.Now()
	if err := p.writer.write(ctx, p.jobs.users, p.stale); err != nil {
		return 0, err
	}
	if p.witness.user == "" && n > 0 {
		p.witness = witness{p.stale[0], start.UnixMilli()}
	}
	taken, _ := p.Engine.Backlog()
	p.meter.wrote(n, taken)
	p.stale = p.stale[:0]
	return n, nil
}

// choreSlice is the number of lists that a chore may write while so many users wait, or since the last one did.
func choreSlice(waiting int, idle time.Duration) int {
	if waiting == 0 && idle >= busyWithin {
		return quietSlice
	}
	return max(waiting, busySlice) // Chores keep their half of the time.
}

// doChore does one slice of the chore that is most due, or returns how long until one is.
func (p *Publisher) doChore(ctx context.Context) (wait time.Duration, err error) {
	c, now := p.chores, time.Now()
	_, waiting := p.Engine.Backlog()
	slice := min(choreSlice(waiting, now.Sub(p.busyAt)), p.writer.round())
	due, wait := earliest(c.pressing, now)
	p.meter.sweeping.Store(!p.settled || p.lost.Load() || p.rescan || p.scanning.Load() || c.sweep.wanted || due != nil && due != &c.popular)
	if due == nil && p.settled {
		spare, until := earliest(c.spare, now)
		if until = max(until, p.spareFrom.Sub(now)); until > 0 {
			return min(wait, until), nil
		}
		// It goes to the back, so that they take turns.
		c.spare = append(slices.DeleteFunc(c.spare, func(other *chore) bool { return other == spare }), spare)
		due, slice = spare, min(slice, spareSlice)
		defer func() { p.spareFrom = restEnd(now, p.RefreshBudget) }()
	}
	if due == nil {
		return wait, nil
	}
	ids := due.next(now, slice)
	if err := p.writer.write(ctx, due.job, ids); err != nil {
		return 0, err
	}
	due.done(len(ids))
	p.meter.wrote(len(ids), 0)
	if due == &c.popular {
		due.gap = max(popularEvery, restEnd(now, popularBudget).Sub(now))
	}
	return 0, nil
}
