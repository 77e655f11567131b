package online

import (
	"github.com/zeebo/xxh3"

	"example.com/freshet/online/table"
)

// forgotten records who has been forgotten and when, so that no replay, import
// or rollback brings them back. It is under Engine.writer.
type forgotten struct {
	records map[uint64]forgetRecord
	changed []uint64
	// resumed says that the engine carries on a stored stream, so that every
	// record is as good as one that it met in order.
	resumed bool
}

type forgetRecord struct {
	time int64
	// inOrder says that this engine met the forget in its own stream.
	inOrder bool
}

// forgetKey is a hash of the id. Its low byte is the user's shard, so that the
// user can be found from it without hashing everyone.
func forgetKey(user string) uint64 {
	return xxh3.HashString(user)/Shards*Shards + uint64(ShardOf(user))
}

// allows reports whether an event may be learned. If its user has been
// forgotten, since is moved to after that.
func (f *forgotten) allows(ev *Event, since *int64) bool {
	if len(f.records) == 0 {
		return true
	}
	record, ok := f.records[forgetKey(ev.User)]
	if !ok {
		return true
	}
	*since = record.time + 1
	if ev.Time == 0 || ev.Time == record.time {
		// Only the stream's order can say which came first. Without it, privacy wins.
		return record.inOrder || f.resumed
	}
	return ev.Time > record.time
}

// covers reports whether a stored user dates from before they were forgotten.
func (f *forgotten) covers(user string, state *userState) bool {
	if len(f.records) == 0 {
		return false
	}
	record, ok := f.records[forgetKey(user)]
	return ok && state.since <= record.time
}

func (f *forgotten) has(user string) bool {
	_, ok := f.records[forgetKey(user)]
	return ok
}

// add reports whether the record is news.
func (f *forgotten) add(key uint64, record forgetRecord) bool {
	if f.records == nil {
		f.records = map[uint64]forgetRecord{}
	}
	old, ok := f.records[key]
	if ok && (old.time > record.time || old.time == record.time && (old.inOrder || !record.inOrder)) {
		return false
	}
	f.records[key] = record
	return true
}

// latest returns the latest time that is known of the user's events, up to a limit.
func (s *userState) latest(limit int64) int64 {
	latest := s.since
	see := func(t int64) {
		if t <= limit {
			latest = max(latest, t)
		}
	}
	see(s.lastTime)
	for i := range s.entries {
		see(s.entries[i].Time())
	}
	return latest
}

// Forgot reports whether a user has been forgotten at this time or later.
func (e *Engine) Forgot(user string, at int64) bool {
	e.writer.RLock()
	defer e.writer.RUnlock()
	record, ok := e.forgotten.records[forgetKey(user)]
	return ok && record.time >= at
}

func (e *Engine) forget(ev *Event) {
	wall := e.stream.clock.wall
	at, believed := ev.Time, max(ev.Time, wall)+farStep
	if at == 0 {
		at, believed = wall, wall+longestGap
	}
	earlier, again := e.forgotten.records[forgetKey(ev.User)]
	again = again && earlier.time == ev.Time
	s := &e.shards[ShardOf(ev.User)]
	s.mu.Lock()
	// The same forget can come again, after a rollback or as a retry. It spares a user who has come back since.
	if slot, ok := s.ids.Find(ev.User, table.Key(ev.User)); ok && (!again || s.states.At(slot).lastTime <= ev.Time) {
		// The forget covers all that is deleted now, short of times too far ahead to believe.
		at = max(at, s.states.At(slot).latest(believed))
		s.remove(slot, e.items.epoch)
	}
	s.mu.Unlock()
	e.outbox.addGone(ev.User)

	key := forgetKey(ev.User)
	if e.forgotten.add(key, forgetRecord{at, true}) {
		e.forgotten.changed = append(e.forgotten.changed, key)
	}
}

// removeForgotten deletes the users of one shard whom a record covers.
func (e *Engine) removeForgotten(s *shard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for slot := range s.all {
		if id := s.ids.Name(slot); e.forgotten.covers(id, s.states.At(slot)) {
			s.remove(slot, e.items.epoch)
			e.outbox.addGone(id)
		}
	}
}
