package factor

import (
	"math/rand/v2"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

// Defer stops online learning until the next refit, which starts from nothing anyway.
func (m *Model) Defer() { m.deferred = true }

// Refit fits the model to all histories at once, and leaves it ready to go on
// learning online. If the context ends first, the model stays as it was.
func (m *Model) Refit(r *online.Refit) {
	m.deferred = false
	users, items, fits := m.collect(r)
	if len(users) == 0 {
		return
	}
	k := 0
	if m.factors() {
		k = m.k
	}
	s := newSolver(m.terms, k, m.threads, len(items), fits)
	passes, err := s.solve(r.Context, r.Epochs, m.seed)
	if err != nil {
		return
	}
	r.Passes = max(r.Passes, passes)
	s.parallel(func(group int) { s.eachUser(group, s.gather) })
	s.levels.steady = 0.4 // the refit says nothing of moods, so start between the extremes
	*view[levels](m.shared.Edit(online.Global)) = s.levels
	tasteSquares, qSquares := s.meanSquares()
	m.keepItems(r, s, items, tasteSquares)
	for i := range r.Users {
		if u := &r.Users[i]; u.Ratings() == 0 && m.users.Row(u) != nil {
			m.restartUser(u) // their ratings have all dropped out of the history
		}
	}
	s.parallel(func(share int) {
		for i, end := share*len(users)/s.blocks, (share+1)*len(users)/s.blocks; i < end; i++ {
			online.ExpectUsers(users[i:end])
			s.expectBiases(fits, i)
			m.keepUser(users[i], s, &fits[i], items, qSquares)
		}
	})
}

// collect gathers the histories of the users who have rated, in random order.
// Items are numbered as they turn up, so slots make no difference.
func (m *Model) collect(r *online.Refit) (users []*online.User, items []online.Item, fits []fitUser) {
	total := 0
	for i := range r.Users {
		if u := &r.Users[i]; u.Ratings() > 0 {
			users, total = append(users, u), total+u.Ratings()
		}
	}
	rand.New(rand.NewPCG(m.seed, 0)).Shuffle(len(users), func(i, j int) { users[i], users[j] = users[j], users[i] })
	numbers := make([]int32, r.Slots) // 1 more than each item's number
	ratings := make([]fitRating, 0, total)
	fits = make([]fitUser, len(users))
	for i, u := range users {
		online.ExpectUsers(users[i:])
		first := len(ratings)
		for _, entry := range u.History() {
			if !entry.Rated() && !m.implicit {
				continue
			}
			if numbers[entry.Item] == 0 {
				items = append(items, entry.Item)
				numbers[entry.Item] = int32(len(items))
			}
			if item := numbers[entry.Item] - 1; entry.Rated() {
				ratings = append(ratings, fitRating{item: item, value: standard(r.Scale, entry.Rating)})
			} else {
				fits[i].clicks = append(fits[i].clicks, item)
			}
		}
		fits[i].ratings = ratings[first:]
	}
	return users, items, fits
}

// meanSquares returns the mean over all ratings of the square of each element of taste and of q.
func (s *solver) meanSquares() (taste, q []float32) {
	taste, q = make([]float32, s.k), make([]float32, s.k)
	total := float32(s.ratings)
	for i := range s.users {
		u := &s.users[i]
		kernel.AddProduct(float32(len(u.ratings))/total, u.taste, u.taste, taste)
	}
	for i := range s.items {
		it := &s.items[i]
		kernel.AddProduct(it.ratings/total, it.q, it.q, q)
	}
	return taste, q
}

// settled returns the variance that online learning would have reached after so
// much evidence: the sum of the squared slopes of the ratings.
func settled(prior, evidence float32) float32 { return prior / (1 + prior*evidence/noisePrior) }

func (m *Model) keepItems(r *online.Refit, s *solver, items []online.Item, tasteSquares []float32) {
	// An item that is in no history any more starts again: its factors' basis is gone.
	for _, item := range r.Items {
		if m.items.Row(item) != nil {
			row := m.items.Edit(item)
			clear(row)
			m.startItem(row, online.NewRand(m.seed, m.catalog.Key(item)))
		}
	}
	for i, item := range items {
		fit, row := &s.items[i], m.items.Edit(item)
		*m.item(row) = itemState{
			bias: fit.bias + fit.offset, biasVar: settled(itemBiasPrior, fit.ratings),
			ratings: fit.ratings, sweeps: refitSweeps * (1 + fit.ratings),
		}
		if !m.factors() {
			continue
		}
		copy(m.vector(row, itemQ), fit.q)
		for f, square := range tasteSquares {
			m.vector(row, itemVariance)[f] = settled(qPrior/float32(m.k), qShrink*fit.ratings*square)
		}
		if m.implicit {
			copy(m.vector(row, itemY), fit.y)
		}
		if m.explicit {
			copy(m.vector(row, itemX), fit.x)
		}
	}
}

// refitSweeps is how many online sweeps a refit is worth for each rating.
const refitSweeps = 2

func (m *Model) restartUser(u *online.User) (row []float32) {
	row = m.users.Edit(u)
	clear(row)
	m.startUser(row, 0)
	return row
}

func (m *Model) keepUser(u *online.User, s *solver, fit *fitUser, items []online.Item, qSquares []float32) {
	row := m.restartUser(u)
	user, n := m.user(row), float32(len(fit.ratings))
	var biasSquares, obscuritySquares float32
	for _, rating := range fit.ratings {
		it := &s.items[rating.item]
		biasSquares += it.bias * it.bias
		obscuritySquares += it.obscurity * it.obscurity
		if m.explicit {
			u.Notes()[u.Find(items[rating.item])] = rating.residual
			kernel.Axpy(rating.residual*norm(len(fit.ratings)), it.x, m.vector(row, userExplicit))
		}
	}
	user.levels = s.levels
	user.bias, user.biasVar = fit.bias+fit.offset, settled(user.biasVar, n)
	user.sensitivity, user.sensitivityVar = fit.sensitivity, settled(user.sensitivityVar, biasSquares)
	user.niche, user.nicheVar = fit.niche, settled(user.nicheVar, obscuritySquares)
	if !m.factors() {
		return
	}
	copy(m.vector(row, userTaste), fit.taste)
	variance := m.vector(row, userVariance)
	for f, square := range qSquares {
		variance[f] = settled(variance[f], ownShrink*n*square)
	}
	if m.implicit {
		implicit := m.vector(row, userImplicit)
		copy(implicit, fit.taste)
		kernel.Axpy(-1, fit.own, implicit)
		if m.explicit {
			kernel.Axpy(-1, m.vector(row, userExplicit), implicit)
		}
	}
}
