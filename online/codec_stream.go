package online

import "math"

// numbers lists the stream's integers in the order in which they are stored.
func (s *stream) numbers() []*int64 {
	c := &s.clock
	numbers := append(s.counts.fields(), &s.nextExpiry, &s.scale.n, &c.now, &c.wall, &c.highest, &c.stranded, &c.next)
	for i := range c.latest {
		numbers = append(numbers, &c.latest[i])
	}
	return numbers
}

func (w *chunkWriter) stream(s *stream) {
	w.Uint(recordStream)
	for _, n := range s.numbers() {
		w.Int(*n)
	}
	scale := &s.scale
	w.Floats([]float32{scale.Mean, scale.Spread, scale.Low, scale.High})
	w.Uint(math.Float64bits(scale.mean))
	w.Uint(math.Float64bits(scale.variance))
	w.Floats(scale.early[:])
	w.Uint(min(s.pool.added, poolWindow))
	for item, tag := range s.pool.window {
		w.item(item)
		w.Uint(uint64(tag))
	}
}

func (r *chunkReader) stream(s *stream) {
	for _, n := range s.numbers() {
		if *n = r.Int(); *n < 0 {
			r.Fail()
		}
	}
	if s.clock.next >= int64(len(s.clock.latest)) {
		r.Fail()
	}
	scale := &s.scale
	scale.Scale = Scale{r.Float(), r.Float(), r.Float(), r.Float()}
	scale.mean, scale.variance = math.Float64frombits(r.Uint()), math.Float64frombits(r.Uint())
	r.Floats(scale.early[:])
	for range r.Below(poolWindow + 1) {
		s.pool.add(r.item(), uint16(r.Below(poolTags)))
	}
}

// loadStream takes a committed state of the stream, keeping what this engine has added since its last commit.
func (e *Engine) loadStream(r *chunkReader) {
	theirs := &stream{scale: scaleTracker{trusting: e.opts.Textbook}}
	if r.stream(theirs); r.Err != nil {
		return
	}
	e.front.Lock()
	defer e.front.Unlock()
	mine, base := &e.stream, e.committed
	e.committed, e.forgotten.resumed = theirs.counts, true
	// The stored time of the next expiry may be another worker's, or follow another setting.
	theirs.nextExpiry = min(theirs.nextExpiry, theirs.clock.now+e.opts.ExpireAfter.Milliseconds()/expiryChecks)
	if e.hasCommitted {
		theirs.nextExpiry = mine.nextExpiry
		if mine.clock.wall != 0 {
			theirs.clock.latest, theirs.clock.next = mine.clock.latest, mine.clock.next
		}
	}
	if mine.counts == base {
		*mine = *theirs
		return
	}
	baseCounts, theirCounts := base.fields(), theirs.counts.fields()
	for i, n := range mine.counts.fields() {
		*n += *theirCounts[i] - *baseCounts[i]
	}
	mine.clock.merge(&theirs.clock)
	// Each worker sees a sample of the same ratings, so the longer sample's scale serves both.
	low, high := min(mine.scale.Low, theirs.scale.Low), max(mine.scale.High, theirs.scale.High)
	settled := mine.scale.settled() && theirs.scale.settled()
	if theirs.scale.n > mine.scale.n {
		mine.scale = theirs.scale
	}
	if settled {
		mine.scale.Low, mine.scale.High = low, high
	}
}
