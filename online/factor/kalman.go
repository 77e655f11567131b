package factor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

// A forecast is the model's view of a rating before it is learned.
type forecast struct {
	who       rater
	what      standing
	mood      float32
	residual  float32 // the rating less b_ui
	miss      float32 // the rating less the whole prediction
	variance  float32 // of the prediction
	precision float32 // of the miss
	gain      float32 // the miss that is to be learned, times its precision

	// The covariance of each scalar with the prediction.
	biasCov, moodCov, sensitivityCov, nicheCov, itemCov float32
}

// forecast fills in all of f but its gain.
func (m *Model) forecast(f *forecast, u *online.User, s *online.Step, row, itemRow []float32) {
	user, item := m.user(row), m.item(itemRow)
	var dot, variance float32
	if m.factors() {
		dot, variance = kernel.Forecast(m.vector(row, userTaste), m.vector(row, userVariance),
			m.vector(itemRow, itemQ), m.vector(itemRow, itemVariance))
	}
	who, what := user.rater(u.Ratings()), item.standing()
	slope, moody := 1+user.sensitivity, user.levels.moody()
	f.who, f.what, f.mood = who, what, user.mood
	f.residual = standard(u.Scale, s.Rating) - user.levels.expect(who, what)
	f.miss = f.residual - moody*user.mood - dot

	f.biasCov = user.biasVar + moody*user.biasMoodCov
	f.moodCov = moody*user.moodVar + user.biasMoodCov
	f.sensitivityCov = user.sensitivityVar * what.bias
	f.nicheCov = user.nicheVar * what.obscurity
	f.itemCov = item.biasVar * slope
	f.variance = f.biasCov + f.moodCov*moody + f.itemCov*slope +
		f.sensitivityCov*what.bias + f.nicheCov*what.obscurity + variance
	f.precision = s.Trust / (user.noise + s.Trust*f.variance)
}

// moveBiases takes the scalars' steps. Added is what the rating adds to the
// total of the item's residuals.
func (m *Model) moveBiases(f *forecast, user *userState, item *itemState, added float32) {
	if !m.userBias {
		item.bias += added / (item.ratings + biasRidge) // a running mean, whatever the factors say
		return
	}
	item.bias += f.itemCov * f.gain
	user.bias += f.biasCov * f.gain
	user.mood += f.moodCov * f.gain
	user.sensitivity += f.sensitivityCov * f.gain
	user.niche += f.nicheCov * f.gain
}

// settleBiases lowers the scalars' variances by what a rating has told.
func (m *Model) settleBiases(f *forecast, user *userState, item *itemState) {
	item.biasVar += itemBiasDrift - f.itemCov*f.itemCov*f.precision
	if !m.userBias {
		return
	}
	moody := user.levels.moody()
	user.biasVar += moody*moody*userBiasDrift - f.biasCov*f.biasCov*f.precision
	user.moodVar -= f.moodCov * f.moodCov * f.precision
	user.biasMoodCov -= f.biasCov * f.moodCov * f.precision
	user.sensitivityVar -= f.sensitivityCov * f.sensitivityCov * f.precision
	user.nicheVar -= f.nicheCov * f.nicheCov * f.precision
}
