package factor_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/factor"
	"example.com/freshet/online/internal/kernel/kerneltest"
)

func TestOnePassFindsTheTastes(t *testing.T) {
	events := tastes(300, 100, 50)
	train, test := events[:14_000], events[14_000:]
	kerneltest.EachPath(t, func(t *testing.T) {
		// The noise alone gives about 0.5, and no bias can tell the two tastes apart.
		for model, limit := range map[string]float64{"baseline": 1, "mf": 0.7, "svd": 0.6, "svdpp": 0.6, "asymmetric-svd": 0.65} {
			e := newEngine(t, model, 1)
			e.Learn(train)
			checkRMSE(t, model, heldOutRMSE(t, e, test), limit)
		}
	})
}

func TestTheScaleNeedsNoSetting(t *testing.T) {
	events := tastes(60, 40, 20)
	for name, change := range map[string]float32{"divided by 5": 0.2, "times 1000": 1000} {
		scaled := slices.Clone(events)
		for i := range scaled {
			scaled[i].Value *= change
		}
		t.Run(name, func(t *testing.T) {
			eachModel(t, func(t *testing.T, model string) {
				plain, other := newEngine(t, model, 1), newEngine(t, model, 1)
				plain.Learn(events)
				other.Learn(scaled)
				if got, want := listOf(other, "u1", 10), listOf(plain, "u1", 10); !slices.Equal(got, want) {
					t.Errorf("list = %v, want %v", got, want)
				}
				if got, want := predict(t, other, "u1", "i2")/float64(change), predict(t, plain, "u1", "i2"); math.Abs(got-want) > 1e-3 {
					t.Errorf("prediction scaled back = %v, want %v", got, want)
				}
			})
		})
	}
}

func TestAWildRatingDoesNoHarm(t *testing.T) {
	events := tastes(200, 60, 30)
	train, test := events[:5500], events[5500:]
	eachModel(t, func(t *testing.T, model string) {
		clean := newEngine(t, model, 1)
		clean.Learn(train)
		for _, at := range []int{0, 10, 5000} {
			e := newEngine(t, model, 1)
			e.Learn(slices.Insert(slices.Clone(train), at, rating("u1", "i1", 660)))
			checkRMSE(t, "660 at "+strconv.Itoa(at), heldOutRMSE(t, e, test), heldOutRMSE(t, clean, test)+0.03)
		}
	})
}

func TestAChangedRatingReplacesTheOld(t *testing.T) {
	eachModel(t, func(t *testing.T, model string) {
		after := func(values ...float32) float64 {
			e := newEngine(t, model, 1)
			e.Learn(tastes(60, 40, 20))
			for _, value := range values {
				learn(e, rating("ada", "dune", value))
			}
			return predict(t, e, "ada", "dune")
		}
		low, high := after(1), after(5)
		for _, values := range [][]float32{{1, 5}, {5, 5, 5}, {5, 1, 5}} {
			if got := after(values...); math.Abs(got-high) > 0.2*(high-low) {
				t.Errorf("after %v: %.3f, want about %.3f as after a single 5 (a single 1 gives %.3f)", values, got, high, low)
			}
		}
	})
}

func TestEndlessChangesDoNotDiverge(t *testing.T) {
	events := tastes(100, 40, 20)
	eachModel(t, func(t *testing.T, model string) {
		e := newEngine(t, model, 1)
		e.Learn(events)
		before := heldOutRMSE(t, e, events)
		random := rand.New(rand.NewPCG(1, 1))
		for n := range int64(30_000) {
			usual := events[random.IntN(len(events))].Value // so that the scale stays as it is
			ev := rating("ada", "i"+strconv.Itoa(random.IntN(5)), usual)
			ev.Time = 1e12 + n*600_000 // slowly enough to be trusted
			learn(e, ev)
		}
		checkRMSE(t, "other users", heldOutRMSE(t, e, events), before+0.05)
	})
}

