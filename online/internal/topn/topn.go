// Package topn finds the items whose vectors score highest against a query.
package topn

import (
	"cmp"
	"slices"

	"example.com/freshet/online/internal/kernel"
)

// A Hit is an item and its score.
type Hit struct {
	Item  uint32
	Score float32
}

// A Query asks for the N best items.
type Query struct {
	Vector []float32
	N      int
	Skip   func(item uint32) bool // may be nil
	Hits   []Hit                  // the answer, best first; its capacity is reused
}

// An Index holds a vector and a bias for each item.
type Index struct {
	rows [][]float32 // the bias, then the vector
	dim  int
}

// New returns an empty index of vectors of length dim.
func New(dim int) *Index { return &Index{dim: dim} }

// Set adds or replaces an item, whose score is bias + vector·query.
func (x *Index) Set(item uint32, vector []float32, bias float32) {
	for int(item) >= len(x.rows) {
		x.rows = append(x.rows, nil)
	}
	x.rows[item] = append(append(x.rows[item][:0], bias), vector[:x.dim]...)
}

// Remove takes an item out, if it is there.
func (x *Index) Remove(item uint32) {
	if int(item) < len(x.rows) {
		x.rows[item] = nil
	}
}

// Settle must be called between changes and the next Search.
func (x *Index) Settle() {}

// Search answers the queries. Searches may run concurrently with each other.
func (x *Index) Search(queries []Query) {
	for i := range queries {
		q := &queries[i]
		q.Hits = q.Hits[:0]
		for item, row := range x.rows {
			if row == nil {
				continue
			}
			hit := Hit{uint32(item), row[0] + kernel.Dot(row[1:], q.Vector)}
			at, _ := slices.BinarySearchFunc(q.Hits, hit, func(a, b Hit) int {
				return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Item, b.Item))
			})
			if at < q.N && (q.Skip == nil || !q.Skip(hit.Item)) {
				q.Hits = slices.Insert(q.Hits[:min(len(q.Hits), q.N-1)], at, hit)
			}
		}
	}
}
