package rank

import "example.com/freshet/online"

// Parameter is a run of learned values, with the sum of squares that sets their step.
type Parameter struct {
	Name   string
	Values []float32
	// Step returns the size of the latest step, for each unit of gradient.
	Step func() float32
}

// Parameters returns all that a step for this user and these items can change.
func (f *Factors) Parameters(u *online.User, targets []online.Item) []Parameter {
	vector := func(name string, row []float32, step float32) Parameter {
		return Parameter{name, row[:f.k], func() float32 { return step * inverseRoot(row[f.k+squaresAt]+firstSquares) }}
	}
	all := []Parameter{vector("p", f.users.Edit(u), userStep)}
	for _, s := range sources(u, online.NoItem, contextSize, nil) {
		all = append(all, vector("y", f.implicit.Edit(s.item), itemStep))
	}
	for _, item := range targets {
		row := f.targets.Edit(item)
		all = append(all, vector("q", row, itemStep), Parameter{"b", row[f.k+biasAt:][:1], func() float32 {
			return biasStep * inverseRoot(row[f.k+biasSquaresAt]+1)
		}})
	}
	return all
}
