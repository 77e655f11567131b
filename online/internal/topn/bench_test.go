package topn_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/freshet/online/internal/kernel/kerneltest"
)

const benchDim = 32

var benchSizes = []int{3712, 100_000, 1_000_000}

// BenchmarkSearch times the top 20, for one query a call and for 256.
func BenchmarkSearch(b *testing.B) {
	for name, draw := range map[string]shape{"alike": alike, "skewed": skewed} {
		for _, size := range benchSizes {
			b.Run(fmt.Sprintf("%s-%d", name, size), func(b *testing.B) {
				r := rand.New(rand.NewPCG(1, 0))
				index, queries := filled(r, size, benchDim, draw), randomQueries(r, 1024, benchDim, 20)
				kerneltest.EachPath(b, func(b *testing.B) {
					for _, batch := range []int{1, 256} {
						b.Run(fmt.Sprintf("batch-%d", batch), func(b *testing.B) {
							for i := 0; b.Loop(); i = (i + batch) % len(queries) {
								index.Search(queries[i : i+batch])
							}
							b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*batch), "µs/list")
						})
					}
				})
			})
		}
	}
}

// BenchmarkSet times a change to a random item, with its share of sorting.
func BenchmarkSet(b *testing.B) {
	for _, size := range benchSizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 0))
			index, changes := filled(r, size, benchDim, skewed), randomQueries(r, 1024, benchDim, 0)
			for i := 0; b.Loop(); i++ {
				index.Set(r.Uint32N(uint32(size)), changes[i%len(changes)].Vector, r.Float32())
				if i%100 == 0 {
					index.Settle()
				}
			}
		})
	}
}

// BenchmarkLive times a hundred changes and then one search. Each change gives a
// random item an unrelated vector, which wears the order down fastest.
func BenchmarkLive(b *testing.B) {
	for _, size := range benchSizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := rand.New(rand.NewPCG(1, 0))
			index, queries := filled(r, size, benchDim, skewed), randomQueries(r, 1024, benchDim, 20)
			vectors, biases := make([][]float32, size), make([]float32, size)
			for i := range vectors {
				vectors[i], biases[i] = skewed(r, benchDim)
			}
			for i := 0; b.Loop(); i = (i + 1) % len(queries) {
				for range 100 {
					from := r.IntN(size)
					index.Set(r.Uint32N(uint32(size)), vectors[from], biases[from])
				}
				index.Settle()
				index.Search(queries[i : i+1])
			}
		})
	}
}
