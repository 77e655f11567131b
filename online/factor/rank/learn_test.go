package rank_test

import (
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/factor/rank"
	"example.com/freshet/online/modeltest"
)

// drawing is the model with another number of draws.
type drawing struct {
	*rank.Model
	draws int
}

func (m drawing) Learn(u *online.User, s *online.Step) { m.Factors.Learn(u, s, m.draws) }

func TestMoreDrawsThanTheMostChangeNothing(t *testing.T) {
	answers := func(draws int) []string {
		opts := online.DefaultOptions()
		opts.Threads = 1
		e, err := online.New(opts, func(s *online.Schema) online.Model { return drawing{rank.New(s).(*rank.Model), draws} })
		if err != nil {
			t.Fatal(err)
		}
		e.Learn(modeltest.Stream(1, 2000))
		return modeltest.Answers(e)
	}
	modeltest.Same(t, answers(1000), answers(rank.MaxDraws))
}
