package topn_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/internal/kernel/kerneltest"
	"example.com/freshet/online/internal/topn"
)

// awkward are shapes that strain rounding, bounds and ties.
var awkward = []shape{
	alike,
	skewed,
	func(r *rand.Rand, dim int) ([]float32, float32) { // norms over many orders of magnitude
		return direction(r, dim, math.Pow(10, 30*r.Float64()-25)), 0
	},
	func(r *rand.Rand, dim int) ([]float32, float32) { // a bias that swamps the vector
		return direction(r, dim, 1e-3), -1000
	},
	func(r *rand.Rand, dim int) ([]float32, float32) { // sparse, with many ties and zeros
		v := make([]float32, dim)
		v[r.IntN(dim)] = float32(r.IntN(5) - 2)
		return v, float32(r.IntN(2))
	},
	func(r *rand.Rand, dim int) ([]float32, float32) { // nearly parallel: closer than codes can tell
		v := direction(r, dim, 0.01)
		for i := range v {
			v[i]++
		}
		return v, 0
	},
}

// check searches and compares every answer with brute force.
func (c *catalogue) check(t rapid.TB, queries []topn.Query) {
	t.Helper()
	c.Search(queries)
	for i, q := range queries {
		if want := c.bruteForce(q); !slices.Equal(q.Hits, want) {
			t.Fatalf("query %d of %d: got %v, want %v", i, len(queries), q.Hits, want)
		}
	}
}

func TestSearchIsExactThroughChanges(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			dim := rapid.SampledFrom([]int{1, 2, 3, 8, 31, 32, 33, 70}).Draw(t, "dim")
			size := rapid.SampledFrom([]uint32{3, 130, 1500}).Draw(t, "size")
			itemShape := awkward[rapid.IntRange(0, len(awkward)-1).Draw(t, "shape")]
			c, queries := newCatalogue(dim), make([]topn.Query, rapid.IntRange(1, 3).Draw(t, "queries"))
			for range 3 {
				for range r.Uint32N(size + 1) {
					vector, bias := itemShape(r, dim)
					c.set(r.Uint32N(size), vector, bias)
				}
				for range r.Uint32N(size/4 + 2) {
					c.remove(r.Uint32N(2 * size))
				}
				if r.IntN(4) > 0 {
					c.Settle()
				}
				for i := range queries {
					q, kept := &queries[i], 1+r.Uint32N(3)
					q.Vector, _ = awkward[r.IntN(len(awkward))](r, dim)
					q.N = []int{0, 1, 2, 20, 64, 1000}[r.IntN(6)]
					q.Skip = func(item uint32) bool { return item%kept != 0 }
				}
				c.check(t, queries)
			}
		})
	})
}

func TestLargeCatalogue(t *testing.T) {
	const size, dim = 70_000, 8
	r, c := rand.New(rand.NewPCG(1, 0)), newCatalogue(dim)
	for item := range uint32(size) {
		vector, bias := skewed(r, dim)
		c.set(item, vector, bias)
	}
	c.Settle()
	queries := randomQueries(r, 2, dim, 20)
	// Items rise from blocks that were out of reach, and the leader leaves.
	c.Search(queries)
	c.remove(queries[0].Hits[0].Item)
	for range 5 {
		c.set(r.Uint32N(size), direction(r, dim, 0.1), 9)
		c.set(r.Uint32N(size), queries[0].Vector, 4)
	}
	c.Settle()
	seen := map[uint32]bool{}
	for _, hit := range c.bruteForce(topn.Query{Vector: queries[1].Vector, N: 10_000}) {
		seen[hit.Item] = true
	}
	queries[1].Skip = func(item uint32) bool { return seen[item] }
	kerneltest.EachPath(t, func(t *testing.T) { c.check(t, queries) })
}

func TestHundredsOfQueriesAndGapsInItemNumbers(t *testing.T) {
	r, c := rand.New(rand.NewPCG(2, 0)), newCatalogue(4)
	for item := range uint32(100) {
		vector, bias := skewed(r, 4)
		c.set(item%2*100_000+item, vector, bias)
	}
	c.Remove(math.MaxUint32)
	c.Settle()
	kerneltest.EachPath(t, func(t *testing.T) { c.check(t, randomQueries(r, 600, 4, 5)) })
}

func TestValuesThatAreNotFinite(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	kerneltest.EachPath(t, func(t *testing.T) {
		index := filled(rand.New(rand.NewPCG(3, 0)), 5, 2, alike)
		index.Set(0, []float32{nan, 1}, 0)
		index.Set(1, []float32{1, inf}, 0)
		index.Set(2, []float32{1, 1}, nan)
		index.Set(3, []float32{1, 1}, inf)
		index.Set(4, []float32{1, 2}, 3)
		index.Settle()
		queries := []topn.Query{
			{Vector: []float32{1, 1}, N: math.MaxInt}, {Vector: []float32{nan, 1}, N: 5}, {Vector: []float32{inf, 1}, N: 5},
		}
		index.Search(queries)
		for i, want := range [][]topn.Hit{{{Item: 4, Score: 6}}, nil, nil} {
			if got := queries[i].Hits; !slices.Equal(got, want) {
				t.Errorf("query %v: got %v, want %v", queries[i].Vector, got, want)
			}
		}
	})
}

func TestSkipIsAskedAboutFewItemsAndOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	index, queries, asked := filled(r, 10_000, 32, alike), randomQueries(r, 1, 32, 10), map[uint32]bool{}
	queries[0].Skip = func(item uint32) bool {
		if asked[item] {
			t.Errorf("asked twice about item %d", item)
		}
		asked[item] = true
		return false
	}
	index.Search(queries)
	// In random order about N·(1 + ln(items/N)) = 79 items enter the top.
	if got := len(asked); got < 10 || got > 160 {
		t.Errorf("asked about %d items, want about 79", got)
	}
}

func TestSearchStartsWithTheBestItemsWhereverTheyAre(t *testing.T) {
	const groups, size, apart, n = 3, 1000, 50_000, 10
	for best := range uint32(groups) {
		r, c := rand.New(rand.NewPCG(6, 0)), newCatalogue(4)
		for i := range uint32(groups * size) {
			vector, bias := skewed(r, 4)
			if i%groups == best {
				bias += 100
			}
			c.set(i%groups*apart+i, vector, bias)
		}
		// Gaps count as absent items, which must change too before their segment is sorted.
		for i := range uint32(groups * apart) {
			if _, held := c.vectors[i]; !held {
				c.Remove(i)
			}
		}
		c.Settle()
		queries, strays := randomQueries(r, 1, 4, n), 0
		c.check(t, queries)
		queries[0].Skip = func(item uint32) bool {
			if item/apart != best {
				strays++
			}
			return false
		}
		if c.Search(queries); strays > 0 {
			t.Errorf("group %d is best: %d items of the others were among the best for a while, want none", best, strays)
		}
	}
}

func TestConcurrentSearches(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	index := filled(r, 3000, 32, skewed)
	var searches sync.WaitGroup
	for range 4 {
		queries := randomQueries(r, 3, 32, 20)
		index.Search(queries)
		want := slices.Clone(queries[2].Hits)
		searches.Go(func() {
			for range 50 {
				if index.Search(queries); !slices.Equal(queries[2].Hits, want) {
					t.Errorf("got %v, want %v", queries[2].Hits, want)
				}
			}
		})
	}
	searches.Wait()
}
