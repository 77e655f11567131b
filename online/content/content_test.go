package content_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/freshet/internal/testrig/dataset"
	"example.com/freshet/online"
	"example.com/freshet/online/content"
	"example.com/freshet/online/eval"
	"example.com/freshet/online/modeltest"
)

func trained(t *testing.T, textbook bool, logs ...[]online.Event) *online.Engine {
	t.Helper()
	opts := online.DefaultOptions()
	opts.Textbook = textbook
	e, err := online.New(opts, content.New)
	if err != nil {
		t.Fatal(err)
	}
	e.Learn(slices.Concat(logs...))
	return e
}

func rating(user, item string, value float32) online.Event {
	return online.Event{Kind: online.Rating, User: user, Item: item, Value: value}
}

func tagged(item string, tags ...string) online.Event {
	return online.Event{Kind: online.ItemUpdate, Item: item, Details: &online.Details{Tags: tags}}
}

func measured(item string, features ...float32) online.Event {
	return online.Event{Kind: online.ItemUpdate, Item: item, Details: &online.Details{Features: features}}
}

func checkPrediction(t *testing.T, e *online.Engine, user, item string, want float64) {
	t.Helper()
	got, err := e.Predict(user, item)
	if err != nil || !(math.Abs(float64(got[0].Rating)-want) < 1e-3) {
		t.Errorf("prediction of %s for %s: got %v, %v; want %.4f", item, user, got, err, want)
	}
}

// shelves is a catalogue of 3,000 items on 100 shelves, each shelf with its own tag.
func shelves() (events []online.Event) {
	for i := range 3000 {
		shelf := fmt.Sprint("shelf-", i%100)
		events = append(events, tagged(fmt.Sprint(shelf, "/", i/100), shelf, fmt.Sprint("colour-", i%7)))
	}
	return events
}

func onShelf(items []online.Scored, shelf string) (n int) {
	for _, s := range items {
		if strings.HasPrefix(s.ID, shelf+"/") {
			n++
		}
	}
	return n
}

func TestTextbookWeights(t *testing.T) {
	// These ratings are fitted exactly by w = (0, 5, 0).
	e := trained(t, true,
		[]online.Event{measured("a", 1, 0), measured("b", 0, 1), measured("c", 0.4, 0.1), measured("unrated", 0.99, 0)},
		[]online.Event{rating("u", "a", 5), rating("u", "b", 0), rating("u", "c", 2)})
	checkPrediction(t, e, "u", "unrated", 4.95)
}

func TestOnlyTheConstantIsFree(t *testing.T) {
	catalog := []online.Event{tagged("a", "x"), tagged("b"), tagged("new", "x")}
	e := trained(t, false, catalog, []online.Event{rating("other", "a", 1), rating("u", "a", 2), rating("u", "a", 5)})
	checkPrediction(t, e, "u", "new", 5)
	// With ratings of 5 and 3 the tag's weight is 2·½ / (½ + 12).
	e.Learn([]online.Event{rating("u", "b", 3)})
	checkPrediction(t, e, "u", "new", 4+0.04)
	checkPrediction(t, e, "u", "not listed", 4-0.04)
	scale, _ := e.Scale()
	checkPrediction(t, e, "stranger", "new", float64(scale.Mean))
}

func TestTheCatalogueMayComeLast(t *testing.T) {
	events := modeltest.Stream(1, 1000)
	answers := func(e *online.Engine) (lines []string) {
		for _, user := range slices.Sorted(e.Users()) {
			predictions, _ := e.Predict(user, modeltest.Item(1), modeltest.Item(2))
			lines = append(lines, fmt.Sprint(user, predictions, e.Recommend(online.Request{User: user, N: 4})))
		}
		return lines
	}
	modeltest.Same(t, answers(trained(t, false, events, modeltest.Catalog())), answers(trained(t, false, modeltest.Catalog(), events)))
}

func TestAFeaturesUnitMakesNoDifference(t *testing.T) {
	priced := func(unit float32) *online.Engine {
		return trained(t, false,
			[]online.Event{measured("a", 1*unit, 1), measured("b", 2*unit, 0), measured("c", 9*unit, 1), measured("new", 8*unit, 0)},
			[]online.Event{rating("u", "a", 5), rating("u", "b", 4), rating("u", "c", 1)})
	}
	want, _ := priced(1).Predict("u", "new")
	if want[0].Rating >= 3 {
		t.Errorf("prediction = %v, want a low one for a dear item", want[0].Rating)
	}
	checkPrediction(t, priced(1e6), "u", "new", float64(want[0].Rating))
}

