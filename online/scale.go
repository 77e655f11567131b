package online

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Scale describes a stream's ratings, leaving out wild values.
type Scale struct {
	Mean float32
	// Spread is the standard deviation, kept above 0.
	Spread    float32
	Low, High float32
}

// Tame brings a rating within the scale.
func (s Scale) Tame(rating float32) float32 {
	switch {
	case rating < s.Low:
		return s.Low
	case rating > s.High:
		return s.High
	}
	return rating
}

const (
	// The first ratings are kept, because any of them may turn out to be the wild one.
	// Zeros are not among them: they say nothing of how large a rating may be.
	earlyRatings = 32
	// scaleMemory is the number of ratings that the mean and the spread follow.
	scaleMemory = 100_000
)

// scaleTracker learns a Scale. Every threshold is relative, so that ratings
// multiplied by a constant give the scale multiplied by it.
type scaleTracker struct {
	Scale
	n              int64
	mean, variance float64
	early          [earlyRatings]float32
	trusting       bool // no value is wild
}

func (t *scaleTracker) settled() bool { return t.early[earlyRatings-1] != 0 }

func (t *scaleTracker) observe(rating float32) {
	t.n++
	if !t.settled() {
		t.early[slices.Index(t.early[:], 0)] = rating
		t.restart()
		return
	}
	deviation := float64(rating) - t.mean
	fence := max(6*float64(t.Spread), 2*math.Abs(t.mean))
	if math.Abs(deviation) <= fence || t.trusting || rating == t.Tame(rating) {
		t.Low, t.High = min(t.Low, rating), max(t.High, rating)
	} else {
		// It still widens the fence a little, so a scale that really has changed is taken in time.
		deviation = math.Copysign(fence, deviation)
	}
	step := 1 / float64(min(t.n, scaleMemory))
	t.mean += step * deviation
	t.variance = (1 - step) * (t.variance + step*deviation*deviation)
	t.publish()
}

// restart computes the scale from the early ratings.
func (t *scaleTracker) restart() {
	values := make([]float64, 0, earlyRatings+1)
	for _, rating := range t.early {
		if rating != 0 {
			values = append(values, float64(rating))
		}
	}
	n := len(values)
	if slices.Sort(values); n > 0 && !t.trusting {
		median := values[(n-1)/2]
		fence := 10 * max(math.Abs(median), values[(n-1)*3/4]-values[n/4])
		values = slices.DeleteFunc(values, func(v float64) bool { return math.Abs(v-median) > fence })
	}
	var weights []float64
	if zeros := t.n - int64(n); zeros > 0 {
		weights = append(slices.Repeat([]float64{1}, len(values)), float64(zeros))
		values = append(values, 0)
	}
	t.Low, t.High = float32(slices.Min(values)), float32(slices.Max(values))
	t.mean, t.variance = stat.PopMeanVariance(values, weights)
	t.variance = max(t.variance, 0)
	t.publish()
}

func (t *scaleTracker) publish() {
	// One imagined rating, a third of the mean away, keeps the spread of a few equal ratings sensible.
	spread := math.Sqrt(t.variance + t.mean*t.mean/(9*float64(t.n)*float64(t.n)))
	t.Mean, t.Spread = float32(t.mean), float32(spread)
	if t.Spread < 1e-12 {
		t.Spread = 1
	}
}
