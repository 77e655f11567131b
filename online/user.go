package online

import "example.com/freshet/online/table"

// User is a model's view of one user, valid for the call that it is passed to.
type User struct {
	// Now is the stream clock, in milliseconds from an arbitrary start above 0.
	// It never goes back, and neither a few wrong times nor a jump of months move it.
	Now int64
	// Turn is the number of interactions that all workers are known to have learned.
	Turn int64
	// Scale describes the stream's ratings.
	Scale Scale
	// Workspace is the model's own working memory. It stays with the goroutine,
	// not with the user, and must not carry anything that changes a result.
	Workspace any
	// Visit differs each time that a user is locked, so that Score can tell
	// whether what Propose left in Workspace still holds.
	Visit uint64
	// Glance stays the same for as long as Workspace may keep what it has read of items' rows:
	// through one event, a batch of lists, or a time without learning. It is 0 only in Refit and Expect.
	Glance uint64

	state   *userState
	shard   *shard // nil for a user who is not stored
	slot    uint32
	key     uint64
	scratch Scratch
}

// History returns the user's distinct items, in the order of first interaction.
// Entries keep their index until the history outgrows HistoryLimit and is trimmed.
func (u *User) History() []Entry { return u.state.entries }

// Find returns the index of an item in History, or -1, in constant time.
func (u *User) Find(item Item) int { return u.state.find(item) }

// Expect says that Find will soon be asked for an item. It is only a hint.
func (u *User) Expect(item Item) { u.state.expect(item) }

// Recent returns the indexes in History of the latest distinct items, newest first.
func (u *User) Recent() []uint16 { return u.state.recentIndexes() }

// Events is the number of the user's interactions, repeats included.
func (u *User) Events() int { return int(u.state.events) }

// Ratings is the number of rated entries in History.
func (u *User) Ratings() int { return int(u.state.ratings) }

// Age is the number of the user's events since their latest one with an entry.
func (u *User) Age(e *Entry) int { return int(u.state.events - e.turn) }

// Idle is the stream time since the user's latest event; 0 if there was none.
func (u *User) Idle() int64 {
	if u.state.active == 0 {
		return 0
	}
	return max(u.Now-u.state.active, 0)
}

// Key returns a number that stands for the user's id in every process.
func (u *User) Key() uint64 { return u.key }

// Notes returns the model's value for each entry of History, which Learn and
// Refit may change. It is nil without [Schema.KeepNotes], and for a session.
func (u *User) Notes() []float32 {
	if u.state.more == nil {
		return nil
	}
	return u.state.more.notes
}

// Scratch returns n zeros to work in, valid for as long as the user is.
func (u *User) Scratch(n int) []float32 { return u.scratch.Zeros(n) }

func (u *User) had(item Item) bool {
	i := u.Find(item)
	return i >= 0 && u.state.entries[i].Had()
}

func (u *User) point(s *shard, slot uint32, key uint64) {
	u.state, u.shard, u.slot, u.key = s.states.At(slot), s, slot, key
	u.scratch.reset()
	u.Visit++
}

// pointAtNobody makes u a user who is not stored, with state as their history.
func (u *User) pointAtNobody(state *userState) {
	u.state, u.shard, u.key = state, nil, 0
	u.scratch.reset()
	u.Visit++
}

// Step is one interaction, as a model learns it.
type Step struct {
	Item Item
	// Rated says that the event sets or replaces the user's rating of the item.
	// A rating that arrives after a later one is a plain interaction.
	Rated bool
	// Rating has been through [Scale.Tame].
	Rating float32
	// Weight is the event's weight, below 0 for a dislike, times Trust. It also
	// falls each time that a user repeats themselves.
	Weight float32
	// Trust is 1, and falls towards 0 for a user who is far more active than a person can be.
	Trust float32
	// Earlier is the user's entry for the item, or nil if this is their first event with it.
	Earlier *Entry
	// Gap is the time since the user's previous event by the events' own
	// times, in milliseconds; 0 if unknown.
	Gap int64
	// Note is stored with the entry after Learn. It starts as the earlier note.
	Note float32
	// Before is the stream clock as a list saw it just before this event.
	Before int64
	// Seq counts the events learned before this one.
	Seq uint64
	// Rand depends only on the seed and Seq.
	Rand Rand

	learner *learner
	pool    *pool
	pooled  uint64
}

// Draw returns the item of a random recent event, so that items come up in
// proportion to their present popularity. It may be the step's own item.
func (s *Step) Draw() Item {
	if s.pooled == 0 {
		return s.Item
	}
	back := s.Rand.IntN(int(min(s.pooled, poolWindow)))
	return s.pool.items[(s.pooled-1-uint64(back))%poolRing]
}

// ExpectDraws says that the user will soon be asked for the items of the next n draws. It is only a hint.
func (s *Step) ExpectDraws(u *User, n int) {
	if len(u.History()) > linearSearchLimit {
		random := s.Rand
		for range n {
			u.Expect(s.Draw())
		}
		s.Rand = random
	}
}

// ShardOf returns the shard that holds a user, the same in every process.
func ShardOf(user string) int { return shardOfKey(table.Key(user)) }

func shardOfKey(key uint64) int { return int(table.Mix(key) % Shards) }
