package blend

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// The weights' one row holds how far each has moved from its prior, then each
// feature's mean influence, then the matrix of the weights' uncertainty.
const (
	parameters    = gates * features
	influenceAt   = parameters
	uncertaintyAt = influenceAt + features
	weightsWidth  = uncertaintyAt + parameters*parameters
)

const (
	// priorVariance is how far a weight is expected to be from its prior, squared.
	priorVariance = 0.03
	// drift is the variance that a weight gains with each lesson, so that it never stops following the stream.
	drift = 3e-6
)

const influenceStep = 1.0 / 128

// weights learns by an online Newton method. It keeps the inverse of the sum of
// the gradients' outer products, as a Kalman filter keeps a covariance. The
// features are strongly correlated, and plain gradient steps would need many
// times as many lessons.
type weights struct{ column *online.PairColumn }

func newWeights(s *online.Schema) weights {
	// A sparse row's head takes memory only where it exists. The mean of two
	// workers' rows cannot overshoot, and keeps the matrix positive definite.
	return weights{s.PairColumn(online.Pairs{
		Name: "blend weights", Head: weightsWidth,
		Merge: func(mine, _, theirs *table.Sparse) { table.Mean(mine.Head, nil, theirs.Head) },
	})}
}

// read writes each feature's weight under each gate.
func (w weights) read(into *[gates][features]float32) {
	w.column.Lock(online.Global)
	defer w.column.Unlock(online.Global)
	row := w.column.Row(online.Global)
	for g := range into {
		for f := range about {
			into[g][f] = about[f].prior[g]
		}
		if row != nil {
			kernel.Axpy(1, row.Head[g*features:(g+1)*features], into[g][:])
		}
	}
}

// learn takes one lesson. surprise is the chosen item's features less their
// expected values, and influence how much each moved that item's score.
func (w weights) learn(gate *[gates]float32, surprise, influence *[features]float32) {
	var gradient, step [parameters]float32
	for g := range gates {
		for f := range features {
			if !about[f].fixed {
				gradient[g*features+f] = gate[g] * surprise[f]
			}
		}
	}
	w.column.Lock(online.Global)
	defer w.column.Unlock(online.Global)
	fresh := w.column.Row(online.Global) == nil
	row := w.column.Edit(online.Global).Head
	matrix := row[uncertaintyAt:]
	for i := range parameters {
		line := matrix[i*parameters : (i+1)*parameters]
		if fresh || line[i]+drift > priorVariance {
			line[i] = max(line[i], priorVariance)
		} else {
			line[i] += drift
		}
		step[i] = kernel.Dot(line, gradient[:])
	}
	doubt := kernel.Dot(step[:], gradient[:])
	if !(doubt >= 0 && doubt < math.MaxFloat32) {
		return
	}
	// Sherman and Morrison's update, split evenly between both factors so that the matrix stays symmetric.
	root := float32(1 / math.Sqrt(float64(1+doubt)))
	kernel.Scale(root, step[:])
	for i, s := range step {
		kernel.Axpy(-s, step[:], matrix[i*parameters:])
	}
	kernel.Axpy(root, step[:], row)
	kernel.Axpby(influenceStep, influence[:], 1-influenceStep, row[influenceAt:])
}

// influence returns how much each feature has lately moved the scores of the items that users chose.
func (w weights) influence() (mean [features]float32) {
	w.column.Lock(online.Global)
	defer w.column.Unlock(online.Global)
	if row := w.column.Row(online.Global); row != nil {
		copy(mean[:], row.Head[influenceAt:])
	}
	return mean
}
