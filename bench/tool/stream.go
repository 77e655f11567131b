package main

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strconv"

	"example.com/freshet/online"
)

const (
	tasteGroups = 50
	loyalty     = 0.8               // the share of a user's free choices that stay in their group
	streamStart = 1_700_000_000_000 // Unix milliseconds
)

// stream describes generated events. Users and items belong to taste groups, so
// that a model has something to learn. Users take turns in a new order each round.
type stream struct {
	users, firstUser, items, each int
	skew, even, raters            float64
	seed                          uint64
}

func streamFlags() *stream {
	s := new(stream)
	flag.IntVar(&s.users, "users", 1000, "number of users")
	flag.IntVar(&s.firstUser, "first-user", 0, "number of the first user")
	flag.IntVar(&s.items, "items", 1000, "number of items")
	flag.IntVar(&s.each, "each", 20, "events for each user")
	flag.Float64Var(&s.skew, "skew", 0.9, "the item of rank r is chosen in proportion to r^-skew; 0 is uniform")
	flag.Float64Var(&s.even, "even", 0, "share of the rounds that are dealt evenly over the items instead")
	flag.Float64Var(&s.raters, "raters", 0, "share of the users who rate from 1 to 5, and do not click")
	flag.Uint64Var(&s.seed, "seed", 1, "seed")
	return s
}

func (s *stream) check() error {
	if s.items < tasteGroups || s.items%tasteGroups != 0 {
		return fmt.Errorf("-items is %d; use a multiple of %d", s.items, tasteGroups)
	}
	if s.skew < 0 || s.users < 1 {
		return errors.New("-skew must not be negative, and -users must be at least 1")
	}
	return nil
}

func userID(n int) string { return "u" + strconv.Itoa(n) }
func itemID(n int) string { return "i" + strconv.Itoa(n) }

// rank draws a number below n by inverting the power law's distribution.
func (s *stream) rank(r *rand.Rand, n int) int {
	top, power := float64(n+1), 1-s.skew
	if power == 0 {
		return min(int(math.Pow(top, r.Float64())), n) - 1
	}
	return min(int(math.Pow(1+r.Float64()*(math.Pow(top, power)-1), 1/power)), n) - 1
}

// choose returns an item that a user picks freely.
func (s *stream) choose(r *rand.Rand, user int) int {
	group := user % tasteGroups
	if r.Float64() > loyalty {
		group = r.IntN(tasteGroups)
	}
	return s.rank(r, s.items/tasteGroups)*tasteGroups + group
}

// events yields each event with the number of its item. They are 10 ms apart.
func (s *stream) events() iter.Seq2[online.Event, int] {
	return func(yield func(online.Event, int) bool) {
		r := rand.New(rand.NewPCG(s.seed, 0))
		var decks [tasteGroups][]int
		now := streamStart + 10*int64(s.firstUser)*int64(s.each)
		for round := range s.each {
			deal := int(float64(round+1)*s.even) > int(float64(round)*s.even)
			for _, user := range r.Perm(s.users) {
				user += s.firstUser
				group := user % tasteGroups
				var item int
				if deal {
					if len(decks[group]) == 0 {
						decks[group] = r.Perm(s.items / tasteGroups)
					}
					item, decks[group] = decks[group][0]*tasteGroups+group, decks[group][1:]
				} else {
					item = s.choose(r, user)
				}
				now += 10
				event := online.Event{User: userID(user), Item: itemID(item), Type: "click", Time: now}
				if float64(user) < s.raters*float64(s.firstUser+s.users) {
					value := 2 + float64(item%7)/4 + r.NormFloat64()/2
					if item%tasteGroups == group {
						value++
					}
					event.Kind, event.Type, event.Value = online.Rating, "rating", float32(min(max(math.Round(value), 1), 5))
				}
				if !yield(event, item) {
					return
				}
			}
		}
	}
}
