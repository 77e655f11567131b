package online

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Listing is an item's entry in the catalogue. It never changes: an item event
// replaces it with a new one.
type Listing struct {
	Title string `json:"title,omitempty"`
	// Tags are sorted, each once.
	Tags        []string  `json:"tags,omitempty"`
	Features    []float32 `json:"features,omitempty"`
	Unavailable bool      `json:"unavailable,omitempty"`
	// Published is in Unix milliseconds, or 0 when unknown.
	Published int64 `json:"published,omitempty"`

	// stamps says when each field was set, so that the latest value wins in
	// whatever order workers and rebuilds learn of them. 0 is never.
	stamps [listingFields]int64
}

const (
	titleField = iota
	tagsField
	featuresField
	availableField
	publishedField
	listingFields
)

// merged returns l with the fields that are newer in other, and whether there were any.
func (l Listing) merged(other *Listing) (*Listing, bool) {
	changed := false
	newer := func(field int) bool {
		if other.stamps[field] <= l.stamps[field] {
			return false
		}
		l.stamps[field], changed = other.stamps[field], true
		return true
	}
	if newer(titleField) {
		l.Title = other.Title
	}
	if newer(tagsField) {
		l.Tags = other.Tags
	}
	if newer(featuresField) {
		l.Features = other.Features
	}
	if newer(availableField) {
		l.Unavailable = other.Unavailable
	}
	if newer(publishedField) {
		l.Published = other.Published
	}
	return &l, changed
}

// stampsPerMillisecond leaves room to order events that have the same time.
const stampsPerMillisecond = 1 << 16

// listingOf turns an item event into the fields that it sets. An event without
// a time, or with the time of the old value, is newer than the old value.
func listingOf(ev *Event, old *Listing) *Listing {
	l, d := new(Listing), ev.Details
	if d == nil {
		return l
	}
	carries := func(field int, present bool) bool {
		if present {
			l.stamps[field] = ev.Time * stampsPerMillisecond
			if ev.Time == 0 || ev.Time == old.stamps[field]/stampsPerMillisecond {
				l.stamps[field] = old.stamps[field] + 1
			}
		}
		return present
	}
	if carries(titleField, d.Title != nil) {
		l.Title = strings.Clone(*d.Title)
	}
	if carries(tagsField, d.Tags != nil) {
		for _, tag := range d.Tags {
			if tag != "" {
				l.Tags = append(l.Tags, strings.Clone(tag))
			}
		}
		slices.Sort(l.Tags)
		l.Tags = slices.Compact(l.Tags)
	}
	if carries(featuresField, d.Features != nil) {
		l.Features = append(l.Features, d.Features...)
	}
	if carries(availableField, d.Available != nil) {
		l.Unavailable = !*d.Available
	}
	if carries(publishedField, d.Published != nil) {
		l.Published = *d.Published
	}
	return l
}

func (d *Details) valid() bool {
	return d == nil || !slices.ContainsFunc(d.Features, func(v float32) bool { return !inRange(v) })
}

// catalog holds what is derived from the listings, which hang on the items.
type catalog struct {
	// Under Engine.writer:
	changed map[Item]struct{} // since the last cut
	aged    moment            // when items were last checked against MaxItemAge

	mu      sync.RWMutex
	tagged  map[string]*itemSet
	untried itemSet // tagged, available items that have had no event

	// withdrawals counts the times that items have had to leave lists, and
	// returns the times that items have become fit for them again.
	withdrawals, returns atomic.Uint64
}

// itemSet adds, removes and picks items in constant time.
type itemSet struct {
	items []Item
	index map[Item]int
}

func (s *itemSet) add(item Item) {
	if _, ok := s.index[item]; ok {
		return
	}
	if s.index == nil {
		s.index = map[Item]int{}
	}
	s.index[item] = len(s.items)
	s.items = append(s.items, item)
}

