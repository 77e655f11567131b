//go:build !amd64 || purego

package kernel

func fastest() Path { return Portable }

func dot(a, b []float32) float32                                  { return dotPortable(a, b) }
func axpy(alpha float32, x, y []float32)                          { axpyPortable(alpha, x, y) }
func scale(alpha float32, x []float32)                            { scalePortable(alpha, x) }
func axpby(alpha float32, x []float32, beta float32, y []float32) { axpbyPortable(alpha, x, beta, y) }
func find(haystack []uint32, needle uint32) int                   { return findPortable(haystack, needle) }
func logEach(x []float32)                                         { logEachPortable(x) }

func exp2Scaled(factor, least, most float32, x, out []float32) {
	exp2ScaledPortable(factor, least, most, x, out)
}

func scan(words []uint32, groups int, bounds []Bound, probes []Probe, out []Match) int {
	return scanPortable(words, groups, bounds, probes, out)
}
func prefetch(_, _ uintptr, _ bool)             {}
func prefetchWords(_ uintptr, _, _ int, _ bool) {}
