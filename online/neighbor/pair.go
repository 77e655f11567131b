// Package neighbor holds the models that predict from pairs: of items that the
// same users had, or of users who had the same items.
//
// All of them rest on the same running sums for a pair. In the formulas b_ui is
// the baseline's prediction, R(u) is the items that u rated and N(u) those that
// u rated or clicked. Where a model has no neighbour to go by, as for an unknown
// user or item, it gives b_ui.
package neighbor

import "math"

// A pair is the running sums over what two items, or two users, have in common.
// x is the value on its own side and y on the other. A measure keeps only as
// many of the sums as it needs.
type pair []float32

const (
	common    = iota // how many they share
	otherSize        // how many the other side had when it was last seen
	sumXY
	sumXX
	sumYY
	sumX
	sumY

	sumGap   = sumXY // of x − y
	sumSigns = sumXY // +1 where x and y have the same sign, otherwise −1
)

// A measure is a way to compare the two sides of a pair.
type measure uint8

const (
	jaccard measure = iota
	// agreement is Jaccard with opposite opinions counted against.
	agreement
	// gap is Jaccard over ratings, and also keeps their mean difference.
	gap
	cosine
	pearson
)

var measures = map[string]measure{"jaccard": jaccard, "cosine": cosine, "pearson": pearson}

func (m measure) width() int {
	return [...]int{jaccard: otherSize + 1, agreement: sumSigns + 1, gap: sumGap + 1, cosine: sumYY + 1, pearson: sumY + 1}[m]
}

// takes reports whether the measure counts a history entry.
func (m measure) takes(rated bool) bool { return rated || m <= agreement }

// overlaps reports whether the measure depends on the sizes of the two sides.
func (m measure) overlaps() bool { return m <= gap }

// add counts one shared entry, or with times −1 takes it back.
func (m measure) add(p pair, x, y, times float32) {
	p[common] += times
	switch m {
	case pearson:
		p[sumY] += times * y
		p[sumX] += times * x
		fallthrough
	case cosine:
		p[sumYY] += times * y * y
		p[sumXX] += times * x * x
		p[sumXY] += times * x * y
	case gap:
		p[sumGap] += times * (x - y)
	case agreement:
		if (x < 0) != (y < 0) {
			times = -times
		}
		p[sumSigns] += times
	case jaccard:
	}
}

// rounding is the share of a sum of squares below which a variance is only
// what float32 arithmetic has left behind.
const rounding = 1e-6

// similarity is the textbook value, or 0 where that is undefined. size is how
// many entries the pair's own side has.
func (m measure) similarity(p pair, size float32) float32 {
	n := p[common]
	if m.overlaps() {
		union := max(size+p[otherSize]-n, n, 1)
		if m == agreement {
			return p[sumSigns] / union
		}
		return n / union
	}
	xy, xx, yy := float64(p[sumXY]), float64(p[sumXX]), float64(p[sumYY])
	noise := rounding * (xx + yy)
	if m == pearson {
		if n < 2 {
			return 0
		}
		x, y, share := float64(p[sumX]), float64(p[sumY]), 1/float64(n)
		xy, xx, yy = xy-x*y*share, xx-x*x*share, yy-y*y*share
	}
	if xx <= noise || yy <= noise {
		return 0
	}
	return clamp(float32(xy / math.Sqrt(xx*yy)))
}

// clamp keeps a correlation in range. Its sums can disagree when a rating
// changes in a pair that was evicted after counting it, and has come back.
func clamp(s float32) float32 {
	switch {
	case s > 1:
		return 1
	case s < -1:
		return -1
	}
	return s
}

// A correlation keeps half its value with this many shared entries beyond the first.
const halfSupport = 100

// shrunk is the similarity, pulled towards 0 when little supports it.
func (m measure) shrunk(p pair, size float32) float32 {
	n := p[common]
	switch {
	case m.overlaps():
		// The union in the denominator does most of the shrinking already.
		return m.similarity(p, size) * n / (n + 1)
	case n < 2:
		return 0
	}
	return m.similarity(p, size) * (n - 1) / (n - 1 + halfSupport)
}

// promise decides which pairs a full row keeps. A correlation is given the
// benefit of one standard error, so that a young pair has time to prove itself.
func (m measure) promise(p pair, size float32) float32 {
	if m.overlaps() {
		return m.similarity(p, size)
	}
	return m.shrunk(p, size) + sqrt(p[common])/(p[common]+halfSupport)
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func abs(x float32) float32 { return float32(math.Abs(float64(x))) }
