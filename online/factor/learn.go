package factor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

const (
	// Each rating adds this much variance, so that learning never stops.
	userBiasDrift = 6e-4
	itemBiasDrift = 5e-5
	ownDrift      = 4e-5
	qDrift        = 3e-4 // over all elements

	// The variances of p and q shrink faster than a linear model's would,
	// because each side's early steps follow the other's noise.
	ownShrink = 2
	qShrink   = 8

	moodKeep   = 0.875   // of the mood, from one rating to the next
	moodHalves = 600_000 // milliseconds

	// The steps do not cancel exactly, so a user who keeps changing their mind
	// about an item soon stops moving it.
	sharedChanges = 8

	noiseRatings = 48 // what the prior of a user's noise is worth
	tailFreedom  = 32 // of the Student t that errors follow
)

// Learn takes one event.
func (m *Model) Learn(u *online.User, s *online.Step) {
	switch {
	case m.deferred:
	case s.Rated:
		m.learnRating(u, s)
	case m.users.Row(u) != nil:
		m.learnClick(u, s)
	}
}

// Expect fetches the item's row, for a user who rates.
func (m *Model) Expect(u *online.User, item online.Item) {
	if u.Ratings() > 0 && !m.deferred {
		m.items.ExpectEdit(item)
	}
}

func (m *Model) learnClick(u *online.User, s *online.Step) {
	row := m.users.Edit(u)
	if m.habits {
		m.user(row).fade(moodLeft(max(s.Gap, u.Idle())))
	}
	if m.implicit && s.Earlier == nil {
		m.items.Lock(s.Item)
		m.join(row, userImplicit, len(u.History()), 1, m.items.Row(s.Item), itemY)
		m.items.Unlock(s.Item)
	}
}

func (m *Model) learnRating(u *online.User, s *online.Step) {
	first := m.users.Row(u) == nil
	row := m.users.Edit(u)
	user := m.user(row)
	changed := s.Earlier != nil && s.Earlier.Rated()
	teach := m.habits && !changed && user.levels.wants(s)
	if first || teach {
		user.levels = m.levels()
		teach = teach && user.levels.wants(s)
	}
	if m.factors() && (first && len(u.History()) > 0 || sweepDue(user, u)) {
		m.sweep(u, row, s.Trust)
	}
	if m.habits {
		user.fade(moodKeep * moodLeft(max(s.Gap, u.Idle())))
	}

	var f forecast
	m.items.Lock(s.Item)
	if itemRow := m.items.Edit(s.Item); changed {
		m.replace(&f, u, s, row, itemRow)
	} else {
		m.add(&f, u, s, row, itemRow)
	}
	m.items.Unlock(s.Item)

	if teach {
		m.teachLevels(&f)
	}
}

// add learns a user's first rating of an item.
func (m *Model) add(f *forecast, u *online.User, s *online.Step, row, itemRow []float32) {
	user, item := m.user(row), m.item(itemRow)
	m.forecast(f, u, s, row, itemRow)
	f.gain = f.miss * f.precision * (tailFreedom + 1) / (tailFreedom + f.miss*f.miss*f.precision)
	share := user.noise * f.precision
	user.noise += (share*(share*f.miss*f.miss+f.variance) - user.noise) / float32(u.Ratings()+noiseRatings)
	user.noise = max(user.noise, noisePrior/10)
	user.pending++
	item.ratings++
	m.moveBiases(f, user, item, f.residual)
	m.settleBiases(f, user, item)
	if !m.factors() {
		return
	}

	q := m.vector(itemRow, itemQ)
	if m.implicit {
		kernel.Axpy(f.gain, q, m.vector(row, userOwed))
	}
	var drift float32
	if m.own {
		drift = ownDrift
	}
	kernel.Correct(m.vector(row, userTaste), m.vector(row, userVariance), q, m.vector(itemRow, itemVariance),
		f.gain, ownShrink*f.precision, drift, qShrink*f.precision, qDrift/float32(m.k))
	if m.implicit && s.Earlier == nil {
		m.join(row, userImplicit, len(u.History()), 1, itemRow, itemY)
	}
	if m.explicit {
		s.Note = f.residual
		m.join(row, userExplicit, u.Ratings(), s.Note, itemRow, itemX)
	}
}

// replace learns a changed rating. The old one has been counted, so only the
// difference is, and no variance falls.
func (m *Model) replace(f *forecast, u *online.User, s *online.Step, row, itemRow []float32) {
	change := standard(u.Scale, s.Rating) - standard(u.Scale, s.Earlier.Rating)
	if m.explicit { // a rating must not help to predict itself
		m.rescale(row, userExplicit, 1, -s.Note*norm(u.Ratings()), m.vector(itemRow, itemX))
	}
	m.forecast(f, u, s, row, itemRow)
	// The prediction may not move away from the new rating, or past it, or many
	// changes could add up to anything.
	reach := f.miss / f.variance
	f.gain = min(max(change*f.precision, min(reach, 0)), max(reach, 0))
	shared := s.Earlier.Repeats() < sharedChanges
	if !shared {
		f.itemCov = 0
	}
	m.moveBiases(f, m.user(row), m.item(itemRow), change)
	if m.factors() {
		taste, tasteVariance, q := m.vector(row, userTaste), m.vector(row, userVariance), m.vector(itemRow, itemQ)
		if shared {
			kernel.Correct(taste, tasteVariance, q, m.vector(itemRow, itemVariance), f.gain, 0, 0, 0, 0)
		} else {
			kernel.AddProduct(f.gain, tasteVariance, q, taste)
		}
	}
	if m.explicit {
		s.Note += change
		m.rescale(row, userExplicit, 1, s.Note*norm(u.Ratings()), m.vector(itemRow, itemX))
	}
}

// join adds weight times one of an item's vectors to a user's sum over n items.
// An item without a row counts as zeros.
func (m *Model) join(row []float32, sum, n int, weight float32, itemRow []float32, which int) {
	after := norm(n + 1)
	keep := after * sqrt(float32(n))
	if itemRow == nil {
		m.rescale(row, sum, keep, 0, m.vector(row, sum))
		return
	}
	m.rescale(row, sum, keep, weight*after, m.vector(itemRow, which))
}

// rescale sets one of a user's sums to keep·sum + weight·v, and their taste to match.
func (m *Model) rescale(row []float32, which int, keep, weight float32, v []float32) {
	taste, sum := m.vector(row, userTaste), m.vector(row, which)
	kernel.Axpy(-1, sum, taste)
	kernel.Axpby(weight, v, keep, sum)
	kernel.Axpy(1, sum, taste)
}

// moodLeft is the share of a mood that outlasts a pause.
func moodLeft(milliseconds int64) float32 { return moodHalves / (moodHalves + float32(milliseconds)) }

// fade lets the mood drift back towards its prior.
func (u *userState) fade(keep float32) {
	const negligible = 1e-9 // and on the way to denormal numbers, which are slow
	u.mood *= keep
	u.biasMoodCov *= keep
	u.moodVar = moodPrior + keep*keep*(u.moodVar-moodPrior)
	if u.biasMoodCov > -negligible && u.mood*u.mood < negligible*negligible {
		u.mood, u.biasMoodCov = 0, 0
	}
}
