package factor

const (
	biasSweeps = 6

	// Each ridge is the number of average ratings that the prior is worth.
	biasRidge        = 4
	sensitivityRidge = 10
	nicheRidge       = 20

	// These count items and users. A log may have no user with few ratings, and
	// the slope must not stretch from the others to a newcomer.
	newItemRidge = 2
	newUserRidge = 50
)

// fitBiases solves for the items' biases and the users' in turn, and leaves
// each rating's residual up to date.
func (s *solver) fitBiases(sweeps int) {
	for range sweeps {
		s.parallel(s.sumItems)
		s.solveItems()
		if s.terms.userBias {
			s.parallel(func(group int) { s.eachUser(group, s.solveUser) })
		}
		if s.terms.habits {
			s.solveNewUser()
		}
	}
	s.parallel(func(group int) {
		s.eachUser(group, func(u *fitUser) {
			for i := range u.ratings {
				r := &u.ratings[i]
				r.residual = r.value - s.levels.expect(u.rater, s.items[r.item].standing)
			}
		})
	})
}

// sumItems builds the normal equation of each bias in a block.
func (s *solver) sumItems(block int) {
	for i := block; i < len(s.items); i += s.blocks {
		s.items[i].sum, s.items[i].sq = 0, 0
	}
	for i := range s.users {
		if s.expects(s.users, i) {
			s.expect(s.users[i+usersAhead].inBlock(block), 0, noVector)
		}
		u := &s.users[i]
		slope := 1 + u.sensitivity
		for _, r := range u.inBlock(block) {
			it := &s.items[r.item]
			it.sum += slope * (r.value - s.levels.expect(u.rater, it.standing) + slope*it.bias)
			it.sq += slope * slope
		}
	}
}

// solveItems moves what the items have in common into the levels, and gives
// each item the rest.
func (s *solver) solveItems() {
	var fit line
	for i := range s.items {
		if it := &s.items[i]; it.sq > 0 {
			fit.add(it.novelty, it.sum/it.sq, it.sq/(it.sq+biasRidge))
		}
	}
	mean, newItem := fit.solve(s.terms.habits, newItemRidge)
	s.levels.mean += mean
	s.levels.newItem += newItem
	for i := range s.items {
		it := &s.items[i]
		it.bias = (it.sum - it.sq*(mean+newItem*it.novelty)) / (it.sq + biasRidge)
	}
}

// solveUser fits the bias, and the habits with it, by Gauss-Seidel on their
// three normal equations.
func (s *solver) solveUser(u *fitUser) {
	var n, b, o, bb, bo, oo, e, eb, eo float32
	stranger := rater{novelty: u.novelty}
	for _, r := range u.train {
		it := s.items[r.item].standing
		left := r.value - s.levels.expect(stranger, it)
		n, b, o = n+1, b+it.bias, o+it.obscurity
		bb, bo, oo = bb+it.bias*it.bias, bo+it.bias*it.obscurity, oo+it.obscurity*it.obscurity
		e, eb, eo = e+left, eb+left*it.bias, eo+left*it.obscurity
	}
	for range 4 {
		u.bias = (e - b*u.sensitivity - o*u.niche) / (n + biasRidge)
		if s.terms.habits {
			u.sensitivity = (eb - b*u.bias - bo*u.niche) / (bb + sensitivityRidge)
			u.niche = (eo - o*u.bias - bo*u.sensitivity) / (oo + nicheRidge)
		}
	}
}

// solveNewUser moves what the users have in common into the levels.
func (s *solver) solveNewUser() {
	trust := func(u *fitUser) float32 { return float32(len(u.train)) / float32(len(u.train)+biasRidge) }
	var fit line
	for i := range s.users {
		if u := &s.users[i]; len(u.train) > 0 {
			fit.add(u.novelty, u.bias/trust(u), trust(u))
		}
	}
	mean, newUser := fit.solve(true, newUserRidge)
	s.levels.mean += mean
	s.levels.newUser += newUser
	for i := range s.users {
		u := &s.users[i]
		u.bias -= trust(u) * (mean + newUser*u.novelty)
	}
}

// A line is a weighted regression of y on x, with a ridge that keeps it flat
// while there are few points.
type line struct{ w, x, y, xx, xy float64 }

func (l *line) add(x, y, weight float32) {
	l.w += float64(weight)
	l.x += float64(weight * x)
	l.y += float64(weight * y)
	l.xx += float64(weight * x * x)
	l.xy += float64(weight * x * y)
}

func (l *line) solve(sloped bool, ridge float64) (intercept, slope float32) {
	if l.w == 0 {
		return 0, 0
	}
	if sloped {
		slope = float32((l.xy - l.x*l.y/l.w) / (l.xx - l.x*l.x/l.w + ridge))
	}
	return float32((l.y - float64(slope)*l.x) / l.w), slope
}
