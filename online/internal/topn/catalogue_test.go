package topn_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/topn"
)

// A shape draws an item's vector and bias.
type shape func(r *rand.Rand, dim int) ([]float32, float32)

// direction returns a random vector of the given norm.
func direction(r *rand.Rand, dim int, norm float64) []float32 {
	v := make([]float32, dim)
	for i := range v {
		v[i] = float32(r.NormFloat64())
	}
	kernel.Scale(float32(norm/math.Sqrt(float64(kernel.Dot(v, v)))), v)
	return v
}

// alike gives bounds nothing to work with: every block must be scanned.
func alike(r *rand.Rand, dim int) ([]float32, float32) { return direction(r, dim, 2), 0 }

// skewed has a bias and a norm that grow, noisily, with a Zipf popularity.
func skewed(r *rand.Rand, dim int) ([]float32, float32) {
	logPopularity := r.ExpFloat64()
	norm := (0.5 + 0.25*logPopularity) * math.Exp(0.2*r.NormFloat64())
	return direction(r, dim, norm), float32(0.3*logPopularity + 0.2*r.NormFloat64())
}

// A catalogue is an index beside a plain copy of what it should hold.
type catalogue struct {
	*topn.Index
	vectors map[uint32][]float32
	biases  map[uint32]float32
}

func newCatalogue(dim int) *catalogue {
	return &catalogue{topn.New(dim), map[uint32][]float32{}, map[uint32]float32{}}
}

func (c *catalogue) set(item uint32, vector []float32, bias float32) {
	c.Set(item, vector, bias)
	c.vectors[item], c.biases[item] = vector, bias
}

func (c *catalogue) remove(item uint32) {
	c.Remove(item)
	delete(c.vectors, item)
}

// bruteForce scores and sorts everything.
func (c *catalogue) bruteForce(q topn.Query) []topn.Hit {
	var hits []topn.Hit
	for item, vector := range c.vectors {
		if q.Skip == nil || !q.Skip(item) {
			hits = append(hits, topn.Hit{Item: item, Score: c.biases[item] + kernel.Dot(vector, q.Vector)})
		}
	}
	slices.SortFunc(hits, func(a, b topn.Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Item, b.Item))
	})
	return hits[:min(len(hits), q.N)]
}

// filled returns a settled index of n items.
func filled(r *rand.Rand, n, dim int, draw shape) *topn.Index {
	index := topn.New(dim)
	for item := range uint32(n) {
		vector, bias := draw(r, dim)
		index.Set(item, vector, bias)
	}
	index.Settle()
	return index
}

func randomQueries(r *rand.Rand, count, dim, n int) []topn.Query {
	queries := make([]topn.Query, count)
	for i := range queries {
		queries[i] = topn.Query{Vector: direction(r, dim, 2), N: n}
	}
	return queries
}
