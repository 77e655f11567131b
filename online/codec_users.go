package online

import (
	"maps"
	"math"
	"slices"

	"example.com/freshet/online/table"
)

// encodeStride is the number of users encoded in one hold of a shard's lock.
const encodeStride = 64

// userEncoder spreads users over one writer for each home.
type userEncoder struct {
	cut     *Cut
	flush   flusher
	writers map[int]*chunkWriter
	shard   int
	rows    []float32
}

func (c *Cut) encodeUsers(flush flusher) error {
	x := &userEncoder{cut: c, flush: flush, writers: map[int]*chunkWriter{}}
	for x.shard = range Shards {
		if err := x.encodeShard(&c.engine.shards[x.shard]); err != nil {
			return err
		}
		if err := x.flushAll(chunkSize); err != nil {
			return err
		}
	}
	return x.flushAll(0)
}

func (x *userEncoder) flushAll(atLeast int) error {
	due := false
	for _, w := range x.writers {
		due = due || w.size() >= atLeast
	}
	if !due {
		return nil
	}
	for _, home := range slices.Sorted(maps.Keys(x.writers)) {
		if err := x.flush(x.writers[home], atLeast); err != nil {
			return err
		}
	}
	return nil
}

func (x *userEncoder) writerFor(user string) *chunkWriter {
	home := x.cut.home(user)
	w := x.writers[home]
	if w == nil {
		w = x.cut.engine.newChunkWriter(UserChunk, home)
		x.writers[home] = w
	}
	if w.size() == 0 {
		w.FirstShard = x.shard
	}
	w.LastShard = x.shard
	return w
}

func (x *userEncoder) encodeShard(s *shard) error {
	s.mu.Lock()
	removed, slots, n := s.taken.removed, s.taken.slots, len(s.taken.slots)
	everyone := x.cut.opts.WholeHome != nil
	if everyone {
		n = int(s.ids.Slots())
	}
	s.mu.Unlock()
	// Removals go first, because the user may have started afresh since.
	for _, user := range removed {
		if !x.cut.wantsWhole(user) {
			w := x.writerFor(user)
			w.Uint(recordUserGone)
			w.Text(user)
		}
	}
	for start := 0; start < n; start += encodeStride {
		s.mu.Lock()
		for i := start; i < min(start+encodeStride, n); i++ {
			slot := uint32(i)
			if !everyone {
				slot = slots[i]
			}
			if user := s.ids.Name(slot); user != "" && s.claimForCut(slot) {
				x.rows = s.appendRows(x.rows[:0], slot)
				x.writerFor(user).user(user, s.states.At(slot), x.rows)
			}
		}
		s.mu.Unlock()
		if err := x.flushAll(maxChunkSize); err != nil {
			return err
		}
	}
	s.mu.Lock()
	frozen := s.frozen
	s.cut, s.frozen = nil, nil
	s.mu.Unlock()
	for _, f := range frozen {
		x.writerFor(f.id).user(f.id, f.state, f.rows)
	}
	return nil
}

func (w *chunkWriter) user(id string, state *userState, rows []float32) {
	w.Uint(recordUser)
	w.Text(id)
	w.Int(state.since)
	w.Int(state.lastTime)
	w.Int(state.active)
	w.Float(state.activity)
	w.Uint(uint64(state.events))
	w.Len(len(state.entries))
	var previous int64
	for i := range state.entries {
		entry := &state.entries[i]
		w.item(entry.Item)
		w.Uint(uint64(entry.flags))
		w.Int(int64(entry.weight))
		w.Uint(uint64(state.events - entry.turn))
		w.Int(entry.Time() - previous)
		previous = entry.Time()
		if entry.Rated() {
			w.Float(entry.Rating)
		}
	}
	for _, i := range state.recentIndexes() {
		w.Uint(uint64(i))
	}
	var more historyExtras
	if state.more != nil {
		more = *state.more
	}
	w.Floats(more.notes)
	w.Len(len(more.eventIDs))
	for _, eventID := range more.eventIDs {
		w.Uint(eventID)
	}
	w.Uint(uint64(state.present))
	w.Floats(rows)
}

func (e *Engine) loadUsers(r *chunkReader, keep func(string) bool) {
	var rows []float32
	var state userState
	for len(r.Rest()) > 0 {
		tag, id := r.Uint(), r.Text()
		if state = (userState{}); tag == recordUser {
			rows = e.readUser(r, &state, rows[:0])
		}
		if tag != recordUser && tag != recordUserGone || id == "" || r.Err != nil {
			r.Fail()
			return
		}
		if keep == nil || keep(id) {
			e.putUser(id, tag == recordUser, &state, rows)
		}
	}
}

func (e *Engine) putUser(id string, exists bool, loaded *userState, rows []float32) {
	key := table.Key(id)
	s := &e.shards[shardOfKey(key)]
	s.mu.Lock()
	defer s.mu.Unlock()
	slot, _ := s.add(id, key)
	if !exists {
		s.free(slot)
		return
	}
	state := s.states.At(slot)
	loaded.changed, loaded.stored = state.changed, true
	*state = *loaded
	for i, c := range e.userColumns {
		if state.present&c.bit != 0 {
			rows = rows[copy(s.columns[i].Make(slot), rows):]
		}
	}
	if e.crowd != nil {
		e.crowd.renew(state, key)
	}
	if e.forgotten.covers(id, state) {
		s.remove(slot, e.items.epoch)
	} else if e.forgotten.has(id) {
		// They have come back. An earlier chunk's removal must not undo that at the next cut.
		s.changes.removed = slices.DeleteFunc(s.changes.removed, func(removed string) bool { return removed == id })
	}
}

func (e *Engine) readUser(r *chunkReader, state *userState, rows []float32) []float32 {
	state.since, state.lastTime, state.active = r.Int(), r.Int(), r.Int()
	state.activity, state.events = r.Float(), uint32(r.Uint())
	const smallestEntry = 5
	state.entries = make([]Entry, r.Len(smallestEntry))
	if state.overfull() {
		r.Fail()
		return rows
	}
	var at int64
	for i := range state.entries {
		entry := &state.entries[i]
		entry.Item, entry.flags, entry.weight = r.item(), uint8(r.Below(math.MaxUint8+1)), int8(r.Int())
		entry.turn = state.events - uint32(r.Uint())
		at += r.Int()
		entry.setTime(at)
		if entry.Rated() {
			entry.Rating = r.Float()
			state.ratings++
		}
	}
	for i := range state.recentIndexes() {
		state.recent[i] = uint16(r.Below(len(state.entries)))
	}
	state.reindex()
	if e.keepNotes {
		state.extras().notes = make([]float32, len(state.entries))
		r.Floats(state.more.notes)
	}
	for range r.Below(RecentEventIDs + 1) {
		state.extras().eventIDs = append(state.extras().eventIDs, r.Uint())
	}
	state.present = uint16(r.Below(1 << len(e.userColumns)))
	for _, c := range e.userColumns {
		if state.present&c.bit != 0 {
			rows = append(rows, make([]float32, c.spec.Width)...)
		}
	}
	r.Floats(rows)
	return rows
}
