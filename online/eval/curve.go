package eval

import "math"

// A curve has between half this many points and all of them.
const curvePoints = 48

type mean struct {
	sum float64
	n   int64
}

// curve averages values over stretches of the log, which double in length as it goes on.
type curve struct {
	shift     uint
	stretches [curvePoints]mean
}

func (c *curve) add(position int64, value float64) {
	for position>>c.shift >= curvePoints {
		var merged [curvePoints]mean
		for i, m := range c.stretches {
			merged[i/2].sum += m.sum
			merged[i/2].n += m.n
		}
		c.stretches = merged
		c.shift++
	}
	m := &c.stretches[position>>c.shift]
	m.sum += value
	m.n++
}

func (c *curve) points(events int64, transform func(float64) float64) (points []Point) {
	for i, m := range c.stretches {
		if m.n > 0 {
			points = append(points, Point{min(int64(i+1)<<c.shift, events), transform(m.sum / float64(m.n))})
		}
	}
	return points
}

// ratingErrors adds up the errors of predicted ratings.
type ratingErrors struct {
	total    mean // of squares
	absolute float64
	curve    curve
}

func (e *ratingErrors) add(position int64, miss float64) {
	e.total.sum += miss * miss
	e.total.n++
	e.absolute += math.Abs(miss)
	e.curve.add(position, miss*miss)
}
