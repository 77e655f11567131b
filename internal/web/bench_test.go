package web_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/freshet/online"
)

// BenchmarkRoutes measures whole requests over loopback, the client's work included.
func BenchmarkRoutes(b *testing.B) {
	r := newRig(b, 1)
	owner, standby := r.start().learnSample(9000), r.serve()
	measure := func(name string, s *site, method, target, body string) {
		b.Run(name, func(b *testing.B) {
			r.TB = b
			b.ReportAllocs()
			for b.Loop() {
				s.do(method, target, strings.NewReader(body)).want(http.StatusOK)
			}
		})
		r.TB = b
	}
	examples := r.examples()
	for _, path := range slices.Sorted(maps.Keys(examples)) {
		measure("GET"+strings.ReplaceAll(path, "/", "_"), owner, http.MethodGet, examples[path], "")
	}
	r.eventually("the owner's report", func() bool { return standby.history("ada").Source == "live" })
	measure("forwarded", standby, http.MethodGet, examples["/v1/recommendations"], "")
	owner.stopServer()
	measure("from_checkpoint", standby, http.MethodGet, examples["/v1/recommendations"], "")

	batch := make([]online.Event, 1000)
	for i := range batch {
		batch[i] = r.sample.Next(time.Now().UnixMilli(), 0)
	}
	measure("POST_1_event", standby, http.MethodPost, "/v1/events", lines(batch[0]))
	measure("POST_1000_events", standby, http.MethodPost, "/v1/events", lines(batch...))
}
