package online

import "slices"

// Spans of time, in milliseconds.
const (
	// A step forward of up to trustedStep is taken on one event's word.
	trustedStep = 60 * 1000
	// Events this far behind the clock, strandedEvents of them in a row, show
	// that it is the clock that is wrong.
	strandedBy     = 60 * 60 * 1000
	strandedEvents = 256
	// A step of more than this takes the word of several users.
	farStep = 24 * 60 * 60 * 1000
	// A gap longer than this is a jump between logs, and counts as no time.
	longestGap = 30 * 24 * 60 * 60 * 1000
	// untimedStep is the time that an event without one takes.
	untimedStep = 1000
)

// clock turns events' times, some of them wrong, into the steady stream time
// that decay and expiry follow.
type clock struct {
	now      int64 // stream time
	wall     int64 // the event time that now stands for; 0 before the first
	highest  int64 // the latest wall so far
	stranded int64
	latest   [15]int64 // the latest events' times, as a ring
	next     int64
}

// observeTime shows the clock an event's time. A burst of times far ahead counts
// once, or one device with a wrong date could expire everyone.
func (s *stream) observeTime(t int64, userHash uint64) {
	if c := &s.clock; t <= c.wall+farStep || c.wall == 0 || !s.pool.inBurst(userHash) {
		c.observe(t)
	}
}

// within reports whether an event's time is at most so long ago. After a pause
// the clock takes some events to catch up, so the time may also lie ahead.
func (c *clock) within(t, span int64) bool {
	return t != 0 && t >= c.wall-span && t <= c.wall+longestGap
}

func (c *clock) observe(t int64) {
	if t == 0 {
		c.now += untimedStep
		return
	}
	c.latest[c.next] = t
	if c.next++; c.next == int64(len(c.latest)) {
		c.next = 0
	}
	if t >= c.wall-strandedBy {
		c.stranded = 0
	}
	switch {
	case c.wall == 0:
		c.wall, c.highest = t, t
		for i := range c.latest {
			c.latest[i] = t
		}
	case t > c.wall+trustedStep:
		c.advance(c.median())
	case t >= c.wall-strandedBy:
		c.advance(t)
	default:
		if c.stranded++; c.stranded == strandedEvents {
			c.wall, c.stranded = c.median(), 0
		}
	}
}

func (c *clock) median() int64 {
	// Times nearly always come in order, and then the middle one needs no sorting.
	older, newer := c.latest[c.next:], c.latest[:c.next]
	if slices.IsSorted(older) && slices.IsSorted(newer) && (len(newer) == 0 || older[len(older)-1] <= newer[0]) {
		return c.latest[(int(c.next)+len(c.latest)/2)%len(c.latest)]
	}
	times := c.latest
	slices.Sort(times[:])
	return times[len(times)/2]
}

func (c *clock) advance(wall int64) {
	gap := wall - c.wall
	if gap <= 0 {
		return
	}
	if gap > strandedBy && c.wall < c.highest && wall >= c.highest-strandedBy {
		// Back from a spell of late events: up to highest, the span has been counted already.
		gap = max(wall-c.highest, 0)
	}
	if gap <= longestGap {
		c.now += gap
	}
	c.wall, c.highest = wall, max(c.highest, wall)
}

// merge catches up with another worker's clock.
func (c *clock) merge(theirs *clock) {
	if c.wall == 0 {
		c.wall, c.highest, c.latest = theirs.wall, theirs.highest, theirs.latest
	}
	// Workers live through the same time, so their spans do not add up.
	now := max(c.now, theirs.now)
	c.advance(theirs.wall)
	c.now = now
}
