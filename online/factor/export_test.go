package factor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

// Parameter is a value that a rating moves, and the length of its step.
type Parameter struct {
	Name  string
	Value *float32
	Step  float32
}

// Parameters lists what the Kalman step moves for a user and an item that have rows.
func (m *Model) Parameters(u *online.User, item online.Item) []Parameter {
	row, itemRow := m.users.Row(u), m.items.Row(item)
	user, it := m.user(row), m.item(itemRow)
	list := []Parameter{
		{"b_i", &it.bias, it.biasVar},
		{"sensitivity", &user.sensitivity, user.sensitivityVar},
		{"niche", &user.niche, user.nicheVar},
	}
	for f := range m.k {
		list = append(list,
			Parameter{"p", &m.vector(row, userTaste)[f], m.vector(row, userVariance)[f]},
			Parameter{"q", &m.vector(itemRow, itemQ)[f], m.vector(itemRow, itemVariance)[f]})
	}
	return list
}

// Y and X return an item's vectors, and Owed a user's pending steps on them.
func (m *Model) Y(item online.Item) []float32  { return m.vector(m.items.Row(item), itemY) }
func (m *Model) X(item online.Item) []float32  { return m.vector(m.items.Row(item), itemX) }
func (m *Model) Owed(u *online.User) []float32 { return m.vector(m.users.Row(u), userOwed) }

// HasRow reports whether the model stores anything for a user.
func (m *Model) HasRow(u *online.User) bool { return m.users.Row(u) != nil }

// Resum adds up the user's sums from their terms, as the formula does.
func (m *Model) Resum(u *online.User) {
	row := m.users.Row(u)
	if m.explicit {
		m.rescale(row, userExplicit, 0, 0, m.vector(row, userExplicit))
	}
	m.rescale(row, userImplicit, 0, 1, m.guessTaste(u, 0))
}

// LearnByTheBook is Learn for SVD++ at a cost that grows with the history: it
// adds up the sum before each rating, and moves every y straight after it.
func (m *Model) LearnByTheBook(u *online.User, s *online.Step) {
	if m.HasRow(u) {
		m.Resum(u)
	}
	m.Learn(u, s)
	for _, entry := range u.History() {
		row := m.items.Edit(entry.Item)
		kernel.Axpy(m.item(row).sumStep()*norm(len(u.History())), m.Owed(u), m.vector(row, itemY))
	}
	clear(m.Owed(u))
}

// Sweep hands over the user's pending steps now.
func (m *Model) Sweep(u *online.User) { m.sweep(u, m.users.Edit(u), 0) }

// SumStep is the length of the latest step on an item's y and x.
func (m *Model) SumStep(item online.Item) float32 { return m.item(m.items.Row(item)).sumStep() }

// SweepKeep is the decay of y and x in a sweep.
const SweepKeep = sweepKeep
