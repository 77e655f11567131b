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

	noiseRatings = 48 // what the prior of a user's noise is worth
	tailFreedom  = 32 // of the Student t that errors follow
)

// Learn takes one event.
func (m *Model) Learn(u *online.User, s *online.Step) {
	switch {
	case s.Rated:
		m.learnRating(u, s)
	case m.users.Row(u) != nil:
		m.learnClick(u, s)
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
	teach := m.habits && user.levels.wants(s)
	if first || teach {
		user.levels = m.levels()
		teach = teach && user.levels.wants(s)
	}
	if m.factors() && (first && len(u.History()) > 0 || sweepDue(user, u)) {
		m.sweep(u, row, s.Trust)
	}
	user.pending++
	if m.habits {
		user.fade(moodKeep * moodLeft(max(s.Gap, u.Idle())))
	}

	changed := s.Earlier != nil && s.Earlier.Rated()
	m.items.Lock(s.Item)
	item := m.items.Edit(s.Item)
	if m.explicit && changed { // a rating must not help to predict itself
		m.rescale(row, userExplicit, 1, -s.Note*norm(u.Ratings()), m.vector(item, itemX))
	}
	itemRatings, mood := m.item(item).ratings, user.mood
	residual, gain := m.correct(u, s, row, item, changed)
	if m.implicit && s.Earlier == nil {
		m.join(row, userImplicit, len(u.History()), 1, item, itemY)
	}
	if m.explicit {
		if changed {
			s.Note += change(u, s)
			m.rescale(row, userExplicit, 1, s.Note*norm(u.Ratings()), m.vector(item, itemX))
		} else {
			m.join(row, userExplicit, u.Ratings(), residual, item, itemX)
			s.Note = residual
		}
	}
	m.items.Unlock(s.Item)

	if teach {
		m.teachLevels(gain, novelty(float32(u.Ratings())), novelty(itemRatings), mood)
	}
}

// correct takes the Kalman step for a rating, and returns r − b_ui as it was
// before, and the error over its variance.
func (m *Model) correct(u *online.User, s *online.Step, row, itemRow []float32, changed bool) (residual, gain float32) {
	user, item := m.user(row), m.item(itemRow)
	who, what := user.rater(u.Ratings()), item.standing()
	residual = standard(u.Scale, s.Rating) - user.levels.expect(who, what)

	var dot, variance float32
	if m.factors() {
		dot, variance = kernel.Forecast(m.vector(row, userTaste), m.vector(row, userVariance),
			m.vector(itemRow, itemQ), m.vector(itemRow, itemVariance))
	}
	// Each cov is the covariance of a parameter with the prediction.
	slope, moody := 1+user.sensitivity, 1-user.levels.steady
	biasCov, moodCov := user.biasVar+moody*user.biasMoodCov, moody*user.moodVar+user.biasMoodCov
	sensitivityCov, nicheCov, itemCov := user.sensitivityVar*what.bias, user.nicheVar*what.obscurity, item.biasVar*slope
	variance += biasCov + moodCov*moody + sensitivityCov*what.bias + nicheCov*what.obscurity + itemCov*slope
	precision := s.Trust / (user.noise + s.Trust*variance)

	// news scales the fall in variance, and fresh the drift.
	var news, fresh float32
	surprise, e := residual, residual-moody*user.mood-dot
	if changed {
		// The old rating has been counted, so only the difference is.
		surprise = change(u, s)
		gain = surprise * precision
	} else {
		gain, news, fresh = e*precision*(tailFreedom+1)/(tailFreedom+e*e*precision), precision, 1
		share := user.noise * precision
		user.noise += (share*(share*e*e+variance) - user.noise) / float32(u.Ratings()+noiseRatings)
		user.noise = max(user.noise, noisePrior/10)
		item.ratings++
	}

	if m.userBias {
		user.bias += biasCov * gain
		user.biasVar += fresh*moody*moody*userBiasDrift - biasCov*biasCov*news
		item.bias += itemCov * gain
		item.biasVar += fresh*itemBiasDrift - itemCov*itemCov*news
	} else {
		item.bias += surprise / (item.ratings + biasRidge) // a running mean, whatever the factors say
	}
	if m.habits {
		user.mood += moodCov * gain
		user.moodVar -= moodCov * moodCov * news
		user.biasMoodCov -= biasCov * moodCov * news
		user.sensitivity += sensitivityCov * gain
		user.sensitivityVar -= sensitivityCov * sensitivityCov * news
		user.niche += nicheCov * gain
		user.nicheVar -= nicheCov * nicheCov * news
	}
	if m.factors() {
		m.correctFactors(row, itemRow, gain, news, fresh)
	}
	return residual, gain
}

// change is how far a rating is from the one that it replaces.
func change(u *online.User, s *online.Step) float32 {
	return standard(u.Scale, s.Rating) - standard(u.Scale, s.Earlier.Rating)
}

func (m *Model) correctFactors(row, itemRow []float32, gain, news, fresh float32) {
	q := m.vector(itemRow, itemQ)
	if m.implicit {
		kernel.Axpy(gain, q, m.vector(row, userOwed))
	}
	var drift float32
	if m.own {
		drift = fresh * ownDrift
	}
	kernel.Correct(m.vector(row, userTaste), m.vector(row, userVariance), q, m.vector(itemRow, itemVariance),
		gain, ownShrink*news, drift, qShrink*news, fresh*qDrift/float32(m.k))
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
