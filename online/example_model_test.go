package online_test

import (
	"fmt"
	"log"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/online/table"
)

// applause ranks items by the sum of their events' weights, so a dislike counts against one.
type applause struct{ sums *online.ItemColumn }

// newApplause declares the model's state. The engine stores it, and adds up
// what several workers have learned.
func newApplause(s *online.Schema) online.Model {
	return applause{s.ItemColumn(online.Column{Name: "sum", Width: 1, Merge: table.Sum})}
}

func (m applause) Learn(_ *online.User, s *online.Step) {
	m.sums.Lock(s.Item)
	defer m.sums.Unlock(s.Item)
	m.sums.Edit(s.Item)[0] += s.Weight
}

func (m applause) Score(_ *online.User, items []online.Item, out []float32) {
	for i, item := range items {
		m.sums.Lock(item)
		if row := m.sums.Row(item); row != nil {
			out[i] = row[0]
		}
		m.sums.Unlock(item)
	}
}

// Explain is optional, like every other ability.
func (m applause) Explain(u *online.User, item online.Item) []online.Term {
	var score [1]float32
	m.Score(u, []online.Item{item}, score[:])
	return []online.Term{{Part: "applause", Value: score[0]}}
}

// A model of one's own needs only Learn and Score. The engine leaves out what a user has had.
func Example_ownModel() {
	engine, err := online.New(online.DefaultOptions(), newApplause)
	if err != nil {
		log.Fatal(err)
	}
	engine.Learn([]online.Event{
		{User: "ada", Item: "dune"},
		{User: "ben", Item: "dune"},
		{User: "ben", Item: "emma", Weight: 3},
		{User: "ben", Item: "ubik"},
		{User: "cy", Item: "ubik", Weight: -2},
	})
	fmt.Println(engine.Recommend(online.Request{User: "ada", N: 3}).Items)
	// Output: [{emma 3} {ubik -1}]
}

func TestApplauseConforms(t *testing.T) {
	modeltest.Run(t, modeltest.Subject{Options: online.DefaultOptions(), Build: newApplause})
}
