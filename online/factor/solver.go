package factor

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

const (
	firstStep    = 0.024
	stepDecay    = 0.95 // for each pass, while the validation error falls
	settleDecay  = 0.75 // for each of the last passes
	settlePasses = 5
	minPasses    = 16 // small factors take a while to grow, and until then the error is flat
	maxPasses    = 60
	patience     = 4    // passes without progress before the search stops
	progress     = 4e-4 // the least fall in mean squared error that counts
	heldOneIn    = 20   // the size of the validation slice
	minHeld      = 200  // a smaller slice says nothing, so blindPasses are made
	blindPasses  = 30

	maxBlocks     = 8
	blockRatings  = 8192    // ratings that make a thread worth waking
	threadRatings = 100_000 // below this many for each, threads lose more to each other's caches than they gain
)

// A solver fits a model to all histories at once: the biases by alternating
// least squares, then the factors by gradient descent on what is left.
//
// Items are dealt into blocks and users into as many groups. At any moment each
// thread has one group and one block to itself, so there are no locks, and the
// result depends on the number of threads but not on their timing.
type solver struct {
	terms   terms
	k       int
	blocks  int
	ratings int
	levels  levels
	users   []fitUser
	items   []fitItem
	rounds  [][][]fitUser // users by round and group
	// itemVectors holds each item's q, y and x in turn, so that they can be fetched without reading the item.
	itemVectors []float32
}

type fitUser struct {
	rater
	offset  float32 // what gradient descent adds to the bias
	ratings []fitRating
	clicks  []int32

	// train and held split ratings. The ratings of block b are
	// train[starts[b]:starts[b+1]].
	train, held []fitRating
	starts      [maxBlocks + 1]int32
	heldError   float64

	own   []float32 // p
	taste []float32 // p plus the sums
	moved []float32 // this pass's steps on taste
}

type fitRating struct {
	item     int32
	value    float32
	residual float32 // value less b_ui
}

// A fitItem is padded to two cache lines because its neighbours belong to other threads.
type fitItem struct {
	standing
	offset  float32
	ratings float32
	shrink  float32 // the L2 penalty on q for each rating
	pace    float32 // the step of y and x, relative to that of q
	sum, sq float32 // the normal equation of the bias
	q, y, x []float32
	_       [16]byte
}

// newSolver takes users whose ratings and clicks refer to items 0 to items-1.
func newSolver(t terms, k, threads, items int, users []fitUser) *solver {
	s := &solver{terms: t, k: k, users: users, items: make([]fitItem, items)}
	for i := range users {
		u := &users[i]
		s.ratings += len(u.ratings)
		u.novelty = novelty(float32(len(u.ratings)))
		for _, r := range u.ratings {
			s.items[r.item].ratings++
		}
	}
	s.blocks = max(1, min(threads, maxBlocks, s.ratings/threadRatings))

	_, vector := vectors(k, 3*len(users))
	for i := range users {
		users[i].own, users[i].taste, users[i].moved = vector(), vector(), vector()
	}
	s.itemVectors, vector = vectors(k, fitVectors*items)
	for i := range s.items {
		it := &s.items[i]
		it.standing = standingOf(0, it.ratings)
		it.shrink = factorPenalty + itemPrior/max(it.ratings, 1)
		it.q, it.y, it.x = vector(), vector(), vector()
	}
	s.schedule()
	s.paceSums()
	return s
}

// vectors returns n zeroed vectors, each on cache lines of its own, and a source that hands them out.
func vectors(k, n int) (all []float32, next func() []float32) {
	stride := wholeLines(k)
	all = make([]float32, n*stride)
	rest := all
	return all, func() []float32 {
		v := rest[:k:k]
		rest = rest[stride:]
		return v
	}
}

// schedule deals the users into groups of about equal work. The sums over
// histories are brought up to date between rounds, so a model with sums has short ones.
func (s *solver) schedule() {
	rounds := 1
	if s.terms.implicit {
		rounds = max(1, s.ratings/(s.blocks*blockRatings))
	}
	var groups [][]fitUser
	first, work := 0, 0
	for n := rounds * s.blocks; len(groups) < n; {
		last := first
		for ; last < len(s.users) && work < s.ratings*(len(groups)+1)/n; last++ {
			work += len(s.users[last].ratings)
		}
		groups, first = append(groups, s.users[first:last]), last
	}
	s.rounds = slices.Collect(slices.Chunk(groups, s.blocks))
}

