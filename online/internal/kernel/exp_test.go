package kernel_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/kernel/kerneltest"
)

func TestExpAndLogKeepTheirStatedError(t *testing.T) {
	for name, c := range map[string]struct {
		scalar    func(float32) float32
		each      func([]float32)
		exact     func(float64) float64
		low, high float32
		relative  float64
	}{
		"Exp2": {kernel.Exp2, func(x []float32) { kernel.Exp2Scaled(1, 127, x, x) }, math.Exp2, -126, 127, 1e-6},
		"Exp":  {kernel.Exp, kernel.ExpEach, math.Exp, -87, 88, 1e-5},
		"Log":  {kernel.Log, kernel.LogEach, math.Log, 1.2e-38, math.MaxFloat32, 1e-6},
	} {
		t.Run(name, func(t *testing.T) {
			checkEachPath(t, func(t *rapid.T) {
				x := rapid.SliceOfN(rapid.Float32Range(c.low, c.high), 70, 70).Draw(t, "x")
				n := rapid.IntRange(0, len(x)).Draw(t, "n")
				got := slices.Clone(x)
				c.each(got[:n])
				for i := n; i < len(x); i++ {
					got[i] = c.scalar(got[i])
				}
				for i, v := range x {
					if want := c.exact(float64(v)); !near(got[i], float32(want), c.relative*math.Abs(want)) {
						t.Fatalf("element %d: %s(%v) = %v, want %v", i, name, v, got[i], want)
					}
				}
			})
		})
	}
}

func TestExpAtTheExtremes(t *testing.T) {
	inf := float32(math.Inf(1))
	kerneltest.EachPath(t, func(t *testing.T) {
		got := []float32{float32(math.NaN()), -inf, -1e9, -89, 0, 89, 1e9, inf}
		kernel.ExpEach(got)
		if want := []float32{0, 0, 0, 1, inf, inf, inf}; !math.IsNaN(float64(got[0])) || !slices.Equal(got[1:], want) {
			t.Errorf("got %v, want NaN and then %v", got, want)
		}
	})
}

func TestExp2ScaledKeepsWithinItsLimit(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		got := make([]float32, 5)
		kernel.Exp2Scaled(-2, 3, []float32{-1e9, -1, 0, 1, 1e9}, got)
		if want := []float32{8, 4, 1, 0.25, 0.125}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
