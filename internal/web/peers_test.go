package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
)

// userOf returns the first of the sample's users that a worker holds.
func (s *site) userOf() string {
	engine, _ := s.worker.Engine()
	return slices.Min(slices.Collect(engine.Users()))
}

func TestAnyWorkerAnswersForAnyUser(t *testing.T) {
	r := newRig(t, 2)
	r.config.Token = token
	a := r.start()
	r.config.Address = a.Advertised() // The second has the very same settings.
	b := r.start()
	r.eventually("a partition each", func() bool {
		x, y := a.worker.Stats(), b.worker.Stats()
		return x.Ready && y.Ready && len(x.Homes) == 1 && len(y.Homes) == 1
	})
	a.learnSample(1000)

	for asked, owner := range map[*site]*site{a: b, b: a} {
		user := owner.userOf()
		r.eventually("the owner's own list", func() bool {
			got := asked.recommend("user", user)
			return got.Source == "live" && !got.Fallback && fmt.Sprint(got) == fmt.Sprint(owner.recommend("user", user))
		})
		asked.get("/v1/explanation", "user", user, "item", "none").want(http.StatusNotFound, "none")
		// A forwarded request is never forwarded again, nor answered by another worker than it was meant for.
		asked.do(http.MethodGet, "/v1/history?user="+user, nil, "Freshet-Worker", asked.worker.Stats().ID).want(http.StatusMisdirectedRequest)
		owner.do(http.MethodGet, "/v1/history?user="+user, nil, "Freshet-Worker", "another").want(http.StatusMisdirectedRequest)
	}
	r.eventually("hits of the popular list on both workers", func() bool {
		var events []online.Event
		for range 100 {
			events = append(events, r.sample.Next(time.Now().UnixMilli(), 0))
		}
		a.learn(events...)
		return a.worker.Stats().Quality.PopularHits > 0 && b.worker.Stats().Quality.PopularHits > 0
	})

	user := b.userOf()
	want := b.get("/v1/history", "user", user).body
	b.stopServer()
	// A copy that was loaded for an earlier question lasts a little while.
	r.eventually("the history, while its worker is away", func() bool {
		return a.get("/v1/history", "user", user).body == strings.Replace(want, `"live"`, `"checkpoint"`, 1)
	})
}

func TestStandbyAsksTheOwnerOrTheCheckpoint(t *testing.T) {
	for _, model := range []string{"blend", "user-knn"} {
		t.Run(model, func(t *testing.T) {
			r := newRig(t, 1)
			r.config.Worker.Engine.Model = model
			owner, standby := r.start().learnSample(1500), r.serve()
			want := map[string]string{}
			for _, target := range r.examples() {
				if a := owner.do(http.MethodGet, target, nil); strings.Contains(a.body, `"source":"live"`) {
					want[target] = a.body
				}
			}
			same(t, "questions", len(want), 5)
			r.eventually("the owner's report", func() bool { return standby.history("ada").Source == "live" })
			for target, body := range want {
				same(t, target, standby.do(http.MethodGet, target, nil).body, body)
			}
			other := owner.userOf()
			want["/v1/history?user="+other] = owner.get("/v1/history", "user", other).body

			owner.stopServer()
			for target, body := range want {
				same(t, target, standby.do(http.MethodGet, target, nil).body, strings.Replace(body, `"live"`, `"checkpoint"`, 1))
			}
			same(t, "an unknown user's fallback", standby.recommend("user", "stranger").Fallback, true)

			standby.post(`{"type":"forget","user":"ada"}`).want(http.StatusOK)
			r.eventually("ada to be forgotten", func() bool { return !standby.history("ada").Known })
		})
	}
}

func TestWhatIsNotTheOwnerIsNotTrusted(t *testing.T) {
	r := newRig(t, 1)
	r.config.Token = token
	owner := r.start().learnSample(100)
	owner.stopServer()

	var reached, redirected atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { redirected.Add(1) }))
	defer elsewhere.Close()
	stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	}))
	defer stranger.Close()
	// ask has a new server answer while the latest report of ada's owner is this one.
	ask := func(host, address string) {
		report := must(json.Marshal(worker.Stats{ID: "reported", Host: host, Address: address, Homes: []int{0}}))
		must(0, r.redis.Report(t.Context(), "reported", report))
		if h := r.serve().history("ada"); !h.Known || h.Source != "checkpoint" {
			t.Errorf("got %+v, want ada's history from the checkpoint", h)
		}
	}

	ask(worker.Host(), "")
	ask("another machine", stranger.Listener.Addr().String())
	same(t, "requests to another machine's loopback address", reached.Load(), 0)
	r.eventually("a request to this machine's", func() bool {
		ask(worker.Host(), stranger.Listener.Addr().String())
		return reached.Load() > 0
	})
	same(t, "redirects followed", redirected.Load(), 0)
}
