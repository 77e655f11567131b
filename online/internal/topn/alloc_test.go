//go:build !race

// The race detector makes sync.Pool drop what it is given.

package topn_test

import (
	"math/rand/v2"
	"testing"
)

func TestSteadyStateAllocatesNothing(t *testing.T) {
	const size = 3000
	r := rand.New(rand.NewPCG(6, 0))
	index, queries := filled(r, size, 32, skewed), randomQueries(r, 3, 32, 20)
	got := testing.AllocsPerRun(20, func() {
		for range size / 2 {
			index.Set(r.Uint32N(size), queries[r.IntN(3)].Vector, r.Float32())
		}
		index.Settle()
		index.Search(queries)
	})
	if got != 0 {
		t.Errorf("got %v allocations a round, want 0", got)
	}
}
