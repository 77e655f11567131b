package blend

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// An item's audience row holds running means over its events.
const (
	// opener is 1 for an event that starts a visit: the front page, not a link from another item.
	opener = iota
	// stage is the logarithm of the length of the user's history: beginners' items differ from experts'.
	stage
	// approval is a rating's distance from the mean, in spreads.
	approval
	// heard is the weight behind the means.
	heard
	audienceWidth
)

const (
	audienceMemory = 50
	// visitGap is the pause that starts a new visit, in milliseconds.
	visitGap = 30 * 60 * 1000
	// A dislike approves as much as a rating this far from the mean.
	dislikeApproval = -2
)

type audience = [audienceWidth]float32

// noAudience is what an item starts from, with the weight of two events.
var noAudience = audience{opener: 0.3, stage: 1.5, heard: 2}

func newAudiences(s *online.Schema) *online.ItemColumn {
	return s.ItemColumn(online.Column{
		Name: "blend audience", Width: audienceWidth, Merge: table.Mean,
		Init: func(row []float32, _ online.Rand) { copy(row, noAudience[:]) },
	})
}

// learnAudience also returns the number of the item's earlier events, which is under the same lock.
func (m *Model) learnAudience(u *online.User, s *online.Step) (events int64) {
	event := audience{stage: kernel.Log(float32(1 + len(u.History())))}
	if u.Events() == 0 || s.Gap > visitGap || s.Gap == 0 && u.Idle() > visitGap {
		event[opener] = 1
	}
	switch {
	case s.Weight < 0:
		event[approval] = dislikeApproval
	case s.Rated:
		event[approval] = min(max((s.Rating-u.Scale.Mean)/u.Scale.Spread, 2*dislikeApproval), -2*dislikeApproval)
	}
	weight := min(max(s.Weight, -s.Weight), 1)
	m.audiences.Lock(s.Item)
	row := (*audience)(m.audiences.Edit(s.Item))
	if row[heard] == noAudience[heard] {
		row[stage] = event[stage]
	}
	row[heard] = min(row[heard]+weight, audienceMemory)
	step := weight / row[heard]
	for i := range heard {
		row[i] += step * (event[i] - row[i])
	}
	events = m.items.Events(s.Item)
	m.audiences.Unlock(s.Item)
	return events
}

// audienceOf returns an item's row for reading. The caller holds the item's lock.
func (m *Model) audienceOf(item online.Item) *audience {
	if row := m.audiences.Row(item); row != nil {
		return (*audience)(row)
	}
	return &noAudience
}
