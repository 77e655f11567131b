// Package online is Freshet's engine: it learns from events one at a time and
// ranks items for users. It does no I/O and never reads the wall clock, so the
// same events in the same order give the same model.
//
// The engine owns all state: ids, locks, histories, the catalogue, dirty marks,
// deletion, encoding and merging. A [Model] is only its mathematics over the
// columns that it declares in a [Schema]. Package models has the built-in ones.
package online

// Item is an item's slot in this process. Slots differ between processes, so
// learning must not depend on their values or order; [Items.Key] is stable.
type Item = uint32

const (
	// NoItem stands for an item that the engine has never seen. It has no rows.
	NoItem Item = iota
	// Global is the pseudo-item whose rows hold what belongs to no one item,
	// such as learned weights or a list of trending items.
	Global
	firstItem
)

// Model is a recommender. Its methods run on several goroutines at once, each
// for a different user.
type Model interface {
	// Learn takes one event. The user is locked, and their history does not
	// hold the event yet, so it is what Score saw just before.
	Learn(u *User, s *Step)
	// Score says how good each item is for the user, and changes nothing. The
	// user may have no rows: an anonymous session has only a history, and the
	// user behind the popular list has not even that.
	Score(u *User, items []Item, out []float32)
}

// Predictor is a model that predicts ratings. The item may be NoItem. The
// engine clips the result to the rating scale.
type Predictor interface {
	Predict(u *User, item Item) float32
}

// Watcher is a model that follows trends. It is shown anonymous traffic, with
// an empty user that it must not edit, and its ranking for the empty user is
// the popular list.
type Watcher interface {
	Watch(u *User, s *Step)
}

// Expecter is a model that touches enough item rows for it to pay to fetch them
// early. Expect is called shortly before some calls of Learn, with no lock
// held. It may read the user's history, and call the columns' Expect.
type Expecter interface {
	Expect(u *User, item Item)
}

// Scanner is a model whose best items are those with the highest
// bias + vector·query, which the engine finds with a fast scan. Vectors have
// Options.Factors values, and are read again when a Watched column changes.
type Scanner interface {
	// Vector writes the item's vector and returns its bias; ok is false when
	// the model knows nothing of the item.
	Vector(item Item, vector []float32) (bias float32, ok bool)
	// Query writes the user's vector over zeros, and returns how many items the
	// scan should find for a list of n.
	Query(u *User, n int, query []float32) int
}

// Proposer is a model that names the items worth scoring for a user. A model
// that neither proposes nor scans is asked to score every item.
type Proposer interface {
	Propose(u *User, c *Candidates)
}

// Relater is a model with its own measure of how alike two items are. Without
// it, a Scanner's items are compared by the cosine of their vectors. The user
// is empty, and is there for the clock and scratch memory.
type Relater interface {
	// Neighbors proposes items that may be like this one. A Scanner's nearest
	// vectors are added to them, unless they would fill two lists.
	Neighbors(u *User, item Item, c *Candidates)
	// Similarity is above 0 for items that are alike.
	Similarity(u *User, item Item, others []Item, out []float32)
}

// Explainer is a model that can name the terms of a score.
type Explainer interface {
	Explain(u *User, item Item) []Term
}

// Term is one part of a score.
type Term struct {
	// Part names the term, such as "trending" or "item bias".
	Part string
	// Because is the item in the user's history that the term comes from, or NoItem.
	Because Item
	Value   float32
}

// Mixer is a model made of parts. It reports each part's present share.
type Mixer interface {
	Shares() map[string]float32
}

// Refitter is a model that gains from further passes over the histories.
type Refitter interface {
	Refit(r *Refit)
}

// Deferrer is a Refitter whose refit rebuilds some of its state from the
// histories alone. After Defer it may leave that state alone until the refit.
type Deferrer interface {
	Defer()
}
