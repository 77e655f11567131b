package publish

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/freshet/snapshot"
)

// notice turns what has happened since the last step into chores.
func (p *Publisher) notice(ctx context.Context, now time.Time) error {
	c := p.chores
	if counts := p.Engine.Counts(); counts != p.counts {
		p.counts = counts
		want(&c.popular)
		want(c.spare...)
	}
	withdrawals, returns := p.Engine.CatalogMoves()
	if withdrawals != p.withdrawals {
		want(&c.popular, &c.strip, &c.stripSimilar, &c.stripTags)
	}
	if returns != p.returns {
		want(&c.popular, &c.sweep, &c.sweepSimilar, &c.sweepTags)
	}
	p.withdrawals, p.returns = withdrawals, returns
	// Spare time may never come, so the lists of expired items do not wait for it.
	if gone := p.Engine.TakeGoneItems(); p.Leader {
		c.orphanedSimilar.ids = append(c.orphanedSimilar.ids, gone...)
	}
	select {
	case found := <-p.orphans:
		found.chore.ids = append(found.chore.ids, found.ids...)
	default:
	}
	if !p.caughtUp.Load() {
		return nil
	}
	if lost := p.lost.Swap(false); lost || !p.settled {
		want(&c.popular, &c.first, &c.sweepSimilar, &c.sweepTags)
		c.sweep.wanted = c.sweep.wanted || lost
		p.settled, p.rescan = true, true
	}
	if now.Sub(p.lookedAt) < lookEvery {
		return nil
	}
	p.lookedAt = now
	if p.rescan && p.complete.Load() && !p.scanning.Swap(true) {
		p.rescan = false
		p.scans.Go(func() { p.scan(ctx) })
	}
	return p.spotCheck(ctx)
}

// scan finds the stored lists that this worker should delete. The chores delete
// them, because a user may have come back by then.
func (p *Publisher) scan(ctx context.Context) {
	defer p.poke()
	defer p.scanning.Store(false)
	chores := []*chore{&p.chores.orphans}
	if p.Leader {
		chores = append(chores, &p.chores.orphanedSimilar, &p.chores.orphanedTags)
	}
	for _, c := range chores {
		err := findOrphans(ctx, p.Client, p.Engine, c.kind, func(ids []string) error {
			if c.kind == snapshot.Top {
				ids = slices.DeleteFunc(ids, func(user string) bool { return !p.Owns(user) })
			}
			if len(ids) > 0 {
				select {
				case p.orphans <- orphans{c, ids}:
				case <-ctx.Done():
				}
			}
			return ctx.Err()
		})
		if err != nil {
			p.lost.Store(true)
			return
		}
	}
}

// witness is a list that was written at a known time.
type witness struct {
	user string
	at   int64
}

// spotChecks is the number of random lists that are read back each second.
const spotChecks = 32

// spotCheck reads back a recent list and some random ones. That notices a Redis
// which evicts lists, or lost its latest writes, without any error.
func (p *Publisher) spotCheck(ctx context.Context) error {
	recent := p.witness
	p.witness = witness{}
	if sweep := &p.chores.sweep; sweep.wanted || sweep.running() {
		return nil
	}
	var users []string
	if recent.user != "" {
		users = append(users, recent.user)
	}
	for range spotChecks {
		if user := p.Engine.RandomUser(rand.Uint64()); user != "" {
			users = append(users, user)
		}
	}
	times, err := p.Client.Updated(ctx, snapshot.Top, users)
	for i, at := range times {
		if (at == 0 || users[i] == recent.user && at < recent.at) && p.Engine.Published(users[i]) {
			p.Log.Warn("Redis has lost lists, as it does when it evicts keys or fails over; writing them again")
			p.lost.Store(true)
			break
		}
	}
	return err
}
