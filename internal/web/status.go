package web

import (
	"math"
	"math/rand/v2"
	"net/http"
	"slices"

	"example.com/freshet/consumer"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
)

const (
	usualRejections = 20
	suggestedUsers  = 8
	suggestedTags   = 100
)

func health(w http.ResponseWriter, _ *http.Request, _ *params) error {
	return reply(w, http.StatusOK, map[string]bool{"alive": true})
}

// readiness leaves out the problem, which may name servers.
func (s *Server) readiness(w http.ResponseWriter, _ *http.Request, _ *params) error {
	stats, status := s.worker.Stats(), http.StatusOK
	if !stats.Ready {
		status = http.StatusServiceUnavailable
	}
	return reply(w, status, map[string]any{"ready": stats.Ready, "state": stats.State})
}

func (s *Server) stats(w http.ResponseWriter, _ *http.Request, _ *params) error {
	return reply(w, http.StatusOK, s.worker.Stats())
}

// shares returns the weights of a model that is made of parts, or nil.
func shares(w *worker.Worker) map[string]float32 {
	if engine, _ := w.Engine(); engine != nil {
		if mixer, ok := engine.Model().(online.Mixer); ok {
			return mixer.Shares()
		}
	}
	return nil
}

func (s *Server) overview(w http.ResponseWriter, _ *http.Request, p *params) error {
	since := p.number("since", 0, 0, math.MaxInt)
	if p.err != nil {
		return p.err
	}
	var streamTime int64
	if engine, _ := s.worker.Engine(); engine != nil {
		streamTime = engine.StreamTime()
	}
	return reply(w, http.StatusOK, struct {
		Namespace  string             `json:"namespace"`
		Demo       bool               `json:"demo"`
		StreamTime int64              `json:"stream_time"`
		Stats      worker.Stats       `json:"stats"`
		Weights    map[string]float32 `json:"weights,omitempty"`
		Samples    []sample           `json:"samples"`
	}{s.config.Worker.Redis.Namespace, s.config.Demo, streamTime, s.worker.Stats(), shares(s.worker), s.trend.since(int64(since))})
}

func (s *Server) rejections(w http.ResponseWriter, _ *http.Request, p *params) error {
	count := p.number("count", usualRejections, 1, consumer.KeptRejections)
	if p.err != nil {
		return p.err
	}
	latest := append([]consumer.Rejection{}, s.worker.Rejections()...)
	// A rejection has no time, so each partition's latest comes first, then the ones before.
	later, age := map[consumer.Place]int{}, map[consumer.Place]int{}
	slices.Reverse(latest)
	for _, r := range latest {
		partition := consumer.Place{Source: r.Place.Source, Partition: r.Place.Partition}
		age[r.Place] = later[partition]
		later[partition]++
	}
	slices.SortStableFunc(latest, func(a, b consumer.Rejection) int { return age[a.Place] - age[b.Place] })
	return reply(w, http.StatusOK, map[string]any{"rejections": window(latest, 0, count)})
}

// suggestions gives the explorer somewhere to start.
func (s *Server) suggestions(w http.ResponseWriter, _ *http.Request, _ *params) error {
	users, tags := append([]string{}, s.config.Featured...), []string{}
	if engine, _ := s.worker.Engine(); engine != nil {
		for range suggestedUsers - len(users) {
			if user := engine.RandomUser(rand.Uint64()); user != "" && !slices.Contains(users, user) {
				users = append(users, user)
			}
		}
		tags = append(tags, window(engine.Tags(), 0, suggestedTags)...)
	}
	return reply(w, http.StatusOK, map[string][]string{"users": users, "tags": tags})
}
