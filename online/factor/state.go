package factor

import (
	"unsafe"

	"example.com/freshet/online"
	"example.com/freshet/online/table"
)

// Model is the learner behind every model of this package.
//
// It works in units of the ratings' spread, so the scale needs no setting. Each
// bias and each element of p and q has a variance, and a rating with error e
// moves a parameter θ by a diagonal Kalman step:
//
//	θ += var(θ) · ∂r̂/∂θ · e / (noise + var(r̂))
//
// after which its variance shrinks. So steps are long for new users and items
// and short for well-known ones, and there is no learning rate to set. A changed
// rating moves the parameters by the change alone. The steps of x and y are
// added up with the user and handed to the items each time the history has
// doubled, which keeps the cost of an event independent of its length.
//
// In the svd models b_ui also covers habits, unless Options.Textbook is set: a
// mood that fades over the user's next ratings and with time, how closely the
// user follows b_i, their liking for obscure items, and the way that new users
// and items differ from the rest.
type Model struct {
	terms
	k        int
	threads  int
	seed     uint64
	catalog  *online.Items
	users    *online.UserColumn
	items    *online.ItemColumn
	shared   *online.ItemColumn // the levels, in the row of online.Global
	deferred bool               // a refit will follow

	// Where the scalars start in a row. They follow the vectors.
	userScalars, itemScalars int
}

// userState is the end of a user's row.
type userState struct {
	bias, mood, sensitivity, niche float32

	biasVar, moodVar, biasMoodCov, sensitivityVar, nicheVar float32

	noise   float32 // the variance of this user's ratings about the model
	pending float32 // ratings since the last sweep
	levels  levels  // a copy, renewed now and then
}

// itemState is the end of an item's row.
type itemState struct {
	bias, biasVar float32
	ratings       float32
	sweeps        float32 // steps that y and x have taken
}

// The vectors at the start of a user's row. A model has as many as it needs.
const (
	userTaste    = iota // p plus the sums
	userVariance        // of p; zero in a model without it
	userOwed            // steps that the sums' vectors have yet to take
	userImplicit
	userExplicit
)

// The vectors at the start of an item's row.
const (
	itemQ = iota
	itemVariance
	itemY
	itemX
)

func newModel(s *online.Schema, t terms) *Model {
	t.habits = t.habits && !s.Options.Textbook
	m := &Model{terms: t, k: s.Options.Factors, threads: s.Options.Threads, seed: s.Options.Seed, catalog: s.Items()}
	itemRules := []table.Merge{itemQ: table.Step, itemVariance: table.Min, itemY: table.Step, itemX: table.Step}
	userVectors, itemVectors := 0, 0
	switch {
	case t.explicit:
		userVectors, itemVectors = userExplicit+1, itemX+1
		s.KeepNotes()
	case t.implicit:
		userVectors, itemVectors = userImplicit+1, itemY+1
	case t.own:
		userVectors, itemVectors = userVariance+1, itemVariance+1
	}
	m.userScalars, m.itemScalars = userVectors*m.k, itemVectors*m.k

	var fields []table.Field
	for _, rule := range itemRules[:itemVectors] {
		fields = append(fields, table.Field{Width: m.k, Merge: rule})
	}
	for _, rule := range []table.Merge{table.Step, table.Min, table.Sum, table.Sum} { // itemState
		fields = append(fields, table.Field{Width: 1, Merge: rule})
	}
	itemWidth := m.itemScalars + width[itemState]()
	if t.factors() {
		itemWidth = wholeLines(itemWidth)
	}
	m.users = s.UserColumn(online.Column{Name: t.name, Width: m.userScalars + width[userState](), Init: m.startUser})
	m.items = s.ItemColumn(online.Column{
		Name: t.name, Width: itemWidth, Init: m.startItem, Merge: table.Fields(fields...), Watched: !t.embedded,
	})
	m.shared = s.ItemColumn(online.Column{Name: t.name + " levels", Width: width[levels](), Merge: table.Step})
	return m
}

// Priors, as variances. A term that is switched off has none, and so stays 0.
const (
	userBiasPrior    = 0.15
	moodPrior        = 0.07
	sensitivityPrior = 0.1
	nichePrior       = 0.025
	itemBiasPrior    = 0.22
	noisePrior       = 0.5
	ownPrior         = 0.2 // of each element of p
	qPrior           = 2   // of all elements of q together
)

func (m *Model) startUser(row []float32, _ online.Rand) {
	u := m.user(row)
	u.noise = noisePrior
	if m.userBias {
		u.biasVar = userBiasPrior
	}
	if m.habits {
		u.moodVar, u.sensitivityVar, u.nicheVar = moodPrior, sensitivityPrior, nichePrior
	}
	if m.own {
		fill(m.vector(row, userVariance), ownPrior)
	}
}

func (m *Model) startItem(row []float32, random online.Rand) {
	m.item(row).biasVar = itemBiasPrior
	if !m.factors() {
		return
	}
	q := m.vector(row, itemQ)
	random.Fill(q, 0.08*norm(m.k))
	fill(m.vector(row, itemVariance), qPrior/float32(m.k))
	// The sums start along q, as if choosing an item were a sign of liking it.
	for v := itemY; v*m.k < m.itemScalars; v++ {
		for f := range q {
			m.vector(row, v)[f] = 0.8 / norm(m.k) * q[f]
		}
	}
}

func (m *Model) vector(row []float32, which int) []float32 { return row[which*m.k:][:m.k] }

func (m *Model) user(row []float32) *userState { return view[userState](row[m.userScalars:]) }

func (m *Model) item(row []float32) *itemState { return view[itemState](row[m.itemScalars:]) }

func (u *userState) rater(ratings int) rater {
	return rater{bias: u.bias, sensitivity: u.sensitivity, niche: u.niche, novelty: novelty(float32(ratings))}
}

func (it *itemState) standing() standing { return standingOf(it.bias, it.ratings) }

// scalars are the structs that hold nothing but float32 values.
type scalars interface {
	userState | itemState | levels
}

func width[T scalars]() int { return int(unsafe.Sizeof(*new(T)) / 4) }

// view gives names to the first values of a row.
func view[T scalars](row []float32) *T {
	_ = row[width[T]()-1]
	return (*T)(unsafe.Pointer(&row[0]))
}

// wholeLines rounds a number of values up to whole cache lines.
func wholeLines(n int) int { return (n + 15) &^ 15 }

func fill(values []float32, x float32) {
	for i := range values {
		values[i] = x
	}
}

// standard puts a rating in units of the spread.
func standard(scale online.Scale, rating float32) float32 {
	const limit = 8 // the spread is tiny for as long as nearly all ratings are equal
	return min(max((scale.Tame(rating)-scale.Mean)/scale.Spread, -limit), limit)
}
