package covisit_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/modeltest"
)

func empty(t *testing.T) *online.Engine {
	t.Helper()
	e, err := online.New(online.DefaultOptions(), covisit.New)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// visit has a new user go through the items.
func visit(e *online.Engine, items ...string) {
	user := fmt.Sprint("visitor", items, e.Counts().Events)
	for _, item := range items {
		e.Learn([]online.Event{{User: user, Item: item}})
	}
}

func after(e *online.Engine, item string, n int) []online.Scored {
	return e.Recommend(online.Request{Session: []string{item}, N: n}).Items
}

func TestWhatFollowsComesFirst(t *testing.T) {
	e := empty(t)
	for range 10 {
		visit(e, "one", "two", "three", "four")
		visit(e, "other", "else")
	}
	if got := after(e, "two", 5); got[0].ID != "three" || got[2].Score < 2*got[3].Score {
		t.Errorf("got %v, want three first, and the other course far behind", got)
	}
}

func TestARowIsBoundedAndKeepsItsStrongest(t *testing.T) {
	e := empty(t)
	for i := range 3000 {
		if visit(e, "home", fmt.Sprint("page", i)); i%10 == 0 {
			visit(e, "home", "about")
		}
	}
	got, _ := e.Similar("home", 3000)
	if len(got) > 48 || got[0].ID != "about" {
		t.Errorf("got %d neighbours, led by %v; want at most 48, led by about", len(got), got[0])
	}
}

func TestANewcomerGetsIntoAFullRow(t *testing.T) {
	e := empty(t)
	for i := range 3000 {
		visit(e, "home", fmt.Sprint("old", i%60))
	}
	for i := range 40 {
		visit(e, "home", "new")
		visit(e, "home", fmt.Sprint("old", i))
	}
	if got := after(e, "home", 3); got[0].ID != "new" {
		t.Errorf("got %v, want new first", got)
	}
}

func TestTwoWorkersAddUpThroughHalvings(t *testing.T) {
	workers := []*online.Engine{empty(t), empty(t)}
	for range 25 {
		for range 100 {
			visit(workers[0], "home", "left")
			visit(workers[0], "home", "left")
			visit(workers[1], "home", "right")
		}
		for w := range workers {
			modeltest.Load(t, workers[1-w], modeltest.Commit(t, workers[w], online.CutOptions{}), func(string) bool { return false })
		}
	}
	// Each similarity is the root of the neighbour's share, since both have no other neighbour.
	got, _ := workers[0].Similar("home", 2)
	left, right := float64(got[0].Score*got[0].Score), float64(got[1].Score*got[1].Score)
	if got[0].ID != "left" || math.Abs(left-2.0/3) > 0.05 || math.Abs(right-1.0/3) > 0.05 {
		t.Errorf("got %v, with shares %.2f and %.2f; want left with two thirds and right with one", got, left, right)
	}
}

// windowed is the model with another window.
type windowed struct {
	*covisit.Model
	window int
}

func (m windowed) Learn(u *online.User, s *online.Step) { m.Rows.Learn(u, s, m.window) }

func TestAWindowIsNeverWiderThanTheMost(t *testing.T) {
	for window, want := range map[int]int{2: 2, covisit.MaxWindow: covisit.MaxWindow, 1000: covisit.MaxWindow} {
		e, err := online.New(online.DefaultOptions(), func(s *online.Schema) online.Model {
			return windowed{covisit.New(s).(*covisit.Model), window}
		})
		if err != nil {
			t.Fatal(err)
		}
		visit(e, strings.Split("abcdefghijklmnopqrstuvwxyz", "")...)
		if got, _ := e.Similar("z", 26); len(got) != want {
			t.Errorf("window %d: the last item has neighbours %v, want %d", window, got, want)
		}
	}
}
