package factor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/table"
)

const (
	levelStep = 7e-4
	moodStep  = 0.008
	// After this many ratings the levels learn from a sample, so that threads
	// seldom meet at their lock.
	youngLevels = 1 << 15
	levelSample = 8
)

// wants reports whether the levels should learn from a step.
func (l *levels) wants(s *online.Step) bool {
	return l.ratings < youngLevels || table.Mix(s.Seq)%levelSample == 0
}

// moody is the weight of a mood, and of the drift of a user's bias.
func (l *levels) moody() float32 { return 1 - l.steady }

// levels returns the shared levels.
func (m *Model) levels() (l levels) {
	m.shared.Lock(online.Global)
	if row := m.shared.Row(online.Global); row != nil {
		l = *view[levels](row)
	}
	m.shared.Unlock(online.Global)
	return l
}

// teachLevels takes a gradient step. The error must come from the levels as
// they are now: steps from many users' old copies would add up and overshoot.
func (m *Model) teachLevels(f *forecast) {
	m.shared.Lock(online.Global)
	l := view[levels](m.shared.Edit(online.Global))
	l.mean += levelStep * f.gain
	l.newUser += levelStep * f.gain * f.who.novelty
	l.newItem += levelStep * f.gain * f.what.novelty
	l.steady = min(max(l.steady-moodStep*f.gain*f.mood, -0.5), 0.8)
	l.ratings++
	m.shared.Unlock(online.Global)
}
