package online

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Interaction is what a user's history holds of one item.
type Interaction struct {
	Item   string   `json:"item"`
	Title  string   `json:"title,omitempty"`
	Rating *float32 `json:"rating,omitempty"`
	Weight float32  `json:"weight"`
	// Time is that of the rating, or else of the latest event, in Unix milliseconds.
	Time int64 `json:"time,omitempty"`
	// Had says that the item is kept out of the user's lists.
	Had bool `json:"had"`
}

// History returns a user's distinct items, the one with the latest event first.
func (e *Engine) History(user string) (items []Interaction, known bool) {
	r := e.startRanking()
	defer r.release()
	var entries []Entry
	r.asUser(user, func(found bool) {
		known, entries = found, slices.Clone(r.user.History())
		slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(r.user.Age(&a), r.user.Age(&b)) })
	})
	items = make([]Interaction, len(entries))
	for i := range entries {
		entry := &entries[i]
		items[i] = Interaction{
			Item: e.items.ids.Name(entry.Item), Title: e.titleOf(entry.Item),
			Weight: entry.Weight(), Time: entry.Time(), Had: entry.Had(),
		}
		if entry.Rated() {
			items[i].Rating = &entry.Rating
		}
	}
	return items, known
}

// Standing says whether the engine knows a user, whether they have had an event
// with an item, and whether that keeps it out of their lists.
func (e *Engine) Standing(user, item string) (known, repeat, had bool) {
	r := e.startRanking()
	defer r.release()
	slot := e.findItem(item)
	r.asUser(user, func(found bool) { known, repeat, had = found, r.user.Find(slot) >= 0, r.user.had(slot) })
	return known, repeat, had
}

// HasUser reports whether the engine holds a user.
func (e *Engine) HasUser(user string) bool {
	s := e.lockUser(new(User), user)
	if s != nil {
		s.mu.Unlock()
	}
	return s != nil
}

// ShardUsers appends the users of one shard.
func (e *Engine) ShardUsers(shard int, users []string) []string {
	return e.shards[shard].appendUsers(users, func(uint32) bool { return true })
}

// Users yields every user, in no fixed order.
func (e *Engine) Users() iter.Seq[string] {
	return func(yield func(string) bool) {
		for shard := range Shards {
			for _, user := range e.ShardUsers(shard, nil) {
				if !yield(user) {
					return
				}
			}
		}
	}
}

// RandomUser picks a user by a random number, or returns "" if it finds none.
func (e *Engine) RandomUser(random uint64) (user string) {
	for i := uint64(0); i < Shards && user == ""; i++ {
		s := &e.shards[(random+i)%Shards]
		s.mu.Lock()
		if slots := s.ids.Slots(); slots > 0 {
			user = s.ids.Name(uint32(random>>32) % slots)
		}
		s.mu.Unlock()
	}
	return user
}

// UserCount is the number of users that this engine holds.
func (e *Engine) UserCount() (n int) {
	for i := range e.shards {
		s := &e.shards[i]
		s.mu.Lock()
		n += s.ids.Len()
		s.mu.Unlock()
	}
	return n
}

// ItemIDs returns the items that have had an event or are in the catalogue, in no fixed order.
func (e *Engine) ItemIDs() (ids []string) {
	e.slots.RLock()
	defer e.slots.RUnlock()
	for item := range e.items.all {
		ids = append(ids, e.items.ids.Name(item))
	}
	return ids
}

// ItemCount is the number of ItemIDs.
func (e *Engine) ItemCount() int { return int(e.items.knownCount.Load()) }

// ItemInfo is what the engine knows of an item.
type ItemInfo struct {
	Listing
	// Events is the number of interactions, without decay.
	Events int64 `json:"events"`
	// Eligible says that the item may be in lists.
	Eligible bool `json:"eligible"`
}

// Item describes an item. known is false if it has had no event and is not in the catalogue.
func (e *Engine) Item(id string) (info ItemInfo, known bool) {
	r := e.startRanking()
	defer r.release()
	item := e.findItem(id)
	if listing := e.items.Listing(item); listing != nil {
		info.Listing = *listing
	}
	info.Events, info.Eligible = e.items.Events(item), e.eligible(item, &r.at)
	return info, e.items.known(item)
}

func (e *Engine) titleOf(item Item) string {
	if listing := e.items.Listing(item); listing != nil {
		return listing.Title
	}
	return ""
}

// Tags returns the tags that some item has, sorted.
func (e *Engine) Tags() []string {
	e.catalog.mu.RLock()
	defer e.catalog.mu.RUnlock()
	return slices.Sorted(maps.Keys(e.catalog.tagged))
}

// Scale describes the ratings so far; rated is false if there has been none.
func (e *Engine) Scale() (scale Scale, rated bool) {
	at := e.moment()
	return at.scale, at.rated
}

// StreamTime is the event time that the stream has reached, in Unix
// milliseconds, whatever a few wrong times say; 0 if no event had a time.
func (e *Engine) StreamTime() int64 { return e.moment().wall }

// ItemVector returns an item's vector and bias. bias + vector·UserVector is
// what the model's scan ranks by. ok is false if the model has no such vector.
func (e *Engine) ItemVector(id string) (vector []float32, bias float32, ok bool) {
	if e.can.Scanner == nil {
		return nil, 0, false
	}
	e.slots.RLock()
	defer e.slots.RUnlock()
	vector = make([]float32, e.opts.Factors)
	bias, ok = e.can.Vector(e.findItem(id), vector)
	return vector, bias, ok
}

// UserVector returns a user's vector. ok is false for an unknown user, or a model without vectors.
func (e *Engine) UserVector(user string) (vector []float32, ok bool) {
	if e.can.Scanner == nil {
		return nil, false
	}
	r := e.startRanking()
	defer r.release()
	vector = make([]float32, e.opts.Factors)
	r.asUser(user, func(known bool) {
		ok = known
		e.can.Query(&r.user, 1, vector)
	})
	return vector, ok
}
