package online_test

import (
	"fmt"
	"log"

	"example.com/freshet/online"
	"example.com/freshet/online/models"
)

// readers returns the clicks of forty users, half of whom read science fiction and half romance.
func readers() (events []online.Event) {
	shelves := [][]string{{"dune", "solaris", "ubik"}, {"emma", "persuasion", "rebecca"}}
	for i := range 40 {
		for _, book := range shelves[i%2] {
			events = append(events, online.Event{User: fmt.Sprint("reader-", i), Item: book})
		}
	}
	return events
}

// A user's first click gives them a list of their own.
func Example() {
	engine, err := models.New(online.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	engine.Learn(readers())
	fmt.Println("fallback:", engine.Recommend(online.Request{User: "ada", N: 1}).Fallback)

	engine.Learn([]online.Event{{User: "ada", Item: "dune"}})
	list := engine.Recommend(online.Request{User: "ada", N: 1})
	fmt.Println("fallback:", list.Fallback, "first:", list.Items[0].ID)
	// Output:
	// fallback: true
	// fallback: false first: solaris
}

// A session stands in for the history of a visitor without an id.
func ExampleEngine_Recommend() {
	engine, err := models.New(online.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	engine.Learn(readers())
	list := engine.Recommend(online.Request{Session: []string{"emma"}, Exclude: []string{"persuasion"}, N: 1})
	fmt.Println(list.Items[0].ID)
	// Output: rebecca
}

func ExampleEngine_Predict() {
	opts := online.DefaultOptions()
	opts.Model = "baseline"
	engine, err := models.New(opts)
	if err != nil {
		log.Fatal(err)
	}
	for i := range 200 {
		user := fmt.Sprint("reader-", i)
		engine.Learn([]online.Event{
			{User: user, Item: "dune", Kind: online.Rating, Value: 5},
			{User: user, Item: "sequel", Kind: online.Rating, Value: 2},
		})
	}
	predictions, err := engine.Predict("ada", "dune", "sequel")
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range predictions {
		fmt.Printf("%s %.0f\n", p.Item, p.Rating)
	}
	// Output:
	// dune 5
	// sequel 2
}

// A whole cut saves an engine, and Load restores it. Here the chunks go
// straight from one engine to another; stored, each needs a copy of its Data.
func ExampleEngine_Cut() {
	engine, err := models.New(online.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	engine.Learn(readers())

	restored, err := models.New(engine.Options())
	if err != nil {
		log.Fatal(err)
	}
	cut := engine.Cut(online.Whole)
	if err := cut.Encode(func(c online.Chunk) error { return restored.Load(c.Data, nil) }); err != nil {
		cut.Abandon()
		log.Fatal(err)
	}
	cut.Commit()
	fmt.Println(restored.UserCount(), "users,", restored.Counts().Events, "events")
	// Output: 40 users, 120 events
}
