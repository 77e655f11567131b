package online

import (
	"maps"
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
	defer func() {
		for _, w := range x.writers {
			w.release()
		}
	}()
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
	w.history(&state.history)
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
	// A chunk's users come shard by shard, so a lock is kept from one to the next.
	var locked *shard
	defer func() { relock(locked, nil) }()
	for len(r.Rest()) > 0 {
		tag, id := r.Uint(), r.Borrow()
		key := table.Key(id)
		locked = relock(locked, &e.shards[shardOfKey(key)])
		locked.ids.Expect(key)
		if tag == recordUser {
			rows = e.readUser(r, &state, rows)
		}
		if tag != recordUser && tag != recordUserGone || id == "" || r.Err != nil {
			r.Fail()
			return
		}
		if keep == nil || keep(id) {
			e.putUser(locked, id, key, tag == recordUser, &state, rows)
		}
	}
}

// relock goes from holding one shard's lock to holding another's. Either may be nil.
func relock(from, to *shard) *shard {
	if from != to && from != nil {
		from.mu.Unlock()
	}
	if from != to && to != nil {
		to.mu.Lock()
	}
	return to
}

// putUser copies a user into their shard, which is locked.
func (e *Engine) putUser(s *shard, id string, key uint64, exists bool, loaded *userState, rows []float32) {
	slot, _ := s.add(id, key)
	if !exists {
		s.free(slot)
		return
	}
	state := s.states.At(slot)
	entries := state.entries[:0]
	if cap(entries) < len(loaded.entries) {
		entries = nil // or append would double it
	}
	entries = append(entries, loaded.entries...)
	loaded.changed, loaded.queued, loaded.stored = state.changed, state.queued, true
	*state = *loaded
	state.entries = entries
	state.reindex()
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
	state.activity = r.Float()
	r.history(&state.history)
	if e.keepNotes {
		state.extras().notes = make([]float32, len(state.entries))
		r.Floats(state.more.notes)
	}
	for range r.Below(RecentEventIDs + 1) {
		state.extras().eventIDs = append(state.extras().eventIDs, r.Uint())
	}
	state.present = uint16(r.Below(1 << len(e.userColumns)))
	width := 0
	for _, c := range e.userColumns {
		if state.present&c.bit != 0 {
			width += c.spec.Width
		}
	}
	rows = resized(rows, width)
	r.Floats(rows)
	return rows
}
