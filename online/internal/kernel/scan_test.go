package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/internal/kernel"
)

// matched returns whether each vector is in a match for the probe.
func matched(codes *kernel.Codes, bounds []kernel.Bound, probe kernel.Probe) []bool {
	found := make([]bool, len(bounds)*kernel.BlockLen)
	for _, m := range codes.Scan(0, bounds, []kernel.Probe{probe}, nil) {
		for lane := range kernel.BlockLen {
			if m.Lanes[lane/64]>>(lane%64)&1 != 0 {
				found[int(m.Block)*kernel.BlockLen+lane] = true
			}
		}
	}
	return found
}

// strain returns a vector that is random or pushes the 16-bit sums to their
// limits: equal magnitudes, all in one half of each word, or all in one pair.
func strain(r *rand.Rand, dim int) []float32 {
	v, kind, sign := make([]float32, dim), r.IntN(4), float32(2*r.IntN(2)-1)
	for i := range v {
		switch {
		case kind == 0:
			v[i] = float32(r.NormFloat64())
		case kind == 1, kind == 2 && i%4 < 2, kind == 3 && i < 2:
			v[i] = sign
		}
	}
	return v
}

func TestScanMissesNothingAndMatchesPortable(t *testing.T) {
	checkEachPath(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		dim := rapid.OneOf(rapid.IntRange(1, 70), rapid.Just(512)).Draw(t, "dim")
		query, codes := strain(r, dim), kernel.NewCodes(dim)
		bounds := []kernel.Bound{kernel.NoBound, kernel.NoBound}
		codes.Grow()
		codes.Grow()
		scores := make([]float32, 2*kernel.BlockLen-5)
		for at := range scores {
			vector, bias := strain(r, dim), r.Float32()
			bounds[at/kernel.BlockLen] = bounds[at/kernel.BlockLen].Join(codes.Put(at, vector, bias))
			scores[at] = bias + kernel.Dot(vector, query)
		}
		var probe kernel.Probe
		probe.Reset(query)
		probe.Floor = scores[r.IntN(len(scores))]

		got := matched(&codes, bounds, probe)
		var want []bool
		portably(func() { want = matched(&codes, bounds, probe) })
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if slices.Contains(got[len(scores):], true) {
			t.Fatal("an empty position matched")
		}
		// A fifth of the largest score that these norms allow.
		slack := float32(0.2*math.Sqrt(float64(kernel.Dot(query, query)))) * max(bounds[0].Norm, bounds[1].Norm)
		for at, score := range scores {
			if got[at] && score < probe.Floor-slack || !got[at] && score >= probe.Floor {
				t.Fatalf("vector %d scores %v against a floor of %v, but matched = %v", at, score, probe.Floor, got[at])
			}
		}
	})
}