func (s *itemSet) remove(item Item) {
	i, ok := s.index[item]
	if !ok {
		return
	}
	last := s.items[len(s.items)-1]
	s.items[i], s.index[last] = last, i
	s.items = s.items[:len(s.items)-1]
	delete(s.index, item)
}

// describe applies an item event.
func (e *Engine) describe(ev *Event) {
	e.front.Lock()
	item := e.items.add(ev.Item)
	e.front.Unlock()
	old := e.items.Listing(item)
	if old == nil {
		old = new(Listing)
	}
	if e.list(item, listingOf(ev, old)) {
		e.catalog.markChanged(item)
	}
}

// Describe applies item events that are not part of the stream, such as those
// of a catalogue file. They are not counted.
func (e *Engine) Describe(events []Event) {
	e.beginChange()
	defer e.endChange()
	for i := range events {
		if ev := &events[i]; ev.Kind == ItemUpdate && ev.valid() {
			e.describe(ev)
		}
	}
}

func (c *catalog) markChanged(item Item) {
	if c.changed == nil {
		c.changed = map[Item]struct{}{}
	}
	c.changed[item] = struct{}{}
}

// list merges fields into an item's listing, and reports whether it changed.
func (e *Engine) list(item Item, fields *Listing) bool {
	c, at := &e.catalog, e.moment()
	old := e.items.Listing(item)
	unlisted := old == nil
	if unlisted {
		old = new(Listing)
	}
	listing, changed := old.merged(fields)
	if !changed && !unlisted {
		return false
	}
	wasKnown, wasEligible := e.items.known(item), e.eligible(item, &at)

	c.mu.Lock()
	c.retag(item, old.Tags, listing.Tags)
	e.items.state(item).listing.Store(listing)
	c.mu.Unlock()

	if !wasKnown {
		e.items.knownCount.Add(1)
	}
	c.noteTried(&e.items, item)
	e.items.announce(item)
	switch eligible := e.eligible(item, &at); {
	case wasEligible && !eligible:
		c.withdrawals.Add(1)
	case wasKnown && !wasEligible && eligible:
		c.returns.Add(1)
	}
	e.outbox.signal()
	return true
}

func (c *catalog) retag(item Item, from, to []string) {
	if slices.Equal(from, to) {
		return
	}
	for _, tag := range from {
		set := c.tagged[tag]
		if set.remove(item); len(set.items) == 0 {
			delete(c.tagged, tag)
		}
	}
	if c.tagged == nil {
		c.tagged = map[string]*itemSet{}
	}
	for _, tag := range to {
		if c.tagged[tag] == nil {
			c.tagged[tag] = new(itemSet)
		}
		c.tagged[tag].add(item)
	}
}

// eligible reports whether an item may be in a list.
func (e *Engine) eligible(item Item, at *moment) bool {
	state := e.items.state(item)
	listing, born := state.listing.Load(), state.born.Load()
	if listing == nil && (born == 0 || e.opts.CatalogOnly) || listing != nil && listing.Unavailable {
		return false
	}
	if e.opts.MaxItemAge == 0 {
		return true
	}
	limit := e.opts.MaxItemAge.Milliseconds()
	if listing != nil && listing.Published != 0 {
		return at.wall-listing.Published <= limit
	}
	return born == 0 || at.now-born <= limit
}

// tagsOf returns an item's tags.
func (e *Engine) tagsOf(item Item) []string {
	if listing := e.items.Listing(item); listing != nil {
		return listing.Tags
	}
	return nil
}

// tagOverlap is the Jaccard similarity of two sorted sets of tags.
func tagOverlap(a, b []string) float32 {
	shared := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		order := strings.Compare(a[i], b[j])
		if order == 0 {
			shared++
		}
		if order <= 0 {
			i++
		}
		if order >= 0 {
			j++
		}
	}
	if shared == 0 {
		return 0
	}
	return float32(shared) / float32(len(a)+len(b)-shared)
}
