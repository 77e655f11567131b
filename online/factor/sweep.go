package factor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

const (
	minSweepRatings = 4
	// sweepAhead is how many items early a row is fetched.
	sweepAhead = 4

	sweepStep   = 0.04  // for y and x
	sweepKeep   = 0.999 // their L2 decay
	sweepSettle = 0.016 // how fast their steps shorten

	// A second look at a rating counts for less than the first.
	replayFactors = 0.3
	replayBias    = 0.15
)

// sweepDue reports whether enough ratings have come to pay for a sweep: at most
// two items' work each.
func sweepDue(user *userState, u *online.User) bool {
	return user.pending >= minSweepRatings && 2*int(user.pending) >= len(u.History())
}

func (it *itemState) sumStep() float32 { return sweepStep / sqrt(1+sweepSettle*it.sweeps) }

// sweep visits each item in the user's history. It hands y and x the steps that
// they are owed, and adds them up afresh, since other users move them too. It
// also takes another step on each rated item, now that more is known of the user.
func (m *Model) sweep(u *online.User, row []float32, trust float32) {
	user, history, notes := m.user(row), u.History(), u.Notes()
	taste, who := m.vector(row, userTaste), user.rater(u.Ratings())
	precision := trust / (user.noise + 0.3) // about what the model adds
	implicitWeight, explicitWeight := norm(len(history)), norm(u.Ratings())
	var owed, implicit, explicit []float32
	if m.implicit {
		owed, implicit = m.vector(row, userOwed), u.Scratch(m.k)
	}
	if m.explicit {
		explicit = u.Scratch(m.k)
	}
	for j := range history {
		if j+sweepAhead < len(history) {
			m.items.ExpectEdit(history[j+sweepAhead].Item)
		}
		entry := &history[j]
		if !m.implicit && !entry.Rated() {
			continue
		}
		m.items.Lock(entry.Item)
		itemRow := m.items.Edit(entry.Item)
		item := m.item(itemRow)
		if entry.Rated() {
			q := m.vector(itemRow, itemQ)
			e := standard(u.Scale, entry.Rating) - user.levels.expect(who, item.standing()) - kernel.Dot(taste, q)
			kernel.AddProduct(replayFactors*precision*e, m.vector(itemRow, itemVariance), taste, q)
			if m.userBias {
				item.bias += replayBias * precision * e * item.biasVar
			}
		}
		if m.implicit {
			item.sweeps++
			step := item.sumStep()
			y := m.vector(itemRow, itemY)
			kernel.Axpby(step*implicitWeight, owed, sweepKeep, y)
			kernel.Axpy(implicitWeight, y, implicit)
			if m.explicit && entry.Rated() {
				x, weight := m.vector(itemRow, itemX), explicitWeight*notes[j]
				kernel.Axpby(step*weight, owed, sweepKeep, x)
				kernel.Axpy(weight, x, explicit)
			}
		}
		m.items.Unlock(entry.Item)
	}
	user.pending = 0
	clear(owed)
	if m.implicit {
		m.rescale(row, userImplicit, 0, 1, implicit)
	}
	if m.explicit {
		m.rescale(row, userExplicit, 0, 1, explicit)
	}
}
