package kernel_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/kernel/kerneltest"
)

// checkEachPath checks a property on every path.
func checkEachPath(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	kerneltest.EachPath(t, func(t *testing.T) { rapid.Check(t, property) })
}

// portably runs f on the portable path.
func portably(f func()) {
	defer kernel.Use(kernel.Portable)()
	f()
}

func drawFloats(t *rapid.T, n int, limit float32) []float32 {
	return rapid.SliceOfN(rapid.Float32Range(-limit, limit), n, n).Draw(t, "floats")
}

func near(got, want float32, tolerance float64) bool {
	return got == want || math.Abs(float64(got)-float64(want)) <= tolerance
}

func TestVectorKernelsMatchPortable(t *testing.T) {
	const longest = 100
	kernels := map[string]func(alpha, beta float32, x, y []float32){
		"Dot":   func(_, _ float32, x, y []float32) { y[0] = kernel.Dot(x, y) },
		"Axpy":  func(alpha, _ float32, x, y []float32) { kernel.Axpy(alpha, x, y) },
		"Scale": func(alpha, _ float32, x, y []float32) { kernel.Scale(alpha, y[:len(x)]) },
		"Axpby": func(alpha, beta float32, x, y []float32) { kernel.Axpby(alpha, x, beta, y) },
	}
	for name, run := range kernels {
		t.Run(name, func(t *testing.T) {
			checkEachPath(t, func(t *rapid.T) {
				// Both slices go on past n, so reading or writing too far shows.
				x, y, factors := drawFloats(t, longest, 2), drawFloats(t, longest, 2), drawFloats(t, 2, 2)
				for n := range longest {
					got, want := slices.Clone(y), slices.Clone(y)
					run(factors[0], factors[1], x[:n], got)
					portably(func() { run(factors[0], factors[1], x[:n], want) })
					if !slices.EqualFunc(got, want, func(g, w float32) bool { return near(g, w, 1e-4) }) {
						t.Fatalf("length %d: got %v, want %v", n, got, want)
					}
				}
			})
		})
	}
}

func TestVectorKernelsByHand(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		x, y := []float32{1, 2, 3}, []float32{4, 5, 6}
		if got := kernel.Dot(x, y); got != 32 {
			t.Errorf("Dot = %v, want 32", got)
		}
		if got := kernel.Dot(nil, nil); got != 0 {
			t.Errorf("Dot of nothing = %v, want 0", got)
		}
		kernel.Axpy(2, x, y)      // 6 9 12
		kernel.Scale(2, y)        // 12 18 24
		kernel.Axpby(3, x, -1, y) // -9 -12 -15
		if want := []float32{-9, -12, -15}; !slices.Equal(y, want) {
			t.Errorf("got %v, want %v", y, want)
		}
	})
}

func TestShortSecondSlicePanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("Axpy wrote past the end of y, want a panic")
		}
	}()
	kernel.Axpy(1, make([]float32, 8), make([]float32, 7, 8))
}

func TestFindReturnsFirstMatch(t *testing.T) {
	checkEachPath(t, func(t *rapid.T) {
		all := rapid.SliceOfN(rapid.Uint32Range(1, 200), 100, 100).Draw(t, "haystack")
		for n := range all {
			for _, needle := range []uint32{0, all[n], all[n/2], all[max(n-1, 0)]} {
				if got, want := kernel.Find(all[:n], needle), slices.Index(all[:n], needle); got != want {
					t.Fatalf("Find(%v, %d) = %d, want %d", all[:n], needle, got, want)
				}
			}
		}
	})
}

func BenchmarkKernels(b *testing.B) {
	x, y, ids := slices.Repeat([]float32{1}, 32), make([]float32, 32), make([]uint32, 64)
	kerneltest.EachPath(b, func(b *testing.B) {
		for name, run := range map[string]func(){
			"Dot":     func() { kernel.Dot(x, y) },
			"Axpy":    func() { kernel.Axpy(0.5, x, y) },
			"Find":    func() { kernel.Find(ids, 1) },
			"Exp":     func() { y[0] = kernel.Exp(x[0]) },
			"ExpEach": func() { copy(y, x); kernel.ExpEach(y) },
		} {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					run()
				}
			})
		}
	})
}
