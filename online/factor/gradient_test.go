package factor_test

import (
	"math"
	"slices"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/factor"
)

// spy lets a test stand in for a model's Learn.
type spy struct {
	*factor.Model
	learn func(*online.User, *online.Step)
}

func (s *spy) Learn(u *online.User, step *online.Step) { s.learn(u, step) }

func spyOn(t *testing.T, model string) (*online.Engine, *spy) {
	s := new(spy)
	e := engineAround(t, 1, func(schema *online.Schema) online.Model {
		s.Model = builders[model](schema).(*factor.Model)
		s.learn = s.Model.Learn
		return s
	})
	return e, s
}

// slope differentiates f by central differences.
func slope(value *float32, f func() float32) float64 {
	const h = 0.05 // the prediction is linear in each parameter, so a long step is exact
	start := *value
	*value = start + h
	above := f()
	*value = start - h
	below := f()
	*value = start
	f()
	return float64(above-below) / (2 * h)
}

// checkParallel checks that steps are one positive multiple of the slopes.
func checkParallel(t *testing.T, names []string, steps, slopes []float64) {
	t.Helper()
	var dot, square float64
	for i := range steps {
		dot, square = dot+steps[i]*slopes[i], square+slopes[i]*slopes[i]
	}
	if !(dot > 0) {
		t.Fatalf("steps %v do not follow slopes %v", steps, slopes)
	}
	for i := range steps {
		if got := steps[i] * square / dot; math.Abs(got-slopes[i]) > 1e-4+0.01*math.Abs(slopes[i]) {
			t.Errorf("%s moved as if its slope were %.5f, want %.5f", names[i], got, slopes[i])
		}
	}
}

func TestStepsFollowFiniteDifferences(t *testing.T) {
	e, m := spyOn(t, "svd")
	e.Learn(tastes(100, 40, 20))
	learn(e, rating("ada", "i1", 2), rating("ada", "i2", 4))
	var names []string
	var steps, slopes []float64
	m.learn = func(u *online.User, s *online.Step) {
		parameters := m.Parameters(u, s.Item)
		for _, p := range parameters {
			names, steps = append(names, p.Name), append(steps, float64(*p.Value))
			slopes = append(slopes, slope(p.Value, func() float32 { return m.Predict(u, s.Item) }))
		}
		m.Model.Learn(u, s)
		for i, p := range parameters {
			steps[i] = (float64(*p.Value) - steps[i]) / float64(p.Step)
		}
	}
	learn(e, rating("ada", "i5", 5))
	checkParallel(t, names, steps, slopes)
}

func TestStepsOnTheSumsFollowFiniteDifferences(t *testing.T) {
	e, m := spyOn(t, "asymmetric-svd")
	e.Learn(tastes(100, 40, 20))
	learn(e, rating("ada", "i1", 1), rating("ada", "i2", 5), online.Event{User: "ada", Item: "i4"})
	var names []string
	var steps, slopes []float64
	m.learn = func(u *online.User, s *online.Step) {
		m.Sweep(u)
		var values []*float32
		var lengths []float32
		for _, entry := range u.History() {
			for name, vector := range map[string][]float32{"y": m.Y(entry.Item), "x": m.X(entry.Item)} {
				for f := range vector {
					if name == "y" || entry.Rated() {
						names, values, lengths = append(names, name), append(values, &vector[f]), append(lengths, m.SumStep(entry.Item))
						steps = append(steps, float64(vector[f]))
						slopes = append(slopes, slope(&vector[f], func() float32 { m.Resum(u); return m.Predict(u, s.Item) }))
					}
				}
			}
		}
		m.Model.Learn(u, s)
		m.Sweep(u)
		for i, value := range values {
			steps[i] = (float64(*value) - factor.SweepKeep*steps[i]) / float64(lengths[i])
		}
	}
	learn(e, rating("ada", "i5", 5))
	checkParallel(t, names, steps, slopes)
}

func TestCachedSumsMatchTheFormula(t *testing.T) {
	for _, model := range []string{"svdpp", "asymmetric-svd"} {
		e, m := spyOn(t, model)
		e.Learn(tastes(100, 40, 20))
		click := func(item string) online.Event { return online.Event{User: "ada", Item: item} }
		// Nobody else moves the vectors meanwhile, so the cache must be exact.
		learn(e, click("i1"), click("i2"), rating("ada", "i3", 5), click("unrated"), click("i3"), rating("ada", "i2", 1),
			rating("ada", "i4", 2), rating("ada", "i3", 1), rating("ada", "i5", 4), click("i6"), rating("ada", "i7", 4))
		got := predict(t, e, "ada", "i9")
		m.learn = func(u *online.User, _ *online.Step) { m.Resum(u) }
		learn(e, click("i1"))
		if want := predict(t, e, "ada", "i9"); math.Abs(got-want) > 1e-5 {
			t.Errorf("%s: cached sums predict %v, want %v", model, got, want)
		}
	}
}

// textbookRMSE is the test-then-train error of SVD++ without deferred steps.
func textbookRMSE(t *testing.T, events []online.Event) float64 {
	e, m := spyOn(t, "svdpp")
	m.learn = m.LearnByTheBook
	return streamRMSE(t, e, events)
}

// Deferring costs most on a young stream in which choices say much, as here.
func TestDeferredStepsKeepMostOfTheTextbookGain(t *testing.T) {
	events := tastes(200, 100, 40)
	textbook, withoutSums := textbookRMSE(t, events), streamRMSE(t, newEngine(t, "svd", 1), events)
	if textbook > withoutSums-0.03 {
		t.Fatalf("textbook RMSE = %.4f, want well under the %.4f without the sums", textbook, withoutSums)
	}
	checkRMSE(t, "deferred", streamRMSE(t, newEngine(t, "svdpp", 1), events), (textbook+withoutSums)/2)
}

func TestAUserWhoOnlyClicksHasNoRow(t *testing.T) {
	e, m := spyOn(t, "svdpp")
	var got []bool
	m.learn = func(u *online.User, s *online.Step) {
		m.Model.Learn(u, s)
		got = append(got, m.HasRow(u))
	}
	learn(e, online.Event{User: "ada", Item: "a"}, online.Event{User: "ada", Item: "b"}, rating("ada", "c", 4))
	if want := []bool{false, false, true}; !slices.Equal(got, want) {
		t.Errorf("has a row after click, click, rating: %v, want %v", got, want)
	}
}
