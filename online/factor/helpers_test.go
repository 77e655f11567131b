package factor_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/factor"
)

var builders = map[string]func(*online.Schema) online.Model{
	"baseline":       factor.NewBaseline,
	"mf":             factor.NewMF,
	"svd":            factor.NewSVD,
	"svdpp":          factor.NewSVDPP,
	"asymmetric-svd": factor.NewAsymmetricSVD,
}

func newEngine(t testing.TB, model string, threads int) *online.Engine {
	t.Helper()
	return engineAround(t, threads, builders[model])
}

func engineAround(t testing.TB, threads int, build func(*online.Schema) online.Model) *online.Engine {
	t.Helper()
	opts := online.DefaultOptions()
	opts.Threads = threads
	e, err := online.New(opts, build)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func eachModel(t *testing.T, test func(t *testing.T, model string)) {
	for model := range builders {
		t.Run(model, func(t *testing.T) { test(t, model) })
	}
}

func rating(user, item string, value float32) online.Event {
	return online.Event{User: user, Item: item, Kind: online.Rating, Value: value}
}

func learn(e *online.Engine, events ...online.Event) { e.Learn(events) }

func refit(t testing.TB, e *online.Engine, epochs int) int {
	t.Helper()
	passes, err := e.Refit(t.Context(), epochs)
	if err != nil {
		t.Fatal(err)
	}
	return passes
}

func predict(t testing.TB, e *online.Engine, user, item string) float64 {
	t.Helper()
	predictions, err := e.Predict(user, item)
	if err != nil {
		t.Fatal(err)
	}
	return float64(predictions[0].Rating)
}

func heldOutRMSE(t testing.TB, e *online.Engine, test []online.Event) float64 {
	t.Helper()
	var sum float64
	for _, ev := range test {
		sum += math.Pow(predict(t, e, ev.User, ev.Item)-float64(ev.Value), 2)
	}
	return math.Sqrt(sum / float64(len(test)))
}

// streamRMSE predicts each rating but the first, then learns it.
func streamRMSE(t testing.TB, e *online.Engine, events []online.Event) float64 {
	t.Helper()
	e.Learn(events[:1])
	var sum float64
	for i := 1; i < len(events); i++ {
		sum += math.Pow(heldOutRMSE(t, e, events[i:i+1]), 2)
		e.Learn(events[i : i+1])
	}
	return math.Sqrt(sum / float64(len(events)-1))
}

// tastes returns shuffled ratings from 1 to 5. Users and items are numbered;
// a user likes, and more often chooses, the items of their own parity.
func tastes(users, items, each int) []online.Event {
	random := rand.New(rand.NewPCG(1, 2))
	var events []online.Event
	for u := range users {
		n := 0
		for _, i := range random.Perm(items) {
			liking := float64(1 - 2*((u+i)%2))
			if n == each || liking < 0 && random.IntN(2) == 0 {
				continue
			}
			n++
			value := 3 + 0.8*liking + 0.3*float64(u%3-1) + 0.2*float64(i%5-2) + 0.4*random.NormFloat64()
			events = append(events, rating("u"+strconv.Itoa(u), "i"+strconv.Itoa(i), float32(min(max(math.Round(value), 1), 5))))
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}
