package online

import (
	"sync"
	"sync/atomic"

	"example.com/freshet/online/table"
)

// Engine learns from events and answers questions about users and items. Its
// methods may be called from any goroutine, and reads run beside learning.
//
// Locks are taken in the order writer, loadingItems, slots, front, a shard, the crowd, the catalogue, an item's row.
type Engine struct {
	opts        Options
	model       Model
	can         abilities
	layout      string // the model's columns, which a chunk must match
	userColumns []*UserColumn
	keepNotes   bool
	crowd       *Crowd // nil unless the model asks for it

	// writer is held by whatever changes the model. Loads share it, those of items one at a time.
	writer       sync.RWMutex
	loadingItems sync.Mutex
	revision     atomic.Uint64 // odd while shared rows are being changed
	admitted     []admitted
	learners     []*learner
	queues       []queue
	tasks        []task
	counting     *Task[mention] // nil unless the model has tasks
	together     bool           // the run is learned on all threads
	crew         crew
	expected     uint64
	committed    Counts
	hasCommitted bool
	cut          *Cut
	spare        *journal

	// slots is held for reading by whoever holds item slots outside the
	// engine's own state, and for writing while unused ones are freed.
	slots sync.RWMutex

	// front guards the stream's state and the item ids.
	front  sync.Mutex
	stream stream

	shards    [Shards]shard
	items     Items
	catalog   catalog
	forgotten forgotten
	scan      scanIndex
	cosines   scanIndex
	outbox    outbox
	rankers   sync.Pool
}

// abilities are the optional interfaces of a model; nil where it lacks one.
type abilities struct {
	Predictor
	Watcher
	Scanner
	Proposer
	Relater
	Expecter
}

// stream is the state that every event moves, whoever its user is.
type stream struct {
	counts     Counts
	clock      clock
	scale      scaleTracker
	nextExpiry int64
	pool       pool
}

// Counts says what has become of the events, on all workers together.
type Counts struct {
	// Events is the number learned: interactions, item events and forgets.
	Events int64 `json:"events"`
	// Ratings, Anonymous, ItemUpdates and Forgets are parts of Events.
	Ratings     int64 `json:"ratings"`
	Anonymous   int64 `json:"anonymous"`
	ItemUpdates int64 `json:"item_updates"`
	Forgets     int64 `json:"forgets"`
	// Duplicates repeated a recent event id of their user.
	Duplicates int64 `json:"duplicates"`
	// Suppressed events date from before their user was forgotten.
	Suppressed int64 `json:"suppressed"`
	// Invalid events lacked an id, or had a number out of range.
	Invalid      int64 `json:"invalid"`
	ExpiredUsers int64 `json:"expired_users"`
	ExpiredItems int64 `json:"expired_items"`
}

func (c *Counts) interactions() int64 { return c.Events - c.ItemUpdates - c.Forgets }

func (c *Counts) fields() []*int64 {
	return []*int64{
		&c.Events, &c.Ratings, &c.Anonymous, &c.ItemUpdates, &c.Forgets,
		&c.Duplicates, &c.Suppressed, &c.Invalid, &c.ExpiredUsers, &c.ExpiredItems,
	}
}

// New returns an empty engine around the model that build declares.
func New(opts Options, build func(*Schema) Model) (*Engine, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	e := &Engine{opts: opts, spare: new(journal)}
	e.queues = make([]queue, min(queuesPerThread*opts.Threads, Shards))
	schema := &Schema{Options: opts, engine: e}
	e.items.init(schema)
	e.model = build(schema)
	e.declareCounting(schema)
	e.layout = schema.layout.String()
	e.can.Predictor, _ = e.model.(Predictor)
	e.can.Watcher, _ = e.model.(Watcher)
	e.can.Scanner, _ = e.model.(Scanner)
	e.can.Proposer, _ = e.model.(Proposer)
	e.can.Expecter, _ = e.model.(Expecter)
	e.can.Relater, _ = e.model.(Relater)
	for i := range e.shards {
		e.shards[i].init(e.userColumns)
	}
	for range opts.Threads {
		e.learners = append(e.learners, &learner{engine: e})
	}
	e.stream.clock.now = 1
	e.stream.scale = scaleTracker{Scale: Scale{Spread: 1}, trusting: opts.Textbook}
	e.scan.feed, e.cosines.feed = rankFeed, cosineFeed
	e.outbox.wake = make(chan struct{}, 1)
	e.rankers.New = func() any { return &ranker{engine: e, user: User{Glance: 1}} }
	return e, nil
}

// beginChange takes the writer's lock for a change to what lists are made from.
func (e *Engine) beginChange() {
	e.writer.Lock()
	e.revision.Add(1)
}

func (e *Engine) endChange() {
	e.revision.Add(1)
	e.writer.Unlock()
}

// Options returns the engine's settings.
func (e *Engine) Options() Options { return e.opts }

// Settings returns, by flag name, the options that the stored model depends on.
func (e *Engine) Settings() map[string]string { return e.opts.Settings() }

// Model returns the model, for the abilities that the engine does not use itself.
func (e *Engine) Model() Model { return e.model }

// Counts returns what has become of the events so far.
func (e *Engine) Counts() Counts {
	e.front.Lock()
	defer e.front.Unlock()
	return e.stream.counts
}

// moment is what a read needs of the stream's state.
type moment struct {
	now, wall int64
	turn      int64
	scale     Scale
	rated     bool
}

func (e *Engine) moment() moment {
	e.front.Lock()
	defer e.front.Unlock()
	s := &e.stream
	return moment{s.clock.now, s.clock.wall, s.counts.interactions(), s.scale.Scale, s.scale.n > 0}
}

// findItem returns the slot of an id, or NoItem. The caller holds slots.
func (e *Engine) findItem(id string) Item {
	e.front.Lock()
	defer e.front.Unlock()
	if item, ok := e.items.ids.Find(id, table.Key(id)); ok && item >= firstItem {
		return item
	}
	return NoItem
}

// lockUser points u at a stored user and returns their shard, locked; or nil
// if there is no such user.
func (e *Engine) lockUser(u *User, id string) *shard {
	key := table.Key(id)
	s := &e.shards[shardOfKey(key)]
	s.mu.Lock()
	slot, ok := s.ids.Find(id, key)
	if !ok {
		s.mu.Unlock()
		return nil
	}
	u.point(s, slot, key)
	return s
}
