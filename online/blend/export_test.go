package blend

import "example.com/freshet/online"

// Without builds a blend in which one part learns nothing, to measure what that part adds.
func Without(part string) func(*online.Schema) online.Model {
	return func(s *online.Schema) online.Model { return lacking{New(s).(*Model), part} }
}

type lacking struct {
	*Model
	part string
}

func (m lacking) Learn(u *online.User, s *online.Step) {
	events := m.items.Events(s.Item)
	if m.part != "weights" {
		m.learnWeights(u, s)
	}
	if m.part != partTrending {
		m.trends.Learn(u, s)
	}
	if m.part != partAudience {
		m.learnAudience(u, s)
	}
	if m.part != partCovisit {
		m.neighbors.Learn(u, s, window(events, s.Seq))
	}
	if m.part != partFactors {
		m.factors.Factors.Learn(u, s, draws(events, s.Seq))
	}
	m.ratings.Learn(u, s)
}
