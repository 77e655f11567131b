package publish

import (
	"math"
	"slices"
	"time"

	"example.com/freshet/online"
)

// A chore is a pass over many lists, done a slice at a time between the lists
// of users who have just had an event.
type chore struct {
	job
	// list appends one part of the ids; there are parts of them.
	list  func(part int, ids []string) []string
	parts int
	// gap is the least time between the starts of two passes.
	gap time.Duration
	// then is asked for the same ids afterwards.
	then *chore

	wanted  bool
	started time.Time
	left    int // parts yet to list
	ids     []string
}

func (c *chore) running() bool { return len(c.ids) > 0 || c.left > 0 }

// due returns when there is work to do, if there is any.
func (c *chore) due() (at time.Time, ok bool) {
	if c.running() {
		return time.Time{}, true
	}
	return c.started.Add(c.gap), c.wanted && c.list != nil
}

// next returns at most n ids to work on. They stay until done is called.
func (c *chore) next(now time.Time, n int) []string {
	if !c.running() {
		c.wanted, c.started, c.left = false, now, c.parts
	}
	// A few parts at most, because listing takes time too. Only several lanes gain from a mix of parts.
	if had := len(c.ids); had < n {
		for end := max(c.left-16, 0); c.left > end && (n > laneSize || len(c.ids) < n); {
			c.left--
			c.ids = c.list(c.left, c.ids)
		}
		// Items keep the engine's order, in which neighbours tend to lie together.
		if c.parts > 1 {
			mix(c.ids[had:])
		}
	}
	return c.ids[:min(n, len(c.ids))]
}

func (c *chore) done(n int) {
	if c.then != nil {
		c.then.ids = append(c.then.ids, c.ids[:n]...)
	}
	if c.ids = c.ids[n:]; len(c.ids) == 0 {
		c.ids = nil
	}
}

// chores are all of a publisher's passes. Only the leader has those of items and tags.
type chores struct {
	// An item has left the catalogue.
	strip, stripSimilar, stripTags, refill chore
	// Lists are missing or are another engine's.
	first, sweep, sweepSimilar, sweepTags  chore
	orphans, orphanedSimilar, orphanedTags chore
	// Trends have moved.
	popular, changedSimilar, refresh, refreshSimilar, refreshTags chore

	// pressing chores run at full speed, in this order; spare ones take turns within the budget.
	pressing, spare []*chore
}

func newChores(e *online.Engine, all jobs, leader bool) *chores {
	byShard := func(j job, gap time.Duration, list func(int, []string) []string) chore {
		return chore{job: j, gap: gap, list: list, parts: online.Shards}
	}
	c := &chores{
		strip:   byShard(all.stripped, time.Second, e.Holders),
		refill:  chore{job: all.users},
		first:   byShard(all.users, 0, e.Unpublished),
		sweep:   byShard(all.users, 10*time.Second, e.ShardUsers),
		refresh: byShard(all.users, 5*time.Second, e.ShardUsers),
		orphans: chore{job: all.users},
	}
	c.strip.then = &c.refill
	c.pressing = []*chore{
		&c.popular, &c.strip, &c.stripSimilar, &c.stripTags,
		&c.first, &c.orphans, &c.refill, &c.sweep, &c.sweepTags, &c.sweepSimilar, &c.orphanedSimilar, &c.orphanedTags,
	}
	c.spare = []*chore{&c.changedSimilar, &c.refresh, &c.refreshTags, &c.refreshSimilar}
	whole := func(j job, gap time.Duration, list func() []string) chore {
		return chore{job: j, gap: gap, parts: 1, list: func(_ int, ids []string) []string { return append(ids, list()...) }}
	}
	c.popular = whole(all.popular, 0, func() []string { return []string{""} })
	if !leader {
		// It is ranked but not written: the engine measures its lists against it.
		c.popular.rank = func(ids []string, _ online.Emit) { all.popular.rank(ids, func(string, []online.Scored, bool) {}) }
		return c
	}
	// The tags of the pass before are listed again, so that the list of a tag that is gone is deleted.
	var before []string
	tags := func() []string {
		now := e.Tags()
		ids := union(before, now)
		before = now
		return ids
	}
	c.stripSimilar = whole(all.similar, time.Second, e.SimilarHolders)
	c.stripTags = whole(all.popular, 2*time.Second, tags)
	c.sweepSimilar = whole(all.similar, 10*time.Second, func() []string {
		e.TakeChangedItems(math.MaxInt) // The sweep covers them.
		return e.ItemIDs()
	})
	c.sweepTags = whole(all.popular, 10*time.Second, tags)
	c.changedSimilar = whole(all.similar, time.Second, func() []string { return e.TakeChangedItems(math.MaxInt) })
	c.refreshSimilar = whole(all.similar, 30*time.Second, e.ItemIDs)
	c.refreshTags = whole(all.popular, time.Second, tags)
	c.orphanedSimilar, c.orphanedTags = chore{job: all.similar}, chore{job: all.popular}
	return c
}

func want(chores ...*chore) {
	for _, c := range chores {
		c.wanted = true
	}
}

// earliest returns the first of the chores that is due now, or else when one will be.
func earliest(chores []*chore, now time.Time) (due *chore, wait time.Duration) {
	wait = math.MaxInt64
	for _, c := range chores {
		at, ok := c.due()
		if ok && !at.After(now) {
			return c, 0
		}
		if ok {
			wait = min(wait, at.Sub(now))
		}
	}
	return nil, wait
}

func union(a, b []string) []string {
	ids := slices.Concat(a, b)
	slices.Sort(ids)
	return slices.Compact(ids)
}
