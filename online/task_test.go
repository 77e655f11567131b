package online_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/table"
)

// tallier counts each item's events in one task, and follows each user's in another.
type tallier struct {
	t                *testing.T
	users            *online.UserColumn
	items            *online.ItemColumn
	counting         *online.Task[online.Item]
	following        *online.Task[turn]
	afterLearn       func(*online.Step)
	beforeEveryCount func()
}

// turn is a user's nth event.
type turn struct {
	own online.UserRow
	n   float32
}

func newTallier(t *testing.T, threads int) (*tallier, *online.Engine) {
	t.Helper()
	m, opts := &tallier{t: t, afterLearn: func(*online.Step) {}, beforeEveryCount: func() {}}, online.DefaultOptions()
	opts.Threads = threads
	e, err := online.New(opts, func(s *online.Schema) online.Model {
		m.users = s.UserColumn(online.Column{Name: "turns", Width: 1})
		m.items = s.ItemColumn(online.Column{Name: "counts", Width: 1, Merge: table.Sum})
		m.counting = online.NewTask(s, online.Routine[online.Item]{Expect: func(i *online.Item) { m.items.ExpectEdit(*i) }, Do: m.count})
		m.following = online.NewTask(s, online.Routine[turn]{Expect: func(*turn) {}, Do: m.follow})
		return m
	})
	if err != nil {
		t.Fatal(err)
	}
	e.ExpectEvents(math.MaxUint64)
	return m, e
}

func (m *tallier) Learn(u *online.User, s *online.Step) {
	*m.counting.Add(s) = s.Item
	*m.following.Add(s) = turn{m.users.EditLater(u), float32(u.Events())}
	m.afterLearn(s)
}

func (m *tallier) Watch(_ *online.User, s *online.Step) {
	*m.counting.Add(s) = s.Item
	m.afterLearn(s)
}

func (m *tallier) count(item *online.Item, _ *online.Scratch) {
	m.beforeEveryCount()
	m.items.Lock(*item)
	defer m.items.Unlock(*item)
	m.items.Edit(*item)[0]++
}

func (m *tallier) follow(job *turn, _ *online.Scratch) {
	job.own.Lock()
	defer job.own.Unlock()
	if done := job.own.Values[0]; done != job.n {
		m.t.Errorf("got a user's job %v after %v others, want them in order", job.n, done)
	}
	job.own.Values[0]++
}

func (m *tallier) Score(_ *online.User, items []online.Item, out []float32) {
	for i, item := range items {
		m.items.Lock(item)
		if row := m.items.Row(item); row != nil {
			out[i] = row[0]
		}
		m.items.Unlock(item)
	}
}

func TestEveryJobIsDoneOnceBeforeLearnReturns(t *testing.T) {
	const items = 7
	events := make([]online.Event, 20_000)
	for i := range events {
		events[i] = click(fmt.Sprint(i*i%499), fmt.Sprint(i%items), start)
	}
	for _, threads := range []int{1, 2, 5} {
		_, e := newTallier(t, threads)
		learn(e, click("reader", "other", start))
		learned := 0
		for _, n := range []int{1, 2, 3, 8, 257, 700, 18_000} {
			e.Learn(events[learned:][:n])
			learned += n
			var jobs float32
			for _, item := range e.Recommend(online.Request{User: "reader", N: items}).Items {
				info, _ := e.Item(item.ID)
				if jobs += item.Score; float32(info.Events) != item.Score {
					t.Errorf("%d threads: item %s has %d events and %v jobs", threads, item.ID, info.Events, item.Score)
				}
			}
			if jobs != float32(learned) {
				t.Errorf("%d threads: got %v jobs done, want %d", threads, jobs, learned)
			}
		}
	}
}

func TestAUserWhoIsTakenBeforeTheirJobsAreDoneIsQueuedAgain(t *testing.T) {
	for name, afterLearn := range map[string]func(*online.Step){
		"before the history has the event": (*online.Step).CatchUp,
		"at the end of the run":            func(*online.Step) {},
	} {
		m, e := newTallier(t, 1)
		e.Follow(10)
		learn(e, click("u", "a", start))
		var taken []string
		m.afterLearn, m.beforeEveryCount = afterLearn, func() { taken = e.TakeStale(9, taken) }
		learn(e, click("u", "b", start))
		taken = e.TakeStale(9, append(taken, "the end"))
		if want := []string{"u", "the end", "u"}; !slices.Equal(e.TakeStale(9, taken), want) {
			t.Errorf("%s: got %v, want %v", name, taken, want)
		}
	}
}

func TestAnAnonymousEventCanCatchUp(t *testing.T) {
	m, e := newTallier(t, 1)
	done := 0
	m.beforeEveryCount = func() { done++ }
	m.afterLearn = func(s *online.Step) {
		if s.CatchUp(); done != 1 {
			t.Errorf("got %d jobs done, want 1", done)
		}
	}
	if learn(e, click("", "a", start)); done != 1 {
		t.Errorf("got %d jobs done in all, want 1", done)
	}
}
