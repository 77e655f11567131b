package publish

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"go.uber.org/zap"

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
	if p.rescan && !p.scanning.Swap(true) {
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

// spotCheck reads back two lists, a recent one and a random one. That notices a
// Redis which evicts lists, or lost its latest writes, without any error.
func (p *Publisher) spotCheck(ctx context.Context) error {
	checks := []witness{p.witness}
	p.witness = witness{}
	if _, waiting := p.Engine.Backlog(); waiting == 0 && !p.meter.sweeping.Load() && !p.chores.first.wanted && !p.chores.sweep.wanted {
		if user, ok := p.Engine.PublishedUser(rand.Uint64()); ok {
			checks = append(checks, witness{user: user})
		}
	}
	for _, w := range checks {
		if w.user == "" {
			continue
		}
		list, err := p.Client.Reader().Top(ctx, w.user)
		if err != nil && !errors.Is(err, snapshot.ErrNoList) {
			return p.Client.Explain(err)
		}
		if (err != nil || list.Fallback || list.Updated < w.at) && p.Engine.HasUser(w.user) {
			p.Log.Warn("Redis has lost lists; writing them again", zap.String("fix", "give it more memory, with maxmemory-policy noeviction"))
			p.lost.Store(true)
			break
		}
	}
	return nil
}
