package table

import (
	"slices"

	"example.com/freshet/online/internal/kernel"
)

// Sparse is a row with a fixed head and a list of entries, each a key and a
// fixed number of values. Checkpoints keep the order of the entries but not
// the numbers of the keys, so nothing may depend on how two keys compare.
type Sparse struct {
	Head   []float32
	Keys   []uint32
	Values []float32 // one run for each key
}

// Append adds an entry and returns its values, which are zero.
func (r *Sparse) Append(key uint32, width int) []float32 {
	r.Keys = append(r.Keys, key)
	r.Values = append(r.Values, make([]float32, width)...)
	return r.Values[len(r.Values)-width:]
}

// Retain drops the entries that keep refuses, and leaves the rest in order.
func (r *Sparse) Retain(width int, keep func(index int) bool) {
	n := 0
	for i, key := range r.Keys {
		if keep(i) {
			if n < i {
				r.Keys[n] = key
				copy(r.Values[n*width:], r.Values[i*width:(i+1)*width])
			}
			n++
		}
	}
	r.Keys, r.Values = r.Keys[:n], r.Values[:n*width]
}

// CopyFrom makes r a copy of from, reusing its memory.
func (r *Sparse) CopyFrom(from *Sparse) {
	r.Head = append(r.Head[:0], from.Head...)
	r.Keys = append(r.Keys[:0], from.Keys...)
	r.Values = append(r.Values[:0], from.Values...)
}

// A SparseMerge is a Merge for sparse rows.
type SparseMerge func(mine, base, theirs *Sparse)

// SparseRule merges sparse rows entry by entry. An entry that a row lacks
// counts as zeros, unless one worker evicted it: then the other's stands.
type SparseRule struct {
	Width int
	Head  Merge // may be nil when the head is empty
	Entry Merge
	// Limit is the most entries that a row keeps, those with the highest Strength.
	Limit    int
	Strength func(entry []float32) float32
}

// Merge is the rule as a SparseMerge.
func (s SparseRule) Merge(mine, base, theirs *Sparse) {
	if s.Head != nil {
		s.Head(mine.Head, base.Head, theirs.Head)
	}
	entry := func(r *Sparse, i int) []float32 { return r.Values[i*s.Width : (i+1)*s.Width] }
	zeros := make([]float32, s.Width)
	had := len(mine.Keys)
	for t, key := range theirs.Keys {
		m := position(mine.Keys[:had], key, t)
		if m < 0 {
			copy(mine.Append(key, s.Width), entry(theirs, t))
			continue
		}
		from := zeros
		clear(zeros)
		if b := position(base.Keys, key, t); b >= 0 {
			from = entry(base, b)
		}
		s.Entry(entry(mine, m), from, entry(theirs, t))
	}
	s.Trim(mine)
}

// Trim evicts the weakest entries of a row that is over the limit.
func (s SparseRule) Trim(row *Sparse) {
	if len(row.Keys) <= s.Limit {
		return
	}
	strengths, above := make([]float32, 0, shortRow), make([]uint32, shortRow)
	for entry := range slices.Chunk(row.Values, s.Width) {
		strengths = append(strengths, s.Strength(entry))
	}
	above = slices.Grow(above[:0], len(strengths))[:len(strengths)]
	kernel.CountAbove(strengths, above)
	// Equals have as many above them, and take the places from there on in their order.
	taken := append(make([]uint32, 0, shortRow), make([]uint32, len(above))...)
	kept := 0
	row.Retain(s.Width, func(i int) bool {
		place := above[i] + taken[above[i]]
		if taken[above[i]]++; int(place) >= s.Limit || kept == s.Limit { // as it can be after a NaN
			return false
		}
		kept++
		return true
	})
}

// shortRow is the most entries that are trimmed without allocating.
const shortRow = 128

// position finds a key. Rows that grew from one base mostly agree, hence the guess.
func position(keys []uint32, key uint32, guess int) int {
	if guess < len(keys) && keys[guess] == key {
		return guess
	}
	return kernel.Find(keys, key)
}

// probed is the number of entries that Place compares.
const probed = 8

// Contested returns the run of a full row's n entries that Place picks from.
func Contested(n int, luck uint64) (from, to int) {
	run := min(probed, n)
	from = int(luck >> 32 * uint64(n-run+1) >> 32)
	return from, from + run
}

// Place makes an entry for a key that the row lacks, and returns its values,
// which are zero. In a row that has reached its limit, the entry takes the
// place of the one that weakest picks from a short run of them, chosen by luck.
// So a newcomer always gets in, at a cost that does not grow with the row.
func (r *Sparse) Place(key uint32, width, limit int, luck uint64, weakest func(values []float32) int) []float32 {
	n := len(r.Keys)
	if n < limit {
		if n == cap(r.Keys) {
			// append would overshoot the limit, and full rows are most of an item's memory.
			room := min(max(2*n, probed), limit)
			r.Keys = append(make([]uint32, 0, room), r.Keys...)
			r.Values = append(make([]float32, 0, room*width), r.Values...)
		}
		return r.Append(key, width)
	}
	at, end := Contested(n, luck)
	at += weakest(r.Values[at*width : end*width])
	r.Keys[at] = key
	values := r.Values[at*width : (at+1)*width]
	clear(values)
	return values
}
