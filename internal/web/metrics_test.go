package web_test

import (
	"maps"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"go.yaml.in/yaml/v3"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
)

// scrape returns each series' value, by its name and labels.
func (s *site) scrape() map[string]float64 {
	series := map[string]float64{}
	for line := range strings.Lines(s.get("/metrics").want(http.StatusOK).body) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "freshet_") {
			series[name] = must(strconv.ParseFloat(value, 64))
		}
	}
	return series
}

func TestHealthBeforeTheWorkerIsReady(t *testing.T) {
	s := newRig(t, 1).serve()
	s.get("/healthz").want(http.StatusOK)
	s.get("/readyz").want(http.StatusServiceUnavailable, "starting")
	series := s.scrape()
	same(t, "ready, RMSE", []float64{series["freshet_ready"], series["freshet_rmse"]}, []float64{0, math.NaN()})
}

func TestMetrics(t *testing.T) {
	const private = "private-text"
	r := newRig(t, 2)
	r.config.Token = private
	s := r.start().learnSample(500)
	s.learn(online.Event{User: private, Item: private, Type: "purchase"})
	for _, record := range []string{private, `{"user":"` + private + `"}`, `{"user":"a","item":"b","type":"` + private + `"}`} {
		r.produce(nil, kafka.Message{Value: []byte(record)})
	}
	s.get("/" + private).want(http.StatusNotFound)

	// Ratings of the item that heads a served list are hits.
	s.eventually("hits and an RMSE", func() bool {
		if stored, err := r.redis.Client.Reader().Top(t.Context(), "ada"); err == nil && len(stored.Items) > 0 {
			s.learn(online.Event{User: "ada", Item: stored.Items[0].ID, Kind: online.Rating, Value: 4, Time: time.Now().UnixMilli()})
		}
		series := s.scrape()
		return series[`freshet_hit_rate{list="served"}`] > 0 && series["freshet_rmse"] > 0
	})
	s.eventually("the latest sample", func() bool {
		return s.scrape()["freshet_scored_events_total"] == float64(s.worker.Stats().Quality.Scored)
	})
	series, stats := s.scrape(), s.worker.Stats()
	for name, want := range map[string]any{
		"freshet_ready": 1, "freshet_users": stats.Users, "freshet_items": stats.Items, "freshet_lag_records": 0,
		`freshet_events_total{type="purchase"}`:           1,
		`freshet_records_total{outcome="accepted"}`:       s.checkpointed(),
		`freshet_records_total{outcome="rejected"}`:       3,
		`freshet_rejections_total{reason="unknown_type"}`: 1,
		`freshet_hits_total{list="served"}`:               stats.Quality.Hits,
		`freshet_hit_rate{list="served"}`:                 float64(stats.Quality.Hits) / float64(stats.Quality.Scored),
		`freshet_hit_rate{list="popular"}`:                float64(stats.Quality.PopularHits) / float64(stats.Quality.Scored),

		`freshet_http_request_seconds_count{code="404",route="other"}`: 1,
	} {
		same(t, name, series[name], want)
	}
	for _, name := range []string{"freshet_checkpoint_size_bytes", "freshet_checkpoint_age_seconds", `freshet_freshness_seconds{percentile="99"}`} {
		same(t, name+" is above 0", series[name] > 0, true)
	}
	rejected := decoded[struct{ Rejections []consumer.Rejection }](s.get("/v1/rejections", "count", "2"))
	same(t, "rejections", len(rejected.Rejections), 2)

	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		same(t, path+" holds an id or the token", strings.Contains(s.get(path).want(http.StatusOK).body, private), false)
	}
	same(t, "lint", must(promlint.New(strings.NewReader(s.get("/metrics").body)).Lint()), []promlint.Problem{})
	checkDocs(t, slices.Collect(maps.Keys(series)))
}

// checkDocs holds the alert rules and the manual against the series that are served.
func checkDocs(t *testing.T, series []string) {
	var rules struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	must(0, yaml.Unmarshal(must(os.ReadFile("../../docs/alerts.yml")), &rules))
	manual := string(must(os.ReadFile("../../docs/monitoring.md")))
	selector := regexp.MustCompile(`freshet_[a-z_]+(\{[^}]*\})?`)
	served := func(wanted string) bool {
		return slices.ContainsFunc(series, func(s string) bool {
			return s == wanted || strings.HasPrefix(s, wanted+"{") || strings.HasPrefix(s, wanted+"_count{")
		})
	}
	var used []string
	for _, rule := range rules.Groups[0].Rules {
		used = append(used, selector.FindAllString(rule.Expr, -1)...)
		same(t, "the manual has "+rule.Alert, strings.Contains(manual, rule.Alert), true)
	}
	same(t, "the rules use metrics", len(used) > 0, true)
	for _, wanted := range append(used, selector.FindAllString(manual, -1)...) {
		// Only a request that has failed makes the series with its code.
		name, _, _ := strings.Cut(wanted, `{code=~`)
		same(t, wanted+" is served", served(name), true)
	}
	for _, s := range series {
		name, _, _ := strings.Cut(s, "{")
		name = regexp.MustCompile(`_(bucket|count|sum)$`).ReplaceAllString(name, "")
		same(t, "the manual has "+name, strings.Contains(manual, "`"+name+"`"), true)
	}
}
