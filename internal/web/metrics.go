package web

import (
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/freshet/internal/worker"
)

// metrics is what /metrics serves. Every label's values come from the code or
// the settings, never from a record or a request.
type metrics struct {
	worker   *worker.Worker
	trend    *trend
	requests *prometheus.HistogramVec
	handler  http.Handler
}

func newMetrics(w *worker.Worker, t *trend) *metrics {
	m := &metrics{worker: w, trend: t, requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "freshet_http_request_seconds", Help: "Time to answer an HTTP request.",
		Buckets: []float64{0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5},
	}, []string{"route", "code"})}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, m.requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 16, ErrorHandling: promhttp.ContinueOnError})
	return m
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request, _ *params) error {
	m.handler.ServeHTTP(w, r)
	return nil
}

func (m *metrics) measure(route string, next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(m.requests.MustCurryWith(prometheus.Labels{"route": route}), next)
}

// Describe names nothing, which leaves Collect as the one list of metrics.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

// Collect reads the worker's figures. docs/monitoring.md describes them.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	s, recent := m.worker.Stats(), m.trend.latest()
	records, saved := &s.Records, &s.Checkpoints
	ready, current := 0, saved.Current
	if s.Ready {
		ready = 1
	}
	if current.IsZero() {
		current = s.Started
	}
	if s.State == worker.Standby { // It has nothing to save.
		current = time.Now()
	}

	one(out, "ready", "1 while the worker learns and writes, or stands by.", ready)
	one(out, "warnings", "Warnings of lost data or of a source that is wrong as a whole.", len(s.Warnings))
	one(out, "partitions", "Partition numbers that the worker holds.", len(s.Homes))
	each(out, "records_total", "Records read, by outcome.", "outcome",
		map[string]int64{"accepted": records.Accepted, "ignored": records.Ignored, "rejected": records.Rejected})
	each(out, "events_total", "Accepted events, by type.", "type", records.Types)
	each(out, "rejections_total", "Rejected records, by reason.", "reason", records.Reasons)
	one(out, "anonymous_events_total", "Accepted events without a user.", records.Anonymous)
	one(out, "lag_records", "Records in Kafka that the worker has yet to learn.", s.Lag)
	one(out, "users", "Users that the worker holds.", s.Users)
	one(out, "items", "Items in the model.", s.Items)

	each(out, "freshness_seconds", "Time from a record's Kafka time to its user's list, over the last ten seconds.", "percentile",
		map[string]float64{"50": s.Lists.FreshnessP50, "99": s.Lists.FreshnessP99})
	one(out, "publishing_backlog_users", "Users whose list does not reflect their latest event.", s.Lists.Backlog)
	one(out, "lists_written_total", "Lists written to Redis.", s.Lists.Written)

	one(out, "checkpoint_age_seconds", "Time since the checkpoint last held all that was learned.", time.Since(current).Seconds())
	one(out, "checkpoint_size_bytes", "Size of the whole checkpoint.", saved.Bytes)
	one(out, "checkpoint_duration_seconds", "Time that the latest commit took.", saved.Seconds)
	one(out, "checkpoint_commits_total", "Checkpoints committed.", saved.Commits)
	one(out, "checkpoint_written_bytes_total", "Bytes of checkpoints written.", saved.UserBytesWritten+saved.ItemBytesWritten)

	one(out, "scored_events_total", "Events that were compared with the list published before them.", recent.quality.Scored)
	each(out, "hits_total", "Scored events whose item was in the first ten of a list.", "list",
		map[string]int64{"served": recent.quality.Hits, "popular": recent.quality.PopularHits})
	each(out, "hit_rate", "Share of the last minute's scored events that were hits.", "list",
		map[string]float64{"served": orNaN(recent.HitRate), "popular": orNaN(recent.PopularHitRate)})
	one(out, "rmse", "Error of the ratings predicted in the last minute.", orNaN(recent.RMSE))
	each(out, "blend_weight", "Share of each part of the model.", "part", shares(m.worker))
}

func orNaN(measured *float64) float64 {
	if measured == nil {
		return math.NaN()
	}
	return *measured
}

type number interface {
	int | int64 | float32 | float64
}

func one[V number](out chan<- prometheus.Metric, name, help string, value V) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("freshet_"+name, help, nil, nil), kindOf(name), float64(value))
}

func each[K ~string, V number](out chan<- prometheus.Metric, name, help, label string, values map[K]V) {
	desc := prometheus.NewDesc("freshet_"+name, help, []string{label}, nil)
	for key, value := range values {
		out <- prometheus.MustNewConstMetric(desc, kindOf(name), float64(value), strings.ToValidUTF8(string(key), "?"))
	}
}

func kindOf(name string) prometheus.ValueType {
	if strings.HasSuffix(name, "_total") {
		return prometheus.CounterValue
	}
	return prometheus.GaugeValue
}
