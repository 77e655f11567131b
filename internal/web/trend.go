package web

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
)

const (
	sampleEvery = time.Second
	keptSamples = 300
	// qualitySamples is the window of the rolling hit rates and RMSE.
	qualitySamples = 60
)

// sample is one point of the dashboard's charts. What was not measured is nil.
type sample struct {
	Time            int64    `json:"time"`
	EventsPerSecond float64  `json:"events_per_second"`
	ListsPerSecond  float64  `json:"lists_per_second"`
	Lag             int64    `json:"lag"`
	Backlog         int      `json:"backlog"`
	FreshnessP50    *float64 `json:"freshness_p50,omitempty"`
	FreshnessP99    *float64 `json:"freshness_p99,omitempty"`
	HitRate         *float64 `json:"hit_rate,omitempty"`
	PopularHitRate  *float64 `json:"popular_hit_rate,omitempty"`
	RMSE            *float64 `json:"rmse,omitempty"`

	// quality is the total since the process started.
	quality online.Quality
}

// trend keeps the last minutes of a worker's figures, so that a chart is full when it is opened.
type trend struct {
	mu      sync.Mutex
	samples []sample
}

// follow takes samples until the context ends.
func (t *trend) follow(ctx context.Context, w *worker.Worker) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for before, then := w.Stats(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			stats, now := w.Stats(), time.Now()
			t.add(&before, &stats, now, now.Sub(then).Seconds())
			before, then = stats, now
		}
	}
}

func (t *trend) add(before, stats *worker.Stats, now time.Time, seconds float64) {
	// These totals start again when the model is loaded.
	if stats.Lists.Written < before.Lists.Written {
		before.Lists.Written = 0
	}
	if stats.Quality.Scored < before.Quality.Scored || stats.Quality.Rated < before.Quality.Rated {
		before.Quality = online.Quality{}
	}
	s := sample{
		Time: now.UnixMilli(), Lag: stats.Lag, Backlog: stats.Lists.Backlog,
		EventsPerSecond: float64(stats.Records.Accepted-before.Records.Accepted) / seconds,
		ListsPerSecond:  float64(stats.Lists.Written-before.Lists.Written) / seconds,
		quality:         t.latest().quality,
	}
	addGrowth(&s.quality, before.Quality, stats.Quality)
	if stats.Lists.FreshnessP99 > 0 {
		s.FreshnessP50, s.FreshnessP99 = new(stats.Lists.FreshnessP50), new(stats.Lists.FreshnessP99)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	var start, recent online.Quality
	if n := len(t.samples); n >= qualitySamples {
		start = t.samples[n-qualitySamples].quality
	}
	addGrowth(&recent, start, s.quality)
	if scored := float64(recent.Scored); scored > 0 {
		s.HitRate, s.PopularHitRate = new(float64(recent.Hits)/scored), new(float64(recent.PopularHits)/scored)
	}
	if recent.Rated > 0 {
		s.RMSE = new(math.Sqrt(recent.SquaredError / float64(recent.Rated)))
	}
	t.samples = append(t.samples[max(len(t.samples)+1-keptSamples, 0):], s)
}

func addGrowth(total *online.Quality, from, to online.Quality) {
	total.Scored += max(to.Scored-from.Scored, 0)
	total.Hits += max(to.Hits-from.Hits, 0)
	total.PopularHits += max(to.PopularHits-from.PopularHits, 0)
	total.Rated += max(to.Rated-from.Rated, 0)
	total.SquaredError += max(to.SquaredError-from.SquaredError, 0)
}

func (t *trend) latest() (s sample) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := len(t.samples); n > 0 {
		s = t.samples[n-1]
	}
	return s
}

// since returns the samples after a time in Unix milliseconds.
func (t *trend) since(millis int64) []sample {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(append([]sample{}, t.samples...), func(s sample) bool { return s.Time <= millis })
}
