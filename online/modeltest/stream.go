package modeltest

import (
	"fmt"
	"math/rand/v2"

	"example.com/freshet/online"
)

// The shape of a generated stream.
const (
	Users  = 60
	Items  = 80
	groups = 4
	// Start is the time of the first event.
	Start = 1_700_000_000_000
)

// User returns the id of a generated user. Half the ids are long, and half short.
func User(i int) string {
	if i%2 == 0 {
		return fmt.Sprint(i)
	}
	return fmt.Sprintf("visitor-number-%d", i)
}

// Item returns the id of a generated item.
func Item(i int) string { return fmt.Sprintf("item-%d", i) }

// Catalog returns an item event for each generated item, tagged with its taste group.
func Catalog() (events []online.Event) {
	for i := range Items {
		tags := []string{fmt.Sprint("group-", i%groups), fmt.Sprint("shelf-", i%7)}
		events = append(events, online.Event{Kind: online.ItemUpdate, Item: Item(i), Details: &online.Details{Tags: tags}})
	}
	return events
}

// Stream returns n events: ratings from 1 to 5 and clicks, with repeats,
// dislikes, event ids and anonymous traffic. Users keep mostly to their own
// taste group of items, and rate it higher.
func Stream(seed uint64, n int) []online.Event {
	r := rand.New(rand.NewPCG(seed, 0))
	events := make([]online.Event, n)
	now := int64(Start)
	for i := range events {
		user, item := r.IntN(Users), min(r.IntN(Items), r.IntN(Items))
		if r.IntN(4) > 0 {
			item += user%groups - item%groups
		}
		now += r.Int64N(40_000)
		ev := online.Event{User: User(user), Item: Item(item), Time: now}
		switch kind := r.IntN(20); {
		case kind < 13:
			ev.Kind, ev.Value = online.Rating, float32(1+r.IntN(2)+item/groups%2)
			if item%groups == user%groups {
				ev.Value += 2
			}
		case kind == 13:
			ev.Weight = -1
		case kind == 14:
			ev.User = ""
		case kind == 15:
			ev.ID = 1 + r.Uint64N(4)
		}
		events[i] = ev
	}
	return events
}

// Churn returns a stream in which users and items come, go and return, with forgets,
// retries, item events, pauses, and times that are late, wrong or missing.
func Churn(r *rand.Rand, n int) []online.Event {
	const day = 24 * 60 * 60 * 1000
	events, now := make([]online.Event, n), int64(Start)
	for i := range events {
		if now += r.Int64N(90_000); r.IntN(200) == 0 {
			now += r.Int64N(3 * day)
		}
		near := func(span int) int { return (i/40 + r.IntN(span)) % 50 }
		ev := online.Event{Kind: online.Rating, User: User(near(12)), Item: Item(near(15)), Value: float32(r.IntN(4)), Time: now}
		switch r.IntN(40) {
		case 0, 1:
			ev.Kind = online.Forget
		case 2:
			ev = online.Event{Kind: online.ItemUpdate, Item: Item(r.IntN(5)), Details: &online.Details{Available: new(r.IntN(2) == 0)}}
		case 3, 4:
			ev.Kind, ev.User = online.Click, ""
		case 5, 6, 7:
			ev.ID = 1 + r.Uint64N(2)
		}
		switch r.IntN(60) {
		case 0:
			ev.Time = 0
		case 1:
			ev.Time = now + r.Int64N(80*day) - 40*day
		}
		events[i] = ev
	}
	return events
}
