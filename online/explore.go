package online

import (
	"slices"

	"example.com/freshet/online/internal/topn"
)

const (
	// explorePlace is the one place of a list, the tenth or else the last, that
	// an item without events may take. Lists shorter than exploreFrom give none.
	explorePlace = 10
	exploreFrom  = 5
	// One list in exploreRelated gives the place to an item that shares a tag
	// with the user's latest items, and one in exploreAny to any such item.
	exploreRelated = 4
	exploreAny     = 16
	exploreDraws   = 8
	exploreRecent  = 4
)

// explore gives items that nobody has tried a chance to be seen.
func (r *ranker) explore(j *job) {
	u := &r.user
	if len(r.best) < exploreFrom || u.Events() == 0 {
		return
	}
	random := NewRand(r.engine.opts.Seed+uint64(u.Events()), u.key)
	luck := random.IntN(exploreAny)
	if luck >= exploreAny/exploreRelated {
		return
	}
	item, overlap := r.drawUntried(j, &random)
	if item == NoItem || overlap == 0 && luck != 0 {
		return
	}
	place := min(len(r.best), explorePlace) - 1
	if slices.ContainsFunc(r.best, func(hit topn.Hit) bool { return hit.Item == item }) {
		return
	}
	copy(r.best[place+1:], r.best[place:])
	r.best[place].Item = item
}

// drawUntried returns the best match for the user among a few untried items.
func (r *ranker) drawUntried(j *job, random *Rand) (best Item, bestOverlap float32) {
	e, u, c := r.engine, &r.user, &r.engine.catalog
	var drawn [exploreDraws]Item
	c.mu.RLock()
	if untried := c.untried.items; len(untried) > 0 {
		for i := range drawn {
			drawn[i] = untried[random.IntN(len(untried))]
		}
	}
	c.mu.RUnlock()
	for _, item := range drawn {
		if item == NoItem || j.refuses(item) && !slices.Contains(j.items, item) {
			continue
		}
		var overlap float32
		for _, i := range u.Recent()[:min(len(u.Recent()), exploreRecent)] {
			if entry := &u.state.entries[i]; entry.Weight() > 0 {
				overlap += tagOverlap(e.tagsOf(entry.Item), e.tagsOf(item))
			}
		}
		if best == NoItem || overlap > bestOverlap {
			best, bestOverlap = item, overlap
		}
	}
	return best, bestOverlap
}

// noteTried follows up a change to whether an item is worth exploring.
func (c *catalog) noteTried(items *Items, item Item) {
	listing := items.Listing(item)
	if listing == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(listing.Tags) > 0 && !listing.Unavailable && items.Born(item) == 0 {
		c.untried.add(item)
	} else {
		c.untried.remove(item)
	}
}
