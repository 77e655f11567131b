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

	mu        sync.Mutex
	stale     []staleUser // oldest first
	taken     uint64
	goneItems []string
	quality   Quality
}

// staleUser is a user whose list is out of date; with a nil shard, one who is gone.
type staleUser struct {
	id    string
	shard *shard
	slot  uint32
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

// follow queues the locked user of a step that is about to be learned, and
// checks the step against what they were served.
func (l *learner) follow() {
	e, u, step := l.engine, &l.user, &l.step
	if !u.state.queued {
		u.state.queued = true
		l.stale = append(l.stale, staleUser{u.shard.ids.Name(u.slot), u.shard, u.slot})
	}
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

func (o *outbox) add(stale []staleUser, q Quality) {
	o.mu.Lock()
	o.stale = append(o.stale, stale...)
	o.quality.Scored += q.Scored
	o.quality.Hits += q.Hits
	o.quality.PopularHits += q.PopularHits
	o.quality.Rated += q.Rated
	o.quality.SquaredError += q.SquaredError
	o.mu.Unlock()
	o.signal()
}

func (o *outbox) addGone(user string) {
	if o.listSize != 0 {
		o.add([]staleUser{{id: strings.Clone(user)}}, Quality{})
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
	for o := &e.outbox; limit > 0; limit -= len(buffer) {
		o.mu.Lock()
		taken := takeFront(&o.stale, min(limit, len(buffer)), buffer[:0])
		o.taken += uint64(len(taken))
		o.mu.Unlock()
		if len(taken) == 0 {
			break
		}
		for _, user := range taken {
			users = append(users, user.id)
			if user.shard != nil {
				user.shard.mu.Lock()
				user.shard.states.At(user.slot).queued = false
				user.shard.mu.Unlock()
			}
		}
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
