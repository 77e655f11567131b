package modeltest

import (
	"testing"

	"example.com/freshet/online"
)

// freshReads reads before each kind of change, so that whatever a model keeps between reads would go stale.
func (s Subject) freshReads(t *testing.T) {
	events := Stream(4, streamLength)
	other := s.trained(t, events[:1000])
	read := s.empty(t)
	first := Commit(t, other, online.Whole)
	other.Learn(events[1000:2000])
	second := Commit(t, other, online.CutOptions{})
	tags := []online.Event{{Kind: online.ItemUpdate, Item: Item(1), Details: &online.Details{Tags: []string{"new"}}}}
	changes := []func(*online.Engine){
		func(e *online.Engine) { Load(t, e, first, nil) },
		func(e *online.Engine) { Load(t, e, second, func(string) bool { return false }) },
		func(e *online.Engine) { e.Learn(events[2000:]) },
		func(e *online.Engine) { e.Describe(tags) },
		func(e *online.Engine) { _, _ = e.Refit(t.Context(), 2) }, // It fails only when the test has ended.
	}
	for n, change := range changes {
		change(read)
		unread := s.empty(t)
		for _, change := range changes[:n+1] {
			change(unread)
		}
		Same(t, Answers(read), Answers(unread))
	}
}
