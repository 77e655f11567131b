package rank_test

import (
	"math"
	"slices"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/factor/rank"
	"example.com/freshet/online/modeltest"
)

const (
	factors = 5
	draws   = 8
)

// checker compares steps with the gradient of the likelihood, taken by finite differences.
type checker struct {
	*rank.Model
	t       *testing.T
	checked int
}

// likelihood is that of telling the first item from the others, from the formula alone.
func (c *checker) likelihood(u *online.User, items []online.Item) (sum float64) {
	taste := make([]float32, factors)
	c.Taste(u, taste)
	for i, item := range items {
		q := make([]float32, factors)
		bias, _ := c.CopyTarget(item, q)
		logit := float64(bias) - math.Log(draws)
		for f := range q {
			logit += float64(q[f]) * float64(taste[f])
		}
		if i == 0 {
			logit = -logit
		}
		sum -= math.Log1p(math.Exp(logit))
	}
	return sum
}

// contrasted foresees a step's items. ok is false if one comes up twice, since it then takes two steps.
func contrasted(u *online.User, s online.Step) (items []online.Item, ok bool) {
	items = append(items, s.Item)
	for range draws {
		if item := s.Draw(); item != s.Item && u.Find(item) < 0 {
			if slices.Contains(items, item) {
				return nil, false
			}
			items = append(items, item)
		}
	}
	return items, true
}

func (c *checker) Learn(u *online.User, s *online.Step) {
	items, ok := contrasted(u, *s)
	if !ok || s.Earlier != nil || s.Weight != 1 || u.Events() == 0 || s.Seq%10 != 0 {
		c.Factors.Learn(u, s, draws)
		return
	}
	s.CatchUp()
	const h = 1.0 / 128
	parameters := c.Parameters(u, items)
	before, gradients := make([][]float32, len(parameters)), make([][]float64, len(parameters))
	for i, p := range parameters {
		before[i] = slices.Clone(p.Values)
		for f, value := range before[i] {
			p.Values[f] = value + h
			above := c.likelihood(u, items)
			p.Values[f] = value - h
			gradients[i] = append(gradients[i], (above-c.likelihood(u, items))/(2*h))
			p.Values[f] = value
		}
	}
	c.Factors.Learn(u, s, draws)
	s.CatchUp()
	for i, p := range parameters {
		for f, want := range gradients[i] {
			if got := float64((p.Values[f] - before[i][f]) / p.Step()); math.Abs(got-want) > 2e-4 {
				c.t.Errorf("event %d, %s[%d]: got a step along %.5f, want the gradient %.5f", s.Seq, p.Name, f, got, want)
			}
		}
	}
	c.checked++
}

func TestStepsFollowTheGradient(t *testing.T) {
	opts, c := online.DefaultOptions(), &checker{t: t}
	opts.Factors = factors
	e, err := online.New(opts, func(s *online.Schema) online.Model {
		c.Model = rank.New(s).(*rank.Model)
		return c
	})
	if err != nil {
		t.Fatal(err)
	}
	if e.Learn(modeltest.Stream(1, 2000)); c.checked < 30 {
		t.Errorf("checked %d steps, want at least 30", c.checked)
	}
}
