package factor

import (
	"example.com/freshet/online/internal/barrier"
	"example.com/freshet/online/internal/kernel"
)

const (
	firstSize = 0.03 // of each element of q

	// L2 penalties count once for each rating, priors once in all.
	factorPenalty = 0.04
	sumPenalty    = 0.3
	itemPrior     = 4
	userPrior     = 2

	offsetStep = 0.3 // relative to the factors' step
	crowding   = 0.4 // see paceSums
)

// pass takes one gradient step for each training rating, and returns the
// squared error of the validation slice on the way.
func (s *solver) pass(step float32) (heldError float64) {
	others := barrier.New(s.blocks)
	// A thread keeps its block, since a block is more to move between caches than a group.
	s.parallel(func(block int) {
		for _, round := range s.rounds {
			s.gatherAll(round[block])
			for turn := range s.blocks {
				s.stepRatings(round[(block+s.blocks-turn)%s.blocks], block, step)
				others.Await()
			}
			if s.terms.implicit {
				s.stepAllSums(round, block, step)
				others.Await()
			}
		}
		s.eachUser(block, func(u *fitUser) { s.finish(u, step) })
	})
	for i := range s.users {
		heldError += s.users[i].heldError
	}
	return heldError
}

// The places of an item's vectors in itemVectors.
const (
	fitQ = iota
	fitY
	fitX
	fitVectors
	noVector = -1
)

const (
	// cachedItems is about how many items stay in the cache. More are fetched usersAhead users early.
	cachedItems = 8192
	usersAhead  = 2
)

// expects reports whether to fetch items for the user who is usersAhead after the ith.
func (s *solver) expects(users []fitUser, i int) bool {
	return len(s.items) > cachedItems && i+usersAhead < len(users)
}

func (s *solver) lastSum() int {
	if s.terms.explicit {
		return fitX
	}
	return fitY
}

// expect fetches the first rated items, with their vectors from first to last.
func (s *solver) expect(ratings []fitRating, first, last int) {
	const most = 32
	stride := wholeLines(s.k)
	for _, r := range ratings[:min(len(ratings), most)] {
		kernel.PrefetchOne(&s.items[r.item])
		kernel.Prefetch(s.itemVectors[fitVectors*int(r.item)*stride:][first*stride:(last+1)*stride], kernel.ToRead)
	}
}

// expectBiases fetches the items, without their vectors, of the user who is usersAhead after the ith.
func (s *solver) expectBiases(users []fitUser, i int) {
	if s.expects(users, i) {
		s.expect(users[i+usersAhead].ratings, 0, noVector)
	}
}

func (s *solver) gatherAll(users []fitUser) {
	for i := range users {
		if s.expects(users, i) && s.terms.implicit {
			s.expect(users[i+usersAhead].train, fitY, s.lastSum())
		}
		s.gather(&users[i])
	}
}

// gather computes the user's taste from scratch.
func (s *solver) gather(u *fitUser) {
	clear(u.moved)
	copy(u.taste, u.own)
	if s.terms.implicit {
		weight := norm(len(u.train) + len(u.clicks))
		for _, r := range u.train {
			kernel.Axpy(weight, s.items[r.item].y, u.taste)
		}
		for _, item := range u.clicks {
			kernel.Axpy(weight, s.items[item].y, u.taste)
		}
	}
	if s.terms.explicit {
		weight := norm(len(u.train))
		for _, r := range u.train {
			kernel.Axpy(weight*r.residual, s.items[r.item].x, u.taste)
		}
	}
}

// lanes is the number of users whose ratings take turns. Each of a user's steps
// waits for the one before, so the processor needs others' to keep it busy.
const lanes = 4

// stepRatings moves q for each of the users' ratings in a block, and adds up
// the steps that p and the sums are owed.
func (s *solver) stepRatings(users []fitUser, block int, step float32) {
	var biasStep float32
	if s.terms.userBias {
		biasStep = offsetStep * step
	}
	var active [lanes]struct {
		user   *fitUser
		left   []fitRating
		weight float32
	}
	for busy := true; busy; {
		busy = false
		for i := range active {
			lane := &active[i]
			for ; len(lane.left) == 0 && len(users) > 0; users = users[1:] {
				if s.expects(users, 0) {
					s.expect(users[usersAhead].inBlock(block), fitQ, fitQ)
				}
				lane.user, lane.left, lane.weight = &users[0], users[0].inBlock(block), norm(len(users[0].train))
			}
			if len(lane.left) == 0 {
				continue
			}
			u, r, weight := lane.user, &lane.left[0], lane.weight
			lane.left, busy = lane.left[1:], true
			it := &s.items[r.item]
			if s.terms.explicit { // a rating must not help to predict itself
				kernel.Axpy(-weight*r.residual, it.x, u.taste)
			}
			e := r.residual - u.offset - it.offset - kernel.Dot(u.taste, it.q)
			kernel.Descend(u.taste, it.q, u.moved, step*e, 1-step*it.shrink)
			u.offset += biasStep * (e - biasRidge*weight*weight*u.offset)
			it.offset += biasStep * (e - biasRidge*it.novelty*it.novelty*it.offset)
			if s.terms.explicit {
				kernel.Axpy(weight*r.residual, it.x, u.taste)
			}
		}
	}
}

// paceSums shortens the steps of popular items' y and x. The users of a round
// do not see each other's steps, so together they would overshoot.
func (s *solver) paceSums() {
	crowd := make([]float32, len(s.items))
	for i := range s.users {
		u := &s.users[i]
		// About this share of an error in the user's taste is corrected in a pass.
		pull := float32(len(u.ratings)) / float32(len(u.ratings)+100)
		for _, r := range u.ratings {
			crowd[r.item] += pull
		}
		for _, item := range u.clicks {
			crowd[item] += pull
		}
	}
	for i := range s.items {
		s.items[i].pace = 1 / (1 + crowding*crowd[i]/float32(len(s.rounds)))
	}
}

func (s *solver) stepAllSums(round [][]fitUser, block int, step float32) {
	for _, group := range round {
		for i := range group {
			if s.expects(group, i) {
				s.expect(group[i+usersAhead].inBlock(block), fitY, s.lastSum())
			}
			s.stepSums(&group[i], block, step)
		}
	}
}

// stepSums hands the user's steps to the y and x vectors of a block.
func (s *solver) stepSums(u *fitUser, block int, step float32) {
	implicit, explicit, decay := norm(len(u.train)+len(u.clicks)), norm(len(u.train)), step*sumPenalty
	for _, r := range u.inBlock(block) {
		it := &s.items[r.item]
		kernel.Axpby(it.pace*implicit, u.moved, 1-it.pace*decay, it.y)
		if s.terms.explicit {
			kernel.Axpby(it.pace*explicit*r.residual, u.moved, 1-it.pace*decay, it.x)
		}
	}
	for _, item := range u.clicks {
		if it := &s.items[item]; s.block(item) == block {
			kernel.Axpby(it.pace*implicit, u.moved, 1-it.pace*decay, it.y)
		}
	}
}

// finish hands the user's steps to p, and scores the held ratings.
func (s *solver) finish(u *fitUser, step float32) {
	if s.terms.own {
		keep := kernel.Exp(-step * (factorPenalty*float32(len(u.train)) + userPrior))
		kernel.Axpby(1, u.moved, keep, u.own)
	}
	u.heldError = 0
	if len(u.held) > 0 {
		s.gather(u)
	}
	for _, r := range u.held {
		it := &s.items[r.item]
		e := r.residual - u.offset - it.offset - kernel.Dot(u.taste, it.q)
		u.heldError += float64(e * e)
	}
}
