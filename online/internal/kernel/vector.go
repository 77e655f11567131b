package kernel

//go:generate go run -C gen . -family vector -pkg kernel -out ../vector_amd64.s -stubs ../vector_amd64.go

import (
	"slices"

	"gonum.org/v1/gonum/blas/gonum"
)

// Dot returns the sum of a[i]·b[i].
func Dot(a, b []float32) float32 { return dot(a, b[:len(a):len(b)]) }

// Axpy sets y to alpha·x + y.
func Axpy(alpha float32, x, y []float32) { axpy(alpha, x, y[:len(x):len(y)]) }

// Scale sets x to alpha·x.
func Scale(alpha float32, x []float32) { scale(alpha, x) }

// Axpby sets y to alpha·x + beta·y.
func Axpby(alpha float32, x []float32, beta float32, y []float32) {
	axpby(alpha, x, beta, y[:len(x):len(y)])
}

// Find returns the index of the first needle in haystack, or -1.
func Find(haystack []uint32, needle uint32) int { return find(haystack, needle) }

var blas gonum.Implementation

func dotPortable(a, b []float32) float32 { return blas.Sdot(len(a), a, 1, b, 1) }

func axpyPortable(alpha float32, x, y []float32) { blas.Saxpy(len(x), alpha, x, 1, y, 1) }

func scalePortable(alpha float32, x []float32) { blas.Sscal(len(x), alpha, x, 1) }

func axpbyPortable(alpha float32, x []float32, beta float32, y []float32) {
	for i, v := range x {
		y[i] = alpha*v + beta*y[i]
	}
}

func findPortable(haystack []uint32, needle uint32) int { return slices.Index(haystack, needle) }
