// Package ridge solves small sparse ridge regressions:
//
//	minimise Σ_r (y_r − w·x_r)² + Σ_f λ_f w_f²
//
// It uses conjugate gradients with a diagonal preconditioner, so a pass costs
// O(values) and the features' scales do not matter.
package ridge

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Problem is a regression in the making. It keeps its memory from one to the next.
type Problem struct {
	penalties []float64
	values    []value
	ends      []int // where each row's values end
	targets   []float64
	work      []float64
}

type value struct {
	feature int32
	x       float32
}

// Reset empties the problem.
func (p *Problem) Reset() {
	p.penalties, p.values, p.ends, p.targets = p.penalties[:0], p.values[:0], p.ends[:0], p.targets[:0]
}

// Feature adds a feature with its penalty λ, and returns its number.
func (p *Problem) Feature(penalty float64) int {
	p.penalties = append(p.penalties, penalty)
	return len(p.penalties) - 1
}

// Penalize adds to a feature's penalty.
func (p *Problem) Penalize(feature int, penalty float64) { p.penalties[feature] += penalty }

// Set gives a feature its value in the row that is being written, at most once.
func (p *Problem) Set(feature int, x float32) { p.values = append(p.values, value{int32(feature), x}) }

// Values is the number of values that have been set.
func (p *Problem) Values() int { return len(p.values) }

// EndRow closes a row with its target.
func (p *Problem) EndRow(y float32) {
	p.ends, p.targets = append(p.ends, len(p.values)), append(p.targets, float64(y))
}

// Solve returns the weights, which are valid until the next call, and the
// passes made. It stops early when the gradient has shrunk to tolerance times its first length.
func (p *Problem) Solve(maxPasses int, tolerance float64) (weights []float64, passes int) {
	n := len(p.penalties)
	p.work = slices.Grow(p.work[:0], 6*n)[:6*n]
	clear(p.work)
	part := func(i int) []float64 { return p.work[i*n : (i+1)*n] }
	weights, residual, diagonal, scaled, direction, image := part(0), part(1), part(2), part(3), part(4), part(5)

	for f, penalty := range p.penalties {
		diagonal[f] = penalty + 1e-100 // a feature may have neither values nor a penalty
	}
	start := 0
	for r, end := range p.ends {
		for _, v := range p.values[start:end] {
			residual[v.feature] += float64(v.x) * p.targets[r]
			diagonal[v.feature] += float64(v.x) * float64(v.x)
		}
		start = end
	}
	size := floats.Dot(residual, floats.DivTo(direction, residual, diagonal))
	for enough := size * tolerance * tolerance; passes < maxPasses && size > enough; passes++ {
		p.multiply(image, direction)
		curvature := floats.Dot(direction, image)
		if curvature <= 0 {
			break
		}
		floats.AddScaled(weights, size/curvature, direction)
		floats.AddScaled(residual, -size/curvature, image)
		next := floats.Dot(residual, floats.DivTo(scaled, residual, diagonal))
		floats.AddScaledTo(direction, scaled, next/size, direction)
		size = next
	}
	return weights, passes
}

// multiply writes (XᵀX + Λ) w.
func (p *Problem) multiply(out, w []float64) {
	floats.MulTo(out, p.penalties, w)
	start := 0
	for _, end := range p.ends {
		var dot float64
		for _, v := range p.values[start:end] {
			dot += w[v.feature] * float64(v.x)
		}
		for _, v := range p.values[start:end] {
			out[v.feature] += dot * float64(v.x)
		}
		start = end
	}
}
