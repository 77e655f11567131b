package online

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/freshet/online/table"
)

// outbox holds what a publisher has yet to hear of.
type outbox struct {
	listSize int // 0 until Follow
	wake     chan struct{}
	popular  atomic.Pointer[[]Item]

	similarMu sync.Mutex
	similar   table.Pages[Item] // each item's latest published list

	mu    sync.Mutex
	stale []staleUser // oldest first
	gone  []string    // the ids of those in stale who are gone, in order
	// run counts the runs of events that have ended. early are users who were
	// taken during their own run, before its jobs were done, and need another list.
	run       atomic.Uint32
	early     []staleUser
	taken     uint64
	goneItems []string
	quality   Quality
}

// staleUser is a user whose list is out of date. A backlog of them has no pointers for the collector to follow.
type staleUser struct {
	slot  uint32
	shard uint8
	gone  bool
}

// Quality holds running totals that compare events with what was served before them.
type Quality struct {
	// Scored counts the events whose user had a published list and had not had the item.
	Scored int64 `json:"scored"`
	// Hits had their item among the first ten of that list, and PopularHits
	// among the first ten of the popular list.
	Hits        int64 `json:"hits"`
	PopularHits int64 `json:"popular_hits"`
	// Rated counts a sample of the ratings, and SquaredError sums their predictions' errors.
	Rated        int64   `json:"rated"`
	SquaredError float64 `json:"squared_error"`
}

const (
	hitDepth     = 10
	ratingSample = 8
)

// Follow makes the engine keep track of whose list, of listSize items, is out
// of date. Call it once, before learning or publishing.
func (e *Engine) Follow(listSize int) {
	e.outbox.listSize = listSize
	e.outbox.similar.Init(listSize, itemPageShift)
	for i := range e.shards {
		e.shards[i].served.Init(listSize, userPageShift)
	}
}

// Wake receives a value after something that lists depend on has changed.
func (e *Engine) Wake() <-chan struct{} { return e.outbox.wake }

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// markStale queues the locked user for a new list, once the run has ended.
func (l *learner) markStale() {
	u := &l.user
	if u.state.run = uint16(l.engine.outbox.run.Load()); !u.state.queued {
		u.state.queued = true
		l.stale = append(l.stale, staleUser{slot: u.slot, shard: uint8(shardOfKey(u.key))})
	}
}

// checkServed checks a step that is about to be learned against what its user was served.
func (l *learner) checkServed() {
	e, u, step := l.engine, &l.user, &l.step
	// Without a popular list to compare with, counting would flatter the model.
	if popular := e.outbox.popular.Load(); popular != nil && u.state.served && (step.Earlier == nil || !step.Earlier.Had()) {
		hit := func(list []Item) int64 {
			if slices.Contains(list[:min(len(list), hitDepth)], step.Item) {
				return 1
			}
			return 0
		}
		l.tally.Scored++
		l.tally.Hits += hit(u.shard.served.Row(u.slot))
		l.tally.PopularHits += hit(*popular)
	}
	if step.Rated && e.can.Predictor != nil && step.Seq%ratingSample == 0 {
		miss := float64(u.Scale.Tame(e.can.Predict(u, step.Item)) - step.Rating)
		l.tally.Rated++
		l.tally.SquaredError += miss * miss
	}
}

// endRun takes what the learners have gathered. Only now would a list show all that their events taught.
func (o *outbox) endRun(learners []*learner) {
	o.mu.Lock()
	o.run.Add(1)
	o.stale, o.early = append(o.stale, o.early...), o.early[:0]
	for _, l := range learners {
		o.stale = append(o.stale, l.stale...)
		o.quality.Scored += l.tally.Scored
		o.quality.Hits += l.tally.Hits
		o.quality.PopularHits += l.tally.PopularHits
		o.quality.Rated += l.tally.Rated
		o.quality.SquaredError += l.tally.SquaredError
		l.stale, l.tally = l.stale[:0], Quality{}
	}
	o.mu.Unlock()
	o.signal()
}

// keepEarly keeps a user in the queue if the run of their latest event has not ended, and reports whether it did.
func (o *outbox) keepEarly(user staleUser, run uint16) bool {
	if run != uint16(o.run.Load()) {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	early := run == uint16(o.run.Load())
	if early {
		o.early = append(o.early, user)
	}
	return early
}

func (o *outbox) addGone(user string) {
	if o.listSize != 0 {
		o.mu.Lock()
		o.stale, o.gone = append(o.stale, staleUser{gone: true}), append(o.gone, strings.Clone(user))
		o.mu.Unlock()
		o.signal()
	}
}

func (o *outbox) addGoneItem(item string) {
	if o.listSize != 0 {
		o.mu.Lock()
		o.goneItems = append(o.goneItems, item)
		o.mu.Unlock()
	}
}

// TakeStale appends to users at most limit whose lists are out of date or who
// are gone, those who have waited longest first.
func (e *Engine) TakeStale(limit int, users []string) []string {
	var buffer [64]staleUser
	for o, end := &e.outbox, len(users)+limit; len(users) < end; {
		o.mu.Lock()
		taken := takeFront(&o.stale, min(end-len(users), len(buffer)), buffer[:0])
		o.taken += uint64(len(taken))
		for _, user := range taken {
			if user.gone {
				users = takeFront(&o.gone, 1, users)
			}
		}
		o.mu.Unlock()
		if len(taken) == 0 {
			break
		}
		for _, user := range taken {
			if !user.gone {
				users = e.dequeue(user, users)
			}
		}
	}
	return users
}

// dequeue appends the user in a slot, unless they have gone since they were queued.
func (e *Engine) dequeue(user staleUser, users []string) []string {
	s := &e.shards[user.shard]
	s.mu.Lock()
	defer s.mu.Unlock()
	if state := s.states.At(user.slot); state.queued {
		state.queued = e.outbox.keepEarly(user, state.run)
		return append(users, s.ids.Name(user.slot))
	}
	return users
}

// Backlog returns how many users TakeStale has given out so far, and how many are waiting.
func (e *Engine) Backlog() (taken uint64, waiting int) {
	e.outbox.mu.Lock()
	defer e.outbox.mu.Unlock()
	return e.outbox.taken, len(e.outbox.stale)
}

// TakeGoneItems returns the items that have expired since the last call.
func (e *Engine) TakeGoneItems() (ids []string) {
	e.outbox.mu.Lock()
	defer e.outbox.mu.Unlock()
	ids, e.outbox.goneItems = e.outbox.goneItems, nil
	return ids
}

// TakeChangedItems returns at most limit items whose similar items may have
// changed. The first call finds every item changed.
func (e *Engine) TakeChangedItems(limit int) (ids []string) {
	e.slots.RLock()
	defer e.slots.RUnlock()
	for _, item := range e.items.changed(similarFeed, limit, nil) {
		if item >= firstItem && e.items.known(item) {
			ids = append(ids, e.items.ids.Name(item))
		}
	}
	return ids
}

// Quality returns the totals since Follow.
func (e *Engine) Quality() Quality {
	e.outbox.mu.Lock()
	defer e.outbox.mu.Unlock()
	return e.outbox.quality
}

// CatalogMoves counts the times that items have become unfit for lists, and fit
// again. After the first changes, see [Engine.Holders].
func (e *Engine) CatalogMoves() (withdrawals, returns uint64) {
	return e.catalog.withdrawals.Load(), e.catalog.returns.Load()
}
