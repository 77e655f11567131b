package main

import (
	"context"
	"flag"
	"math/rand/v2"
	"time"

	"example.com/freshet/online"
	"example.com/freshet/online/models"
)

// history times ratings by users who have had a given number of items.
func history() func(context.Context) error {
	const items, rounds, burst = 50_000, 400, 5
	var users int
	flag.IntVar(&users, "users", 50, "users who take turns")
	opts := online.DefaultOptions()
	opts.Threads = 1
	flag.StringVar(&opts.Model, "model", opts.Model, "the model")
	length := flag.Int("length", 10, "items in a history")
	return func(context.Context) error {
		engine, err := models.New(opts)
		if err != nil {
			return err
		}
		r, now, first := rand.New(rand.NewPCG(1, 0)), int64(streamStart), 0
		next := make([]int, users) // each user walks through the catalogue, so every item is new to them
		for user := range next {
			next[user] = r.IntN(items)
		}
		rate := func(each int) (events []online.Event) {
			for n := range each * users {
				user := n % users
				now, next[user] = now+10, (next[user]+7919)%items
				events = append(events, online.Event{
					User: userID(first + user), Item: itemID(next[user]), Kind: online.Rating, Value: float32(1 + r.IntN(5)), Time: now,
				})
			}
			return events
		}
		engine.Learn(rate(online.HistoryLimit)) // so that the items' rows exist, whatever the length
		return onRequest(func() result {
			var spent time.Duration
			for range rounds {
				if *length < online.HistoryLimit { // Shorter histories grow, so they start again.
					first += users
					engine.Learn(rate(*length))
				}
				events, start := rate(burst), time.Now()
				engine.Learn(events)
				spent += time.Since(start)
			}
			return result{"seconds": spent.Seconds() / float64(rounds*burst*users)}
		})
	}
}
