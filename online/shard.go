package online

import (
	"sync"

	"example.com/freshet/online/table"
)

// Shards is the number of parts, each with its own lock, that users are divided into.
const Shards = 256

const userPageShift = 5

// userState is all that the engine keeps of a user, beside the model's rows.
type userState struct {
	history
	since    int64   // a forget at this time or later covers the user
	lastTime int64   // the latest event's own time
	active   int64   // the stream clock at the latest event
	activity float32 // events, fading over about a day
	present  uint16  // the columns in which the user has a row

	// The rest is not checkpointed.
	queued  bool   // waits for a new list
	stored  bool   // a checkpoint may hold the user
	served  bool   // has a row in shard.served
	run     uint16 // the outbox's, at the latest event
	changed uint32 // the epoch of the latest change
	encoded uint32 // the epoch of the latest cut that has dealt with the user
}

// shard holds some of the users.
type shard struct {
	mu      sync.Mutex
	ids     table.IDs
	states  table.Pages[userState]
	columns []table.Pages[float32]
	served  table.Pages[Item] // each user's latest published list
	crowd   *Crowd

	changes userChanges // since the last cut
	// While a cut has yet to encode this shard: the cut, the changes that it
	// took, and copies of the users that have changed again since.
	cut    *Cut
	taken  userChanges
	frozen []frozenUser
}

type userChanges struct {
	slots   []uint32 // may name a slot twice, or one that has been freed
	removed []string
}

// frozenUser is a copy of a user as they were at the cut.
type frozenUser struct {
	id    string
	state *userState
	rows  []float32
}

func (s *shard) init(columns []*UserColumn) {
	s.ids.Init(userPageShift)
	s.states.Init(1, userPageShift)
	s.columns = make([]table.Pages[float32], len(columns))
	for i, c := range columns {
		s.columns[i].Init(c.spec.Width, userPageShift)
	}
}

// all yields the slots that are in use.
func (s *shard) all(yield func(uint32) bool) {
	for slot := range s.ids.Slots() {
		if s.ids.Name(slot) != "" && !yield(slot) {
			return
		}
	}
}

// appendUsers locks the shard and appends the users that pass a test.
func (s *shard) appendUsers(users []string, test func(slot uint32) bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for slot := range s.all {
		if test(slot) {
			users = append(users, s.ids.Name(slot))
		}
	}
	return users
}

// add returns a user's slot, making an empty user if need be.
func (s *shard) add(id string, key uint64) (slot uint32, added bool) {
	if slot, added = s.ids.Add(id, key); added {
		state := &s.states.Make(slot)[0]
		if s.cut != nil {
			state.encoded = s.cut.epoch
		}
	}
	return slot, added
}

// touch must come before any change to a user.
func (s *shard) touch(slot uint32, epoch uint32) {
	state := s.states.At(slot)
	if state.changed == epoch {
		return
	}
	if s.cut != nil && s.claimForCut(slot) {
		frozen := *state
		frozen.history = state.clone()
		s.frozen = append(s.frozen, frozenUser{s.ids.Name(slot), &frozen, s.appendRows(nil, slot)})
	}
	s.markChanged(slot, epoch)
}

func (s *shard) markChanged(slot uint32, epoch uint32) {
	if state := s.states.At(slot); state.changed != epoch {
		state.changed = epoch
		s.changes.slots = append(s.changes.slots, slot)
	}
}

// claimForCut reports, once, that the open cut must hold this user.
func (s *shard) claimForCut(slot uint32) bool {
	state := s.states.At(slot)
	if state.encoded == s.cut.epoch {
		return false
	}
	state.encoded = s.cut.epoch
	wanted := state.changed == s.cut.epoch || s.cut.wantsWhole(s.ids.Name(slot))
	state.stored = state.stored || wanted
	return wanted
}

// appendRows appends the rows that a user has, in column order.
func (s *shard) appendRows(rows []float32, slot uint32) []float32 {
	present := s.states.At(slot).present
	for i := range s.columns {
		if present&(1<<i) != 0 {
			rows = append(rows, s.columns[i].Row(slot)...)
		}
	}
	return rows
}

// remove deletes a user, and has the next cut say so.
func (s *shard) remove(slot uint32, epoch uint32) {
	s.touch(slot, epoch)
	if s.states.At(slot).stored {
		s.changes.removed = append(s.changes.removed, s.ids.Name(slot))
	}
	s.free(slot)
}

func (s *shard) free(slot uint32) {
	state := s.states.At(slot)
	if s.crowd != nil {
		s.crowd.drop(state)
	}
	for i := range s.columns {
		if state.present&(1<<i) != 0 {
			clear(s.columns[i].Row(slot))
		}
	}
	// The slot's next user inherits its place in the list of changes.
	*state = userState{changed: state.changed}
	s.ids.Remove(slot)
}