// solve makes the given number of passes, or as many as help if that is 0, and
// returns how many it made.
func (s *solver) solve(ctx context.Context, passes int, seed uint64) (int, error) {
	if !s.terms.factors() {
		s.split(false, seed)
		s.fitBiases(biasSweeps)
		return biasSweeps, ctx.Err()
	}
	// A step too long for this data blows the factors up; then start again with half.
	for step := float32(firstStep); ; step /= 2 {
		made := s.descend(ctx, passes, step, seed)
		if ctx.Err() != nil || s.stable() {
			return made, ctx.Err()
		}
	}
}

func (s *solver) descend(ctx context.Context, passes int, step float32, seed uint64) (made int) {
	s.reset(seed)
	if held := s.split(passes == 0, seed); passes == 0 && held >= minHeld {
		s.fitBiases(biasSweeps)
		best := math.Inf(1)
		for stale := 0; (stale < patience || made < minPasses) && made < maxPasses && ctx.Err() == nil; made++ {
			stale++
			if mse := s.pass(step) / float64(held); mse < best-progress {
				best, stale = mse, 0
			}
			step *= stepDecay
		}
		s.split(false, seed)
		s.fitBiases(biasSweeps / 2)
		return made + s.anneal(ctx, settlePasses, step, settleDecay)
	}
	if passes == 0 {
		passes = blindPasses
		s.split(false, seed)
	}
	s.fitBiases(biasSweeps)
	// Nothing stops these passes early, so together they go about as far as
	// blindPasses would, and no further.
	haste := blindPasses / float32(passes)
	return s.anneal(ctx, passes, step*min(haste, 2), pow(stepDecay, haste))
}

func (s *solver) anneal(ctx context.Context, passes int, step, decay float32) (made int) {
	for ; made < passes && ctx.Err() == nil; made++ {
		s.pass(step)
		step *= decay
	}
	return made
}

// reset forgets the factors. The online ones are no place to start from,
// because they have seen the validation slice.
func (s *solver) reset(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range s.items {
		it := &s.items[i]
		it.offset = 0
		clear(it.y)
		clear(it.x)
		for f := range it.q {
			it.q[f] = 0
			if it.ratings > 0 {
				it.q[f] = firstSize * float32(random.NormFloat64())
			}
		}
	}
	for i := range s.users {
		s.users[i].offset = 0
		clear(s.users[i].own)
	}
}

// stable reports whether every item's parameters are of a sane size.
func (s *solver) stable() bool {
	const limit = 100
	wild := func(x float32) bool { return !(-limit < x && x < limit) }
	return !slices.ContainsFunc(s.items, func(it fitItem) bool {
		return slices.ContainsFunc(it.q, wild) || slices.ContainsFunc(it.y, wild) || slices.ContainsFunc(it.x, wild)
	})
}

// split shuffles each user's ratings, sets a validation slice aside if asked
// to, and sorts the rest by block. It returns the size of that slice.
func (s *solver) split(validate bool, seed uint64) (held int) {
	s.parallel(func(group int) {
		random := rand.New(rand.NewPCG(seed, uint64(group)+1))
		buckets := make([][]fitRating, s.blocks+1)
		s.eachUser(group, func(u *fitUser) {
			random.Shuffle(len(u.ratings), func(i, j int) { u.ratings[i], u.ratings[j] = u.ratings[j], u.ratings[i] })
			for _, r := range u.ratings {
				b := s.block(r.item)
				if validate && random.Uint32N(heldOneIn) == 0 {
					b = s.blocks
				}
				buckets[b] = append(buckets[b], r)
			}
			n := 0
			for b, bucket := range buckets {
				u.starts[b] = int32(n)
				n += copy(u.ratings[n:], bucket)
				buckets[b] = bucket[:0]
			}
			u.train, u.held = u.ratings[:u.starts[s.blocks]], u.ratings[u.starts[s.blocks]:]
		})
	})
	for i := range s.users {
		held += len(s.users[i].held)
	}
	return held
}

func (s *solver) block(item int32) int { return int(uint32(item) % uint32(s.blocks)) }

func (u *fitUser) inBlock(b int) []fitRating { return u.train[u.starts[b]:u.starts[b+1]] }

// eachUser visits one group's users in every round.
func (s *solver) eachUser(group int, visit func(*fitUser)) {
	for _, round := range s.rounds {
		for i := range round[group] {
			s.expectBiases(round[group], i)
			visit(&round[group][i])
		}
	}
}

// parallel runs work once for each block or group, and waits.
func (s *solver) parallel(work func(int)) {
	var running sync.WaitGroup
	for b := 1; b < s.blocks; b++ {
		running.Go(func() { work(b) })
	}
	work(0)
	running.Wait()
}

func pow(x, y float32) float32 { return float32(math.Pow(float64(x), float64(y))) }
