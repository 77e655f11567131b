package table

import (
	"math"
	"slices"
	"time"
)

// Decay keeps sums that fade with stream time, at several half-lives side by
// side, without touching them as time passes. A row starts with a stamp
// (IntWidth values). Its sums are stored as of that stamp, and later additions
// are boosted instead. Stamps lie on a grid that all rows share, so one set of
// boosts serves every row that an event touches.
type Decay struct {
	rates  []float64 // halvings a millisecond
	period int64
}

// decayPeriod is the grid's step, in shortest half-lives. It bounds a boost at 2^decayPeriod.
const decayPeriod = 24

// NewDecay returns a decay with one lane for each half-life.
func NewDecay(halfLives ...time.Duration) *Decay {
	d := &Decay{period: decayPeriod * slices.Min(halfLives).Milliseconds()}
	for _, h := range halfLives {
		d.rates = append(d.rates, 1/float64(h.Milliseconds()))
	}
	return d
}

// Lanes is the number of half-lives.
func (d *Decay) Lanes() int { return len(d.rates) }

// Stamp returns the stamp that a row has when it is written at this time.
func (d *Decay) Stamp(now int64) int64 { return now - now%d.period }

// Factors writes, for each lane, what a sum as of from is multiplied by to be
// as of to. Factors(stamp, now) reads a row; Factors(now, stamp) gives the boosts.
func (d *Decay) Factors(from, to int64, out []float32) {
	for i, rate := range d.rates {
		out[i] = float32(math.Exp2(min(float64(from-to)*rate, 2*decayPeriod)))
	}
}

// Restamp moves a row on to a later stamp. Each of runs holds sums that cycle
// through the lanes. It does nothing to a row that is at that stamp or past it.
func (d *Decay) Restamp(row []float32, stamp int64, runs ...[]float32) {
	from := Int(row)
	if from >= stamp {
		return
	}
	PutInt(row, stamp)
	for lane, rate := range d.rates {
		factor := float32(math.Exp2(float64(from-stamp) * rate))
		for _, sums := range runs {
			for i := lane; i < len(sums); i += len(d.rates) {
				// Denormal numbers are slow, and mean nothing here.
				if sums[i] *= factor; sums[i] < 1e-30 && sums[i] > -1e-30 {
					sums[i] = 0
				}
			}
		}
	}
}

// Merge is the rule for a dense row: a stamp, then sums that cycle through the lanes.
func (d *Decay) Merge(mine, base, theirs []float32) {
	stamp := max(Int(mine), Int(theirs))
	for _, row := range [][]float32{mine, base, theirs} {
		d.Restamp(row, stamp, row[IntWidth:])
	}
	Sum(mine[IntWidth:], base[IntWidth:], theirs[IntWidth:])
}

// MergeSparse wraps a rule for rows whose head is such a dense row and whose
// entries are sums too, so that the rule sees all three at one stamp.
func (d *Decay) MergeSparse(rule SparseMerge) SparseMerge {
	return func(mine, base, theirs *Sparse) {
		stamp := max(Int(mine.Head), Int(theirs.Head))
		for _, row := range []*Sparse{mine, base, theirs} {
			d.Restamp(row.Head, stamp, row.Head[IntWidth:], row.Values)
		}
		rule(mine, base, theirs)
	}
}
