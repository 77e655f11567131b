package sample_test

import (
	"reflect"
	"testing"

	"example.com/freshet/internal/sample"
	"example.com/freshet/online"
)

const end = 1_790_000_000_000

func TestSameSeedGivesTheSameLog(t *testing.T) {
	log := sample.New(1).Log(500, end)
	if !reflect.DeepEqual(log, sample.New(1).Log(500, end)) {
		t.Error("one seed gave two logs")
	}
	if reflect.DeepEqual(log, sample.New(2).Log(500, end)) {
		t.Error("two seeds gave one log")
	}
}

func TestUsersPreferTheirGenre(t *testing.T) {
	g := sample.New(1)
	genreOf, favourite := map[string]string{}, map[string]string{}
	for _, film := range g.Films() {
		genreOf[film.ID] = film.Genre
	}
	for i := range sample.Users {
		name, genre := g.User(i)
		favourite[name] = genre
	}
	if len(genreOf) != len(g.Films()) || len(favourite) != sample.Users {
		t.Fatalf("got %d film ids and %d names, want %d and %d", len(genreOf), len(favourite), len(g.Films()), sample.Users)
	}
	ratings, stars := map[bool]float32{}, map[bool]float32{}
	for _, ev := range g.Log(10_000, end) {
		if ev.Kind == online.Rating {
			own := genreOf[ev.Item] == favourite[ev.User]
			ratings[own]++
			stars[own] += ev.Value
		}
	}
	if ratings[true] < 2*ratings[false] || stars[true]/ratings[true] < stars[false]/ratings[false]+0.5 {
		t.Errorf("got ratings %v with stars %v, want most and the best in the favourite genre", ratings, stars)
	}
}
