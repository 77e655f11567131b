package neighbor_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"example.com/freshet/internal/testrig/dataset"
	"example.com/freshet/online"
	"example.com/freshet/online/neighbor"
)

func TestDataHeldOutFolds(t *testing.T) {
	// Surprise 1.1.4 at its defaults, where it has the model.
	limits := map[string]float64{
		"item-knn": 0.9204, "user-knn": 0.9245, "slope-one": 0.9470, "weighted-slope-one": 0.9470, "neighborhood": 0.925,
	}
	means := map[string]float64{}
	for fold := 1; fold <= 5; fold++ {
		train, test := dataset.Read(t, fmt.Sprintf("ml-100k/u%d.base", fold)), dataset.Read(t, fmt.Sprintf("ml-100k/u%d.test", fold))
		for model, build := range builders {
			means[model] += rmse(t, replayed(t, build, options("pearson"), train), test) / 5
		}
	}
	for model, limit := range limits {
		if t.Logf("%s: RMSE %.4f", model, means[model]); !(means[model] <= limit) {
			t.Errorf("%s: RMSE = %.4f, want at most %.4f", model, means[model], limit)
		}
	}
}

func TestDataNewsClicks(t *testing.T) {
	if os.Getenv("FRESHET_SLOW") == "" {
		t.Skip("set FRESHET_SLOW=1, beside FRESHET_DATA, for a slow test on three million clicks")
	}
	events := dataset.Read(t, "streams/globo.csv.gz")
	exact := nearestByJaccard(events)
	harness := liveBytes()
	check := func(name string, e *online.Engine) {
		e.Recommend(online.Request{User: events[0].User, N: 20}) // builds whatever reads need
		held := liveBytes() - harness
		recall := exact.recall(e)
		t.Logf("%s: %.2f%% of the exact top 20, in %d MB", name, 100*recall, held/1e6)
		if !(recall >= 0.9) || 2*held > 2e9 { // the collector lets the heap double
			t.Errorf("%s: want at least 90%% in under 1 GB", name)
		}
	}
	for _, model := range clickModels {
		check(model+" replayed", replayed(t, builders[model], options("jaccard"), events))
	}
	check("item-knn online", trained(t, neighbor.NewItemKNN, options("jaccard"), events))
	runtime.KeepAlive(events)
}

func liveBytes() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // a sync.Pool keeps the last engine through one collection
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

const topNeighbours = 20

// exactNeighbours holds the items that tie with an item's 20th nearest or beat it.
type exactNeighbours map[string][]string

// nearestByJaccard counts all pairs of the items with 20 events or more.
func nearestByJaccard(events []online.Event) exactNeighbours {
	numbers, histories := map[string]int{}, map[string][]int{}
	var names []string
	var counts []int
	for _, ev := range events {
		i, ok := numbers[ev.Item]
		if !ok {
			i, numbers[ev.Item] = len(names), len(names)
			names, counts = append(names, ev.Item), append(counts, 0)
		}
		if counts[i]++; !slices.Contains(histories[ev.User], i) {
			histories[ev.User] = append(histories[ev.User], i)
		}
	}
	users := make([][][]int, len(names))
	for _, history := range histories {
		for _, i := range history {
			users[i] = append(users[i], history)
		}
	}
	exact := exactNeighbours{}
	for i, name := range names {
		if counts[i] < 20 {
			continue
		}
		similarity := make([]float64, len(names))
		for _, history := range users[i] {
			for _, j := range history {
				similarity[j]++
			}
		}
		similarity[i] = 0
		var positive []float64
		for j, shared := range similarity {
			if shared > 0 {
				similarity[j] = shared / (float64(len(users[i])+len(users[j])) - shared)
				positive = append(positive, similarity[j])
			}
		}
		slices.Sort(positive)
		for j, s := range similarity {
			if s > 0 && s >= positive[max(len(positive)-topNeighbours, 0)] {
				exact[name] = append(exact[name], names[j])
			}
		}
	}
	return exact
}

// recall is the share of the exact top 20 that are in the engine's top 20.
func (x exactNeighbours) recall(e *online.Engine) float64 {
	var found, wanted int
	for item, nearest := range x {
		similar, _ := e.Similar(item, topNeighbours)
		wanted += min(len(nearest), topNeighbours)
		for _, s := range similar {
			if slices.Contains(nearest, s.ID) {
				found++
			}
		}
	}
	return float64(found) / float64(wanted)
}
