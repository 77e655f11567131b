package blend_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"example.com/freshet/internal/testrig/dataset"
	"example.com/freshet/online"
	"example.com/freshet/online/blend"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/eval"
	"example.com/freshet/online/factor/rank"
	"example.com/freshet/online/trending"
)

// The least hit rates are 3% above the best tuned trending or co-visitation baseline.
var streams = []struct {
	file          string
	hitRate, rmse float64
}{
	{"ml-100k.csv", 0.192, 0.932},
	{"movietweetings.csv", 0.211, 1.595},
	{"globo.csv.gz", 0.611, 0},
	{"mars.csv", 0.539, 0},
}

func evaluate(t *testing.T, build builder, events []online.Event) eval.Result {
	t.Helper()
	return evaluateOn(t, eval.DefaultOptions(), build, events)
}

func evaluateOn(t *testing.T, opts eval.Options, build builder, events []online.Event) eval.Result {
	t.Helper()
	run := eval.NewTestThenTrain(trained(t, build), opts)
	run.Add(events)
	return run.Result()
}

func TestDataBeatsTheTunedBaselines(t *testing.T) {
	for _, stream := range streams {
		t.Run(stream.file, func(t *testing.T) {
			got := evaluate(t, blend.New, dataset.Read(t, "streams/"+stream.file))
			if t.Logf("hit rate %.4f over %d events", *got.HitRate, got.Scored); *got.HitRate < stream.hitRate {
				t.Errorf("hit rate: got %.4f, want at least %.3f", *got.HitRate, stream.hitRate)
			}
			if stream.rmse == 0 {
				return
			}
			if t.Logf("RMSE %.4f", *got.RMSE); !(*got.RMSE <= stream.rmse) {
				t.Errorf("RMSE: got %.4f, want at most %.3f", *got.RMSE, stream.rmse)
			}
		})
	}
}

// An evaluation learns event by event, and so never on several threads. Here long
// stretches are learned as a replay learns them, and only short ones are evaluated.
func TestDataThreadsLearnAsWellAsOne(t *testing.T) {
	const stretch, evaluated = 100_000, 3000
	events := dataset.Read(t, "streams/globo.csv.gz")
	hitRate := func(threads int) float64 {
		opts := online.DefaultOptions()
		opts.Threads = threads
		e, err := online.New(opts, blend.New)
		if err != nil {
			t.Fatal(err)
		}
		e.ExpectEvents(uint64(len(events)))
		var hits, scored float64
		for part := range slices.Chunk(events[:len(events)/stretch*stretch], stretch) {
			e.Learn(part[:stretch-evaluated])
			run := eval.NewTestThenTrain(e, eval.DefaultOptions())
			run.Add(part[stretch-evaluated:])
			got := run.Result()
			hits, scored = hits+*got.HitRate*float64(got.Scored), scored+float64(got.Scored)
		}
		t.Logf("%d threads: hit rate %.4f over %.0f events", threads, hits/scored, scored)
		return hits / scored
	}
	if got, want := hitRate(2), hitRate(1); got < 0.98*want {
		t.Errorf("hit rate on two threads: got %.4f, want within 2%% of %.4f", got, want)
	}
}

func TestDataFactorsRankOnTheirOwn(t *testing.T) {
	if got := *evaluate(t, rank.New, dataset.Read(t, "streams/ml-100k.csv")).HitRate; got < 0.15 {
		t.Errorf("hit rate: got %.4f, want at least 0.15", got)
	}
}

func TestDataWrongTimesBarelyMatter(t *testing.T) {
	const month = 30 * 24 * 60 * minute
	for _, file := range []string{"movietweetings.csv", "mars.csv"} {
		events := dataset.Read(t, "streams/"+file)
		moved, random := slices.Clone(events), rand.New(rand.NewPCG(1, 1))
		for range len(moved) / 1000 {
			moved[random.IntN(len(moved))].Time += month
		}
		if got, want := *evaluate(t, blend.New, moved).HitRate, *evaluate(t, blend.New, events).HitRate; got < 0.98*want {
			t.Errorf("%s: hit rate with wrong times: got %.4f, want within 2%% of %.4f", file, got, want)
		}
	}
}

// TestDataWhatEachPartAdds checks that SVD++ earns its place, and prints the table of docs/blend.md.
func TestDataWhatEachPartAdds(t *testing.T) {
	if os.Getenv("FRESHET_SLOW") == "" {
		t.Skip("set FRESHET_SLOW=1, beside FRESHET_DATA, for nine evaluations of each stream")
	}
	for _, stream := range streams {
		t.Run(stream.file, func(t *testing.T) {
			events := dataset.Read(t, "streams/"+stream.file)
			events = events[:min(len(events), 500_000)]
			measure := func(name string, build builder) float64 {
				rate := *evaluateOn(t, eval.Options{ListSize: 20, Sample: 12_000}, build, events).HitRate
				t.Logf("%-20s %.4f", name, rate)
				return rate
			}
			whole := measure("blend", blend.New)
			for _, part := range []string{"trending", "covisit", "svdpp-rank", "audience", "weights"} {
				if got := measure("without "+part, blend.Without(part)); part == "svdpp-rank" && got >= whole {
					t.Errorf("without %s: got %.4f, want less than the whole blend's %.4f", part, got, whole)
				}
			}
			measure("trending alone", trending.New)
			measure("covisit alone", covisit.New)
			measure("svdpp-rank alone", rank.New)
		})
	}
}
