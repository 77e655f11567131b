package blend

import (
	"slices"

	"example.com/freshet/online"
)

// Explain splits an item's score, before the softmax, into terms. A feature that
// several of the user's items feed is shared out by what each of them gave.
func (m *Model) Explain(u *online.User, item online.Item) []online.Term {
	if u.Events() == 0 {
		return m.trends.Explain(u, item)
	}
	v := m.viewOf(u)
	items := append([]online.Item{item}, v.best...)
	m.describe(u, v, items)
	m.judge(u, v)
	var left [features]float32
	for f := range left {
		values := v.sheet.column(f)
		left[f] = v.weights[f] * values[0]
		// A count or an age means something only beside those of the other candidates.
		if part := about[f].part; len(values) > 1 && (part == partTrending || part == partAudience) {
			left[f] -= v.weights[f] * v.sheet.mean(f, 1)
		}
	}
	var terms []online.Term
	add := func(part string, because online.Item, value float32) {
		at := slices.IndexFunc(terms, func(t online.Term) bool { return t.Part == part && t.Because == because })
		if at >= 0 {
			terms[at].Value += value
		} else if value != 0 {
			terms = append(terms, online.Term{Part: part, Because: because, Value: value})
		}
	}

	all, sources := v.poll.Of(item), m.neighbors.Sources(u, item, &v.sources)
	for kind, f := range votes {
		if all[kind] > 0 {
			for _, source := range sources {
				add(partCovisit, source.Item, left[f]*source.Votes[kind]/all[kind])
			}
			left[f] = 0
		}
	}
	for _, term := range m.factors.Terms(u, item) {
		add(partFactors, term.Because, v.weights[fTaste]*term.Value)
	}
	left[fTaste] = 0
	for f, value := range left {
		add(about[f].part, online.NoItem, value)
	}
	return terms
}

// Shares says how much each part has lately done to lift the items that users
// then chose above the other candidates. The shares add up to 1.
func (m *Model) Shares() map[string]float32 {
	shares := map[string]float32{}
	for f, value := range m.weights.influence() {
		if !about[f].fixed {
			shares[about[f].part] += value
		}
	}
	var total float32
	for part, share := range shares {
		shares[part] = max(share, 0)
		total += shares[part]
	}
	if total == 0 {
		// Nothing is known yet of what helps.
		return map[string]float32{partTrending: 1.0 / 3, partCovisit: 1.0 / 3, partFactors: 1.0 / 3, partAudience: 0, partRepeats: 0}
	}
	for part := range shares {
		shares[part] /= total
	}
	return shares
}
