// Package eval measures a model: how well it predicts ratings, and how often
// its lists hold what the user has next.
//
// [TestThenTrain] predicts each event and then learns it. [HeldOut] tests an
// engine that is already trained. Both ask the engine for the same lists that a
// worker writes to Redis, and take the log in batches, in one pass.
package eval

import (
	"fmt"
	"math"

	"example.com/freshet/online"
)

// Depth is how many items at the top of a list count.
const Depth = 10

// Options are the settings of an evaluation.
type Options struct {
	// ListSize is the length of the lists that are asked for.
	ListSize int
	// Sample is the least number of events whose lists are scored on a large
	// log. Up to four times as many are all scored; with 0, any number is.
	Sample int
	// Observe, if not nil, is shown each event that is scored, in order.
	Observe func(Row)
}

// DefaultOptions returns the settings behind the figures in the docs.
func DefaultOptions() Options { return Options{ListSize: 20, Sample: 25_000} }

// Validate reports a setting that is out of range.
func (o Options) Validate() error {
	if o.ListSize < 1 {
		return fmt.Errorf("--list-size is %d; use 1 or more", o.ListSize)
	}
	if o.Sample < 0 {
		return fmt.Errorf("--sample is %d; use a number of events, or 0 for all", o.Sample)
	}
	return nil
}

// Row is what was predicted for one event.
type Row struct {
	Event *online.Event
	// Predicted is the predicted rating, if HasPrediction.
	Predicted     float32
	HasPrediction bool
	// Rank is the item's place in the list, from 1. It is ListSize+1 for an item
	// that is not in the list, and 0 when no list was made.
	Rank int
	// Level tells whether the rank stayed in the sample: see [Result.Level].
	Level int
}

// Result holds the measures. Those that do not apply are nil.
type Result struct {
	// Events counts all that were tested on, Ratings those behind RMSE and MAE,
	// and Scored those behind the measures of lists.
	Events  int64 `json:"events"`
	Ratings int64 `json:"ratings"`
	Scored  int   `json:"scored"`

	RMSE    *float64 `json:"rmse"`
	MAE     *float64 `json:"mae"`
	HitRate *float64 `json:"hit_rate"`
	NDCG    *float64 `json:"ndcg"`
	// StaleHitRate is that of the lists made right after each user's previous
	// event: the oldest that Redis would hold.
	StaleHitRate *float64 `json:"stale_hit_rate"`
	// Coverage is the share of the items that were in the first ten of a scored list.
	Coverage *float64 `json:"coverage"`
	// Repeats is the share of users' events whose item they had met before.
	Repeats *float64 `json:"repeats"`

	// Level is the least [Row.Level] that is in the sample.
	Level int `json:"-"`
	// The curves give the measures over successive stretches of the log.
	RMSECurve, HitRateCurve []Point `json:"-"`
}

// Point is a measure over the stretch of the log that ends after so many events.
type Point struct {
	Events int64
	Value  float64
}

// scores is what both kinds of evaluation add up.
type scores struct {
	engine   *online.Engine
	opts     Options
	predicts bool

	events, interactions, repeats int64
	errors                        ratingErrors
	sample                        sample
}

func newScores(engine *online.Engine, opts Options) scores {
	_, predicts := engine.Model().(online.Predictor)
	return scores{engine: engine, opts: opts, predicts: predicts, sample: newSample(opts.Sample)}
}

func isInteraction(ev *online.Event) bool { return ev.Kind <= online.Rating }

// due counts a user's event, and reports whether their list could have held its item.
func (s *scores) due(ev *online.Event) bool {
	known, repeat, had := s.engine.Standing(ev.User, ev.Item)
	s.interactions++
	if repeat {
		s.repeats++
	}
	return known && !had
}

// list appends to ids the list that a reader would get for the user, if it were written now.
func (s *scores) list(user string, ids []string) []string {
	take := func(_ string, items []online.Scored, _ bool) {
		for _, item := range items {
			ids = append(ids, item.ID)
		}
	}
	s.engine.Lists([]string{user}, s.opts.ListSize, take)
	if len(ids) == 0 {
		take(user, s.engine.Popular(s.opts.ListSize), false)
	}
	return ids
}

// count ends the scoring of an event.
func (s *scores) count(row Row) {
	if row.HasPrediction {
		s.errors.add(s.events, float64(row.Predicted)-float64(row.Event.Value))
	}
	if s.opts.Observe != nil && (row.HasPrediction || row.Rank > 0) {
		s.opts.Observe(row)
	}
	s.events++
}

func (s *scores) result() Result {
	r := Result{
		Events: s.events, Ratings: s.errors.total.n,
		MAE:     ratio(s.errors.absolute, s.errors.total.n),
		Repeats: ratio(float64(s.repeats), s.interactions),
	}
	if r.RMSE = ratio(s.errors.total.sum, r.Ratings); r.RMSE != nil {
		*r.RMSE = math.Sqrt(*r.RMSE)
		r.RMSECurve = s.errors.curve.points(s.events, math.Sqrt)
	}
	s.sample.report(&r, s.engine.ItemCount())
	return r
}

// ratio is nil when there was nothing to count.
func ratio(sum float64, n int64) *float64 {
	if n == 0 {
		return nil
	}
	return new(sum / float64(n))
}
