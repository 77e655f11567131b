package online

import (
	"slices"

	"example.com/freshet/online/table"
)

// Candidates collects the items worth scoring for one list. It leaves out
// repeats and items that may not be in the list.
type Candidates struct {
	// Want is the number of items that the list needs.
	Want int

	engine *Engine
	at     *moment
	tags   []string
	items  []Item
	// barred holds the items that are in already or are excluded, and marked lists them.
	barred table.Bitset
	marked []Item
}

// Add offers items.
func (c *Candidates) Add(items ...Item) {
	for _, item := range items {
		if !c.refuses(item) {
			c.bar(item)
			c.items = append(c.items, item)
		}
	}
}

// AddTagged offers up to limit of the items that have a tag.
func (c *Candidates) AddTagged(tag string, limit int) { c.addTagged([]string{tag}, limit) }

// Len is the number of items accepted so far.
func (c *Candidates) Len() int { return len(c.items) }

func (c *Candidates) refuses(item Item) bool {
	return c.barred.Has(item) || !c.engine.eligible(item, c.at) || len(c.tags) > 0 && c.lacksTags(item)
}

// skips is refuses for a scan, which holds only eligible items unless time alone can change that.
func (c *Candidates) skips(item Item) bool {
	if len(c.tags) == 0 && c.engine.opts.MaxItemAge == 0 {
		return c.barred.Has(item)
	}
	return c.refuses(item)
}

func (c *Candidates) lacksTags(item Item) bool {
	return !slices.ContainsFunc(c.engine.tagsOf(item), func(tag string) bool { return slices.Contains(c.tags, tag) })
}

func (c *Candidates) bar(item Item) {
	c.barred.Add(item)
	c.marked = append(c.marked, item)
}

func (c *Candidates) barHad(u *User) {
	for i := range u.state.entries {
		if entry := &u.state.entries[i]; entry.Had() {
			c.bar(entry.Item)
		}
	}
}

func (c *Candidates) reset(want int, tags []string) {
	for _, item := range c.marked {
		c.barred.Remove(item)
	}
	c.Want, c.tags, c.items, c.marked = want, tags, c.items[:0], c.marked[:0]
}

// addAll offers every item that could be accepted.
func (c *Candidates) addAll() {
	if len(c.tags) > 0 {
		c.addTagged(c.tags, int(c.engine.items.slots.Load()))
		return
	}
	for item := range c.engine.items.all {
		c.Add(item)
	}
}

// addTagged offers the items of each tag, up to limit of its latest.
func (c *Candidates) addTagged(tags []string, limit int) {
	catalog := &c.engine.catalog
	catalog.mu.RLock()
	defer catalog.mu.RUnlock()
	for _, tag := range tags {
		if set := catalog.tagged[tag]; set != nil {
			c.Add(set.items[max(len(set.items)-limit, 0):]...)
		}
	}
}