func TestAClickJoinsTheImplicitSet(t *testing.T) {
	for _, model := range []string{"svdpp", "asymmetric-svd"} {
		e := newEngine(t, model, 1)
		e.Learn(tastes(300, 100, 50))
		refit(t, e, 0)
		learn(e, rating("rater", "i99", 3))
		for _, user := range []string{"rater", "clicker"} {
			lead := func() float64 { return predict(t, e, user, "i50") - predict(t, e, user, "i55") }
			before := lead()
			for i := 0; i < 20; i += 2 {
				learn(e, online.Event{User: user, Item: "i" + strconv.Itoa(i)})
			}
			if got := lead(); got < before+0.05 {
				t.Errorf("%s, %s: clicks on even items moved an even item's lead from %.3f to %.3f, want a rise", model, user, before, got)
			}
		}
	}
}

func TestUnknownIDsGetTheBiases(t *testing.T) {
	eachModel(t, func(t *testing.T, model string) {
		e := newEngine(t, model, 1)
		e.Learn(tastes(300, 40, 20))
		for _, when := range []string{"online", "refitted"} {
			if got := predict(t, e, "nobody", "nothing"); math.Abs(got-3.2) > 0.3 {
				t.Errorf("%s: unknown user and item = %.2f, want about the mean, 3.2", when, got)
			}
			if good, bad := predict(t, e, "nobody", "i4"), predict(t, e, "nobody", "i0"); good < bad+0.3 {
				t.Errorf("%s: an unknown user gets %.2f for a good item and %.2f for a bad one", when, good, bad)
			}
			refit(t, e, 0)
		}
	})
}

// parts is a model that predicts from an embedded baseline's two parts.
type parts struct{ *factor.Model }

func (p parts) Predict(u *online.User, item online.Item) float32 {
	return p.UserBias(u) + p.ItemBias(u.Scale, item)
}

func TestTheBaselineIsTheSumOfItsParts(t *testing.T) {
	whole := newEngine(t, "baseline", 1)
	split := engineAround(t, 1, func(s *online.Schema) online.Model { return parts{factor.EmbedBaseline(s)} })
	for _, e := range []*online.Engine{whole, split} {
		e.Learn(tastes(60, 40, 20))
		refit(t, e, 0)
	}
	for _, pair := range [][2]string{{"u1", "i2"}, {"nobody", "i2"}, {"u2", "nothing"}} {
		if got, want := predict(t, split, pair[0], pair[1]), predict(t, whole, pair[0], pair[1]); math.Abs(got-want) > 1e-5 {
			t.Errorf("%v: parts add up to %v, want %v", pair, got, want)
		}
	}
}

func TestAnyStreamGivesFiniteScores(t *testing.T) {
	id := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "f"})
	event := rapid.Custom(func(t *rapid.T) online.Event {
		return online.Event{
			User: id.Draw(t, "user"), Item: id.Draw(t, "item"), Repeatable: true,
			Kind:  rapid.SampledFrom([]online.Kind{online.Rating, online.Rating, online.Click}).Draw(t, "kind"),
			Value: rapid.SampledFrom([]float32{0, 1, 5, -3, 1e-9, 660, online.MaxMagnitude}).Draw(t, "value"),
		}
	})
	eachModel(t, func(t *testing.T, model string) {
		rapid.Check(t, func(rt *rapid.T) {
			e := newEngine(t, model, 1)
			learn(e, rating("a", "a", 1))
			for range 2 {
				e.Learn(rapid.SliceOfN(event, 0, 150).Draw(rt, "events"))
				x, err := e.Explain("a", "a")
				if err != nil {
					rt.Fatal(err)
				}
				for _, reason := range x.Reasons {
					if v := float64(reason.Value); math.IsNaN(v) || math.IsInf(v, 0) {
						rt.Fatalf("%s = %v, want a finite value", reason.Part, v)
					}
				}
				refit(t, e, 3)
			}
		})
	})
}

// BenchmarkRating reports the cost of a rating for users with short and long histories.
func BenchmarkRating(b *testing.B) {
	const items = 10_000
	for _, each := range []int{10, 100, items} {
		events := make([]online.Event, 200_000)
		for n := range events {
			events[n] = rating("u"+strconv.Itoa(n/each), "i"+strconv.Itoa(n*7919%items), float32(1+n*n%7%5))
		}
		b.Run("history="+strconv.Itoa(each), func(b *testing.B) {
			for b.Loop() {
				newEngine(b, "svdpp", 1).Learn(events)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(events)), "ns/event")
		})
	}
}
