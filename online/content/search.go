package content

import (
	"cmp"
	"math"
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

const (
	// The scan sees only a sketch of the features, so it finds this many items
	// for each place in a list, and Score chooses among them.
	scanDepth = 16
	// A user's favourite tags offer items of their own, since a sketch blurs rare ones.
	favouriteTags = 8
	itemsOfATag   = 256
)

// sketchTag adds a tag to a vector. Hashing it to a few signed places keeps dot
// products right on average, however many tags there are.
func sketchTag(vector []float32, tag string, value float32) {
	const places = 4
	random := online.NewRand(0, table.Key(tag))
	for range places {
		sign := float32(1 - 2*random.IntN(2))
		vector[random.IntN(len(vector))] += sign * value / 2
	}
}

// sketchFeature adds a numeric feature, which has a place to itself while there is room.
func sketchFeature(vector []float32, i int, value float32) {
	if random := online.NewRand(0, uint64(i)); i >= len(vector) && random.IntN(2) == 0 {
		value = -value
	}
	vector[i%len(vector)] += value
}

// Vector writes a sketch of the item's features.
func (m *model) Vector(item online.Item, vector []float32) (bias float32, ok bool) {
	listing := m.items.Listing(item)
	if listing == nil {
		return 0, false
	}
	clear(vector)
	for _, tag := range listing.Tags {
		sketchTag(vector, tag, 1)
	}
	for i, value := range listing.Features {
		sketchFeature(vector, i, value)
	}
	return 0, true
}

// Query writes a sketch of the user's weights.
func (m *model) Query(u *online.User, n int, query []float32) int {
	t := m.taste(u, true)
	for _, tag := range t.names {
		sketchTag(query, tag, t.tag(tag))
	}
	for i, f := range t.features {
		sketchFeature(query, i, float32(t.weights[f]))
	}
	if kernel.Dot(query, query) == 0 {
		return 0
	}
	return scanDepth * n
}

// Propose offers items that have the user's favourite tags.
func (m *model) Propose(u *online.User, c *online.Candidates) {
	t := m.taste(u, true)
	slices.SortStableFunc(t.names, func(a, b string) int { return cmp.Compare(t.tag(b), t.tag(a)) })
	for _, tag := range t.names[:min(len(t.names), favouriteTags)] {
		if t.tag(tag) > 0 {
			c.AddTagged(tag, itemsOfATag)
		}
	}
}

// Neighbors adds nothing to the nearest sketches and the items that share a tag.
func (*model) Neighbors(*online.User, online.Item, *online.Candidates) {}

// Similarity is the cosine of two items' features, without the constant.
func (m *model) Similarity(_ *online.User, item online.Item, others []online.Item, out []float32) {
	a := m.items.Listing(item)
	for i, other := range others {
		b := m.items.Listing(other)
		if product := dot(a, b); product != 0 {
			out[i] = float32(product / math.Sqrt(dot(a, a)*dot(b, b)))
		}
	}
}

func dot(a, b *online.Listing) (sum float64) {
	if a == nil || b == nil {
		return 0
	}
	for _, tag := range a.Tags {
		if _, shared := slices.BinarySearch(b.Tags, tag); shared {
			sum++
		}
	}
	for i := range min(len(a.Features), len(b.Features)) {
		sum += float64(a.Features[i]) * float64(b.Features[i])
	}
	return sum
}
