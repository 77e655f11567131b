package blend

import (
	"example.com/freshet/online/trending"
)

// The features of an item for a user. Those before fKnown are logarithms.
const (
	// The item's count in each lane of the trends.
	fTrend = iota
	// Votes of the user's latest items; see package covisit.
	fLast = iota + trending.Lanes - 1
	fSecond
	fAround
	fOnward
	// Votes over the item's share of the stream: how much they raise its chance.
	fNext
	fAfter
	fBefore
	fLately
	fAgainst
	// The share of the item's events that opened a visit.
	fOpener
	// The time since the item's first event.
	fAge
	// For an item that the user has had and may have again: how often, and how recently.
	fRepeats
	fRecency

	fKnown // 1 for such an item
	fTaste // q_i·(p_u + Σ y_j)
	fOwn   // q_i·p_u
	fBias
	// How much more than others the user would like the item, by svdpp; and how far that is clearly below 0.
	fFit
	fMisfit
	fApproval
	// How far the item is from the user's latest ones.
	fApprovalGap
	fStageGap
	fAgeGap
	fTrendGap
	features
)

// A weight is the sum of three: one that always counts, and two that count as far as the user
const (
	always = iota
	away   // has been idle for long,
	novice // or has a short history.
	gates
)

// The parts that features belong to.
const (
	partTrending = "trending"
	partCovisit  = "covisit"
	partFactors  = "svdpp-rank"
	partRatings  = "svdpp"
	partAudience = "audience"
	partRepeats  = "repeats"
)

// feature describes one feature.
type feature struct {
	part string
	// prior is its weight under each gate, before anything is learned.
	prior [gates]float32
	// fixed keeps the weight at its prior, and the feature out of lessons. People
	// do go on choosing items that they will not like, so weights that learn what
	// is chosen would undo what dislikes and ratings say.
	fixed bool
}

var about = [features]feature{
	fTrend + 0: {part: partTrending, prior: [gates]float32{0.05}},
	fTrend + 1: {part: partTrending, prior: [gates]float32{0.05, 0.1}},
	fTrend + 2: {part: partTrending, prior: [gates]float32{0.1, 0.1}},
	fTrend + 3: {part: partTrending, prior: [gates]float32{0.15, 0.1}},
	fTrend + 4: {part: partTrending, prior: [gates]float32{0.2, 0.1}},
	fTrend + 5: {part: partTrending, prior: [gates]float32{0.15, -0.1}},

	fLast:    {part: partCovisit, prior: [gates]float32{0.25, -0.2}},
	fSecond:  {part: partCovisit, prior: [gates]float32{0.1, -0.05}},
	fAround:  {part: partCovisit, prior: [gates]float32{0.2}},
	fOnward:  {part: partCovisit, prior: [gates]float32{0.2, -0.1}},
	fNext:    {part: partCovisit, prior: [gates]float32{0.1}},
	fAfter:   {part: partCovisit, prior: [gates]float32{0.15, -0.05}},
	fBefore:  {part: partCovisit, prior: [gates]float32{0.2, -0.1}},
	fLately:  {part: partCovisit, prior: [gates]float32{0.1}},
	fAgainst: {part: partCovisit, prior: [gates]float32{-1}, fixed: true},

	fTaste: {part: partFactors, prior: [gates]float32{0.4, -0.15}},
	fOwn:   {part: partFactors, prior: [gates]float32{0.15}},
	fBias:  {part: partFactors, prior: [gates]float32{0.4}},

	fFit:    {part: partRatings, prior: [gates]float32{1.5}, fixed: true},
	fMisfit: {part: partRatings, prior: [gates]float32{-1}, fixed: true},

	fOpener:      {part: partAudience, prior: [gates]float32{0, 0.5}},
	fAge:         {part: partAudience},
	fApproval:    {part: partAudience, prior: [gates]float32{0.1}},
	fApprovalGap: {part: partAudience, prior: [gates]float32{-0.4, 0.2}},
	fStageGap:    {part: partAudience, prior: [gates]float32{-0.3, 0.1}},
	fAgeGap:      {part: partAudience, prior: [gates]float32{-0.05}},
	fTrendGap:    {part: partAudience, prior: [gates]float32{-0.05}},

	fKnown:   {part: partRepeats},
	fRepeats: {part: partRepeats, prior: [gates]float32{0.7}},
	fRecency: {part: partRepeats, prior: [gates]float32{0.3}},
}
