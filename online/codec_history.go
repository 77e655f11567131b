package online

// A history is stored field by field. Each field is put so that it is the same
// for all entries of a user who has only clicked new items, and then takes no room.

func (w *chunkWriter) history(h *history) {
	w.Uint(uint64(h.events))
	w.Len(len(h.entries))
	if len(h.entries) == 0 {
		return
	}
	n := len(h.entries)
	w.numbers = resized(w.numbers, 4*n)
	items, marks, turns, times := w.numbers[:n], w.numbers[n:][:n], w.numbers[2*n:][:n], w.numbers[3*n:][:n]
	var previous int64
	for i := range h.entries {
		entry := &h.entries[i]
		items[i] = int64(w.items.Of(entry.Item))
		marks[i] = int64(uint8(entry.weight))<<8 | int64(entry.flags)
		turns[i] = int64(h.events-entry.turn) + int64(i)
		times[i], previous = entry.Time()-previous, entry.Time()
	}
	w.Packed(items)
	w.Packed(marks)
	w.Packed(turns)
	w.Int(times[0])
	w.Packed(times[1:])
	recent := items[:len(h.recentIndexes())]
	for i := range recent {
		recent[i] = int64(h.recent[i]) + int64(i)
	}
	w.Packed(recent)
	for i := 0; h.ratings > 0 && i < n; i++ {
		if h.entries[i].Rated() {
			w.Float(h.entries[i].Rating)
		}
	}
}

// history reads into h, whose entries lend their memory.
func (r *chunkReader) history(h *history) {
	*h = history{events: uint32(r.Uint()), entries: h.entries[:0]}
	n := r.Below(HistoryLimit + historySlack)
	if n == 0 {
		return
	}
	r.numbers, h.entries = resized(r.numbers, 4*n), resized(h.entries, n)
	items, marks, turns, times := r.numbers[:n], r.numbers[n:][:n], r.numbers[2*n:][:n], r.numbers[3*n:][:n]
	// Distinct items take a bit each at least, so little data cannot ask for much memory.
	before := len(r.Rest())
	if r.Packed(items); 8*(before-len(r.Rest())) < n {
		r.Fail()
	}
	r.Packed(marks)
	r.Packed(turns)
	times[0] = r.Int()
	r.Packed(times[1:])
	var at int64
	for i := range h.entries[:n] {
		at += times[i]
		entry := &h.entries[i]
		entry.Item, entry.Rating, entry.turn = r.itemAt(items[i]), 0, h.events-uint32(turns[i]-int64(i))
		entry.weight, entry.flags = int8(marks[i]>>8), uint8(marks[i])
		entry.setTime(at)
		h.ratings += uint16(entry.flags & flagRated)
	}
	recent := items[:len(h.recentIndexes())]
	r.Packed(recent)
	for i, index := range recent {
		if index -= int64(i); uint64(index) < uint64(n) {
			h.recent[i] = uint16(index)
		} else {
			r.Fail()
		}
	}
	for i := 0; h.ratings > 0 && i < n; i++ {
		if h.entries[i].Rated() {
			h.entries[i].Rating = r.Float()
		}
	}
}
