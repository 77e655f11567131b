// Package sample makes up a small film service, for the demo and for tests. Each
// user has a favourite genre and a second one, so there are real tastes to learn.
package sample

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"example.com/freshet/online"
)

// A genre's titles pair each of its adjectives with each of its nouns.
var genres = []struct{ name, adjectives, nouns string }{
	{"sci-fi", "Quantum Orbital Silent Binary Frozen Synthetic", "Nebula Starship Signal Android Galaxy Colony"},
	{"romance", "Summer Secret Tender Second Parisian Moonlit", "Wedding Letters Kiss Waltz Promise Valentine"},
	{"horror", "Haunted Hollow Cursed Creeping Pale Buried", "Cellar Manor Doll Crypt Whisper Scarecrow"},
	{"western", "Dusty Lonesome Crooked Wild Rusty Sunburnt", "Saloon Canyon Sheriff Stagecoach Saddle Frontier"},
	{"comedy", "Awkward Accidental Clumsy Inflatable Backwards Unpaid", "Roommates Holiday Butler Picnic Intern Reunion"},
	{"crime", "Perfect Midnight Stolen Double Cold Final", "Alibi Heist Witness Verdict Detective Ransom"},
	{"fantasy", "Enchanted Silver Elder Broken Emerald Wandering", "Dragon Throne Wizard Grimoire Kingdom Amulet"},
	{"nature", "Deep Arctic Living Hidden Tropical Ancient", "Ocean Forest Reef Migration Volcano Savanna"},
}

const (
	userNames = "ada ben cleo dev eli fay gus hana ivo jun kai lena milo nia omar pia quin rosa sam tara uma vic wren yara zeno"
	// Users is the number of users.
	Users = 600
)

// Film is an item of the catalogue.
type Film struct {
	ID, Title, Genre string
	quality          float64
}

// Generator makes events. The same seed gives the same ones.
type Generator struct {
	rand  *rand.Rand
	films [][]Film // by genre, the most watched first
	users []user
}

type user struct {
	name              string
	favourite, second int
	generosity        float64
}

// New returns a generator.
func New(seed uint64) *Generator {
	g := &Generator{rand: rand.New(rand.NewPCG(seed, 0))}
	for _, genre := range genres {
		var films []Film
		for adjective := range strings.FieldsSeq(genre.adjectives) {
			for noun := range strings.FieldsSeq(genre.nouns) {
				id := strings.ToLower(adjective + "-" + noun)
				films = append(films, Film{id, adjective + " " + noun, genre.name, 0.5 * g.rand.NormFloat64()})
			}
		}
		g.rand.Shuffle(len(films), func(i, j int) { films[i], films[j] = films[j], films[i] })
		g.films = append(g.films, films)
	}
	names := strings.Fields(userNames)
	for i := range Users {
		name := names[i%len(names)]
		if i >= len(names) {
			name += strconv.Itoa(i/len(names) + 1)
		}
		second := (i + 1 + g.rand.IntN(len(genres)-1)) % len(genres)
		g.users = append(g.users, user{name, i % len(genres), second, 0.4 * g.rand.NormFloat64()})
	}
	return g
}

// User returns the name of a user, from 0 to Users-1, and their favourite genre.
func (g *Generator) User(i int) (name, genre string) {
	return g.users[i].name, genres[g.users[i].favourite].name
}

// Films returns the catalogue, genre by genre and the most watched first.
func (g *Generator) Films() (all []Film) {
	for _, films := range g.films {
		all = append(all, films...)
	}
	return all
}

// Catalog returns an item event for each film.
func (g *Generator) Catalog(time int64) (events []online.Event) {
	for _, film := range g.Films() {
		details := &online.Details{Title: &film.Title, Tags: []string{film.Genre}}
		events = append(events, online.Event{Kind: online.ItemUpdate, Item: film.ID, Time: time, Details: details})
	}
	return events
}

// Next returns a click or a rating at a time in Unix milliseconds, by one of the users from first on.
func (g *Generator) Next(time int64, first int) online.Event {
	u := &g.users[first+g.rand.IntN(Users-first)]
	genre, liking := g.rand.IntN(len(genres)), 2.3
	if draw := g.rand.Float64(); draw < 0.75 {
		genre = u.favourite
	} else if draw < 0.93 {
		genre = u.second
	}
	switch genre {
	case u.favourite:
		liking = 4.2
	case u.second:
		liking = 3.4
	}
	films := g.films[genre]
	film := films[int(float64(len(films))*math.Pow(g.rand.Float64(), 1.7))]
	ev := online.Event{User: u.name, Item: film.ID, Time: time, Type: "click"}
	if g.rand.IntN(3) == 0 {
		stars := math.Round(liking + film.quality + u.generosity + 0.4*g.rand.NormFloat64())
		ev.Kind, ev.Type, ev.Value = online.Rating, "rating", float32(min(max(stars, 1), 5))
	}
	return ev
}

// Log returns the catalogue and then n events, ten seconds apart, of which the last is at end.
func (g *Generator) Log(n int, end int64) []online.Event {
	const gap = 10_000
	events := g.Catalog(end - int64(n)*gap)
	for i := n - 1; i >= 0; i-- {
		events = append(events, g.Next(end-int64(i)*gap, 0))
	}
	return events
}
