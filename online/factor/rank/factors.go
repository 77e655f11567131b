package rank

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// Each row is a vector and then its sum of squared gradients, for AdaGrad. A
// target's row goes on with the bias and its own sum.
const (
	squaresAt = iota
	biasAt
	biasSquaresAt
	targetExtras
)

const (
	itemStep = 0.12
	userStep = 0.2
	biasStep = 0.1
	// firstSquares is added to each sum of squares, so that the first steps are not the full size.
	firstSquares = 0.05
	firstSpread  = 0.1

	// contextSize is the number of latest items whose implicit vectors count,
	// each with contextFade of the weight of the next newer one.
	contextSize = 8
	contextFade = 0.75

	maxWeight = 4
	// maxOdds bounds a logit, so that its exponential stays finite.
	maxOdds = 30
)

// Factors is the learned part of the model: how much more or less likely an
// item is for a user than its popularity says.
type Factors struct {
	k        int
	users    *online.UserColumn // p_u
	targets  *online.ItemColumn // q_i and b_i
	implicit *online.ItemColumn // y_j
	stepping *online.Task[choice]
}

// NewFactors declares the factors, for use inside a model that passes on Learn.
func NewFactors(s *online.Schema) *Factors {
	k := s.Options.Factors
	f := &Factors{k: k}
	vector, squares := table.Field{Width: k, Merge: table.Step}, table.Field{Width: 1, Merge: table.Sum}
	start := func(row []float32, r online.Rand) { r.Fill(row[:k], firstSpread) }
	f.users = s.UserColumn(online.Column{Name: "rank user", Width: k + 1})
	f.targets = s.ItemColumn(online.Column{
		Name: "rank target", Width: k + targetExtras, Init: start, Watched: true,
		Merge: table.Fields(vector, squares, table.Field{Width: 1, Merge: table.Step}, squares),
	})
	f.implicit = s.ItemColumn(online.Column{Name: "rank implicit", Width: k + 1, Merge: table.Fields(vector, squares)})
	f.stepping = online.NewTask(s, online.Routine[choice]{Expect: f.expect, Do: f.step})
	return f
}

// source is one of the user's latest items, with the weight of its implicit vector.
type source struct {
	item   online.Item
	weight float32
}

// sources appends the user's latest items, leaving one out. The weights fade with age,
// and their squares add up to 1 when every item is simply liked.
func sources(u *online.User, without online.Item, most int, all []source) []source {
	history := u.History()
	weight, squares := float32(1), float32(0)
	for _, index := range u.Recent() {
		entry := &history[index]
		if entry.Item == without {
			continue
		}
		all = append(all, source{entry.Item, weight * u.Liking(entry)})
		squares, weight = squares+weight*weight, weight*contextFade
		if len(all) == most {
			break
		}
	}
	norm := inverseRoot(squares)
	for i := range all {
		all[i].weight *= norm
	}
	return all
}

func inverseRoot(x float32) float32 { return 1 / float32(math.Sqrt(float64(x))) }

// addImplicit adds the sources' weighted vectors.
func (f *Factors) addImplicit(from []source, vector []float32) {
	for _, s := range from {
		f.implicit.Lock(s.item)
		if y := f.implicit.Row(s.item); y != nil {
			kernel.Axpy(s.weight, y[:f.k], vector)
		}
		f.implicit.Unlock(s.item)
	}
}

// Own returns p_u, or nil if the user has none.
func (f *Factors) Own(u *online.User) []float32 {
	if p := f.users.Row(u); p != nil {
		return p[:f.k]
	}
	return nil
}

// Taste writes the user's whole vector over zeros.
func (f *Factors) Taste(u *online.User, vector []float32) {
	var room [online.RecentItems]source
	from := sources(u, online.NoItem, contextSize, room[:0])
	for _, s := range from {
		f.implicit.Expect(s.item)
	}
	copy(vector, f.Own(u))
	f.addImplicit(from, vector)
}

// ExpectTarget says that CopyTarget will soon be asked for an item.
func (f *Factors) ExpectTarget(item online.Item) { f.targets.Expect(item) }

// target returns q_i and b_i, or nil if the item has none. The caller holds the row's lock.
func (f *Factors) target(item online.Item) (vector []float32, bias float32) {
	if row := f.targets.Row(item); row != nil {
		return row[:f.k], row[f.k+biasAt]
	}
	return nil, 0
}

// Terms splits q_i·Taste into the part of p_u, and that of each of the user's latest items.
func (f *Factors) Terms(u *online.User, item online.Item) (terms []online.Term) {
	q := make([]float32, f.k)
	f.CopyTarget(item, q)
	if p := f.Own(u); p != nil {
		terms = append(terms, online.Term{Part: "user factors", Value: kernel.Dot(p, q)})
	}
	for _, s := range sources(u, online.NoItem, contextSize, nil) {
		y := make([]float32, f.k)
		f.addImplicit([]source{s}, y)
		terms = append(terms, online.Term{Part: "implicit factors", Because: s.item, Value: kernel.Dot(y, q)})
	}
	return terms
}

// CopyTarget copies q_i, if there is one, and returns b_i.
func (f *Factors) CopyTarget(item online.Item, vector []float32) (bias float32, ok bool) {
	f.targets.Lock(item)
	defer f.targets.Unlock(item)
	q, bias := f.target(item)
	copy(vector, q)
	return bias, q != nil
}
