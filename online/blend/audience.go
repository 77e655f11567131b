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

func (m *Model) declareAudiences(s *online.Schema) {
	m.audiences = s.ItemColumn(online.Column{
		Name: "blend audience", Width: audienceWidth, Merge: table.Mean,
		Init: func(row []float32, _ online.Rand) { copy(row, noAudience[:]) },
	})
	m.hearing = online.NewTask(s, online.Routine[member]{Expect: func(x *member) { m.audiences.ExpectEdit(x.item) }, Do: m.hear})
}

// member is one event's part in an item's audience. Its own weight is where the row has heard.
type member struct {
	item  online.Item
	event audience
}

func (m *Model) learnAudience(u *online.User, s *online.Step) {
	event := audience{stage: kernel.Log(float32(1 + len(u.History()))), heard: min(abs(s.Weight), 1)}
	if u.Events() == 0 || s.Gap > visitGap || s.Gap == 0 && u.Idle() > visitGap {
		event[opener] = 1
	}
	switch {
	case s.Weight < 0:
		event[approval] = dislikeApproval
	case s.Rated:
		event[approval] = min(max((s.Rating-u.Scale.Mean)/u.Scale.Spread, 2*dislikeApproval), -2*dislikeApproval)
	}
	*m.hearing.Add(s) = member{s.Item, event}
}

func (m *Model) hear(x *member, _ *online.Scratch) {
	m.audiences.Lock(x.item)
	row := (*audience)(m.audiences.Edit(x.item))
	if row[heard] == noAudience[heard] {
		row[stage] = x.event[stage]
	}
	row[heard] = min(row[heard]+x.event[heard], audienceMemory)
	step := x.event[heard] / row[heard]
	for i := range heard {
		row[i] += step * (x.event[i] - row[i])
	}
	m.audiences.Unlock(x.item)
}

func (m *Model) audienceOf(item online.Item) audience {
	a := noAudience
	m.audiences.Lock(item)
	if row := m.audiences.Row(item); row != nil {
		a = audience(row)
	}
	m.audiences.Unlock(item)
	return a
}