func TestListsHoldItemsThatNobodyHasRated(t *testing.T) {
	others := []online.Event{rating("other", "shelf-1/0", 1), rating("other", "shelf-2/0", 5)}
	dislike := online.Event{User: "u", Item: "shelf-7/0", Weight: -1}
	for name, c := range map[string]struct {
		event online.Event
		want  int
	}{
		"top rating":    {rating("u", "shelf-7/0", 5), 4},
		"click":         {online.Event{User: "u", Item: "shelf-7/0"}, 4},
		"lowest rating": {rating("u", "shelf-7/0", 1), 0},
		"dislike":       {dislike, 0},
	} {
		list := trained(t, false, shelves(), others, []online.Event{c.event}).Recommend(online.Request{User: "u", N: 4}).Items
		if got := onShelf(list, "shelf-7"); got != c.want || len(list) != 4 {
			t.Errorf("after a %s: got %v, want %d from its shelf", name, list, c.want)
		}
	}
	session := trained(t, false, shelves()).Recommend(online.Request{Session: []string{"shelf-3/1", "shelf-3/2"}, N: 4}).Items
	if onShelf(session, "shelf-3") != 4 {
		t.Errorf("session: got %v, want its shelf", session)
	}
}

func TestSimilarItemsNeedNoEvents(t *testing.T) {
	e := trained(t, false, shelves(), []online.Event{measured("a", 3, 4), measured("b", 4, 3), measured("c", -1, 0)})
	if got, _ := e.Similar("shelf-5/0", 4); onShelf(got, "shelf-5") != 4 {
		t.Errorf("by tags: got %v, want the same shelf", got)
	}
	if got, _ := e.Similar("a", 4); !slices.Equal(got, []online.Scored{{ID: "b", Score: 0.96}}) {
		t.Errorf("by features: got %v, want only b, at 0.96", got)
	}
}

func TestExplanationNamesTheTag(t *testing.T) {
	e := trained(t, false, shelves(), []online.Event{
		rating("u", "shelf-7/0", 5), rating("u", "shelf-7/1", 4), rating("u", "shelf-8/0", 1),
	})
	best := e.Recommend(online.Request{User: "u", N: 1}).Items[0]
	x, err := e.Explain("u", best.ID)
	var sum float32
	for _, reason := range x.Reasons {
		sum += reason.Value
	}
	named := func(r online.Reason) bool { return r.Part == "tag shelf-7" && r.Because == "shelf-7/0" && r.Value > 0 }
	if err != nil || !slices.ContainsFunc(x.Reasons, named) || math.Abs(float64(sum-best.Score)) > 1e-5 {
		t.Errorf("got %v, %v; want the tag among reasons that add up to %v", x.Reasons, err, best.Score)
	}
}

func TestDataGenresBeatEachUsersMean(t *testing.T) {
	genres := dataset.Read(t, "ml-100k/items.jsonl")
	for fold := 1; fold <= 5; fold++ {
		train, test := dataset.Read(t, fmt.Sprintf("ml-100k/u%d.base", fold)), dataset.Read(t, fmt.Sprintf("ml-100k/u%d.test", fold))
		sums, counts := map[string]float64{}, map[string]float64{}
		for _, ev := range train {
			sums[ev.User] += float64(ev.Value)
			counts[ev.User]++
		}
		var squares float64
		for _, ev := range test {
			squares += math.Pow(sums[ev.User]/counts[ev.User]-float64(ev.Value), 2)
		}
		held := eval.NewHeldOut(trained(t, false, genres, train), eval.DefaultOptions())
		held.RatingsOnly = true
		held.Add(test)
		got, limit := *held.Result().RMSE, math.Sqrt(squares/float64(len(test)))
		if t.Logf("fold %d: RMSE %.4f, the user's mean %.4f", fold, got, limit); !(got < limit) {
			t.Errorf("fold %d: RMSE = %.4f, want less than %.4f", fold, got, limit)
		}
	}
}
