package kernel_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/internal/kernel"
)

func TestBilinearKernelsMatchPortable(t *testing.T) {
	const longest = 50
	kernels := map[string]func(a, aVar, b, bVar []float32){
		"Forecast":   func(a, aVar, b, bVar []float32) { b[0], b[1] = kernel.Forecast(a, aVar, b, bVar) },
		"Correct":    func(a, aVar, b, bVar []float32) { kernel.Correct(a, aVar, b, bVar, -0.7, 2, 0.01, 5, 0.03) },
		"AddProduct": func(a, aVar, b, _ []float32) { kernel.AddProduct(-0.7, a, aVar, b) },
		"Descend":    func(a, moved, b, _ []float32) { kernel.Descend(a, b, moved, 0.3, 0.9) },
	}
	for name, run := range kernels {
		t.Run(name, func(t *testing.T) {
			checkEachPath(t, func(t *rapid.T) {
				variances := rapid.SliceOfN(rapid.Float32Range(0, 1), longest, longest)
				start := slices.Concat(drawFloats(t, longest, 2), variances.Draw(t, "aVar"),
					drawFloats(t, longest, 2), variances.Draw(t, "bVar"))
				after := func(n int) []float32 {
					v := slices.Clone(start)
					run(v[:n], v[longest:], v[2*longest:], v[3*longest:])
					return v
				}
				for n := range longest {
					var want []float32
					portably(func() { want = after(n) })
					if got := after(n); !slices.EqualFunc(got, want, func(g, w float32) bool { return near(g, w, 1e-3) }) {
						t.Fatalf("length %d: got %v, want %v", n, got, want)
					}
				}
			})
		})
	}
}
