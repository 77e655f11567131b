package content

import (
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/ridge"
)

const (
	// tagPenalty is how many neutral ratings of a tag its weight starts from.
	tagPenalty = 12
	// featurePenalty is the same for numeric features, which share it. It is
	// scaled by each one's mean square, so that their units make no difference.
	featurePenalty = 0.5
	// textbookShare of the penalties only chooses among equally good fits.
	textbookShare = 1e-7

	// Only the latest items of a history are read, up to this many of them and of their features.
	latestEntries = 2048
	latestValues  = 1 << 18
	maxPasses     = 64
	tolerance     = 1e-3

	// In a list a click stands for a rating this many spreads above the mean, and
	// a dislike for one twice as far below it.
	liking = 0.5
	// In a list the constant is held to the mean by this many ratings. Otherwise
	// it would explain a user's only rating, and all items would be alike to them.
	anchor = 3
)

// A taste is a user's weights, in the ratings' own units.
type taste struct {
	visit   uint64
	listing bool // it is for a list

	constant float32
	weights  []float64
	tags     map[string]int // each one's place in weights
	names    []string       // the tags, in an order that is the same in every process
	features []int          // the place of each numeric feature

	problem ridge.Problem
	squares []float64
}

func (t *taste) tag(name string) float32 {
	if f, ok := t.tags[name]; ok {
		return float32(t.weights[f])
	}
	return 0
}

func (t *taste) numeric(values []float32) float32 {
	var sum float64
	for i, value := range values[:min(len(values), len(t.features))] {
		sum += t.weights[t.features[i]] * float64(value)
	}
	return float32(sum)
}

// rate returns w_u·f_i.
func (t *taste) rate(listing *online.Listing) float32 {
	if listing == nil {
		return t.constant
	}
	sum := t.constant + t.numeric(listing.Features)
	for _, tag := range listing.Tags {
		sum += t.tag(tag)
	}
	return sum
}

// opinion is an entry's rating less the mean, or what a click stands for.
func opinion(scale online.Scale, entry *online.Entry) float32 {
	switch {
	case entry.Rated():
		return scale.Tame(entry.Rating) - scale.Mean
	case entry.Weight() < 0:
		return -2 * liking * scale.Spread
	}
	return liking * scale.Spread
}

// taste solves the user's regression, once for each time that they are locked.
func (m *model) taste(u *online.User, listing bool) *taste {
	t, ok := u.Workspace.(*taste)
	if !ok {
		t = &taste{tags: map[string]int{}}
		u.Workspace = t
	}
	if t.visit == u.Visit && t.listing == listing {
		return t
	}
	t.visit, t.listing = u.Visit, listing
	clear(t.tags)
	t.names, t.features, t.squares = t.names[:0], t.features[:0], t.squares[:0]
	t.problem.Reset()

	share, precision := 1.0, tolerance
	if m.textbook {
		share, precision = textbookShare, textbookShare
	}
	constant := t.problem.Feature(0)
	if listing && (!m.textbook || u.Ratings() == 0) {
		t.problem.Penalize(constant, anchor)
		share = 1
	}
	rows := 0
	for _, entry := range slices.Backward(u.History()) {
		if rows == latestEntries || t.problem.Values() >= latestValues {
			break
		}
		if entry.Rated() || listing {
			t.problem.Set(constant, 1)
			t.describe(m.items.Listing(entry.Item), share)
			t.problem.EndRow(opinion(u.Scale, &entry))
			rows++
		}
	}
	for i, f := range t.features {
		t.problem.Penalize(f, share*featurePenalty*float64(len(t.features))*t.squares[i]/float64(rows))
	}
	t.weights, _ = t.problem.Solve(maxPasses, precision)
	t.constant = u.Scale.Mean + float32(t.weights[constant])
	return t
}

// describe writes an item's features into the present row.
func (t *taste) describe(listing *online.Listing, share float64) {
	if listing == nil {
		return
	}
	for _, tag := range listing.Tags {
		f, ok := t.tags[tag]
		if !ok {
			f = t.problem.Feature(share * tagPenalty)
			t.tags[tag], t.names = f, append(t.names, tag)
		}
		t.problem.Set(f, 1)
	}
	for i, value := range listing.Features {
		if i == len(t.features) {
			t.features, t.squares = append(t.features, t.problem.Feature(0)), append(t.squares, 0)
		}
		t.problem.Set(t.features[i], value)
		t.squares[i] += float64(value) * float64(value)
	}
}

// example returns the item with a tag that the user liked most, or least.
func (m *model) example(u *online.User, tag string, liked bool) (item online.Item) {
	var best float32
	for _, entry := range u.History() {
		value := opinion(u.Scale, &entry)
		if !liked {
			value = -value
		}
		if l := m.items.Listing(entry.Item); l != nil && slices.Contains(l.Tags, tag) && (item == online.NoItem || value >= best) {
			item, best = entry.Item, value
		}
	}
	return item
}
