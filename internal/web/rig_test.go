package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/sample"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/internal/web"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// rig is a namespace and its topic.
type rig struct {
	testing.TB
	config web.Config
	kafka  *kafka.Client
	redis  *rebuild.Namespace
	sample *sample.Generator
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t testing.TB, partitions int) *rig {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	r := &rig{TB: t, sample: sample.New(1), config: web.Config{Options: web.Options{Address: "127.0.0.1:0"}, Worker: worker.DefaultConfig()}}
	c := &r.config.Worker
	c.CheckpointEvery, c.Kafka.SessionTimeout, c.Engine.Threads = 100*time.Millisecond, 6*time.Second, 1
	c.Kafka.Brokers, c.Kafka.Topics = testrig.Kafka(t), []string{testrig.Name(t)}
	c.Redis = snapshot.Options{URL: testrig.Redis(t), Namespace: testrig.Name(t)}
	c.Lists.RefreshBudget = 0.01
	r.kafka, r.redis = must(kafka.NewClient(c.Kafka)), must(rebuild.Open(t.Context(), c.Redis))
	t.Cleanup(func() {
		r.kafka.Close()
		_ = r.redis.Close()
	})
	must(r.kafka.CreateTopic(t.Context(), c.Kafka.Topics[0], partitions, nil))
	return r
}

// site is a worker and its server.
type site struct {
	*rig
	*web.Server
	worker *worker.Worker
	client *http.Client
	// stopServer leaves the worker running.
	stopServer func()
}

// serve starts a server for a worker that does not run.
func (r *rig) serve() *site {
	config := r.config
	s := &site{rig: r, Server: must(web.Listen(r.Context(), config)), client: &http.Client{Transport: &http.Transport{}}}
	config.Worker.Address = s.Advertised()
	s.worker = must(worker.New(config.Worker))
	r.Cleanup(s.Close)
	s.stopServer = r.background(func(ctx context.Context) error { return s.Serve(ctx, s.worker) })
	r.Cleanup(s.client.CloseIdleConnections)
	return s
}

func (r *rig) start() *site {
	s := r.serve()
	r.background(s.worker.Run)
	r.eventually("a ready worker", func() bool { return s.worker.Stats().Ready })
	return s
}

func (r *rig) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.Error(err)
		}
	})
	r.Cleanup(stop)
	return stop
}

func (r *rig) eventually(want string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting for %s", want)
		}
	}
}

// produce writes records straight to Kafka.
func (r *rig) produce(partitioner kafka.Partitioner, messages ...kafka.Message) {
	p := must(r.kafka.NewProducer(r.Context(), kafka.ProducerOptions{Topic: r.config.Worker.Kafka.Topics[0], Partitioner: partitioner}))
	defer p.Close()
	for _, m := range messages {
		must(0, p.Send(r.Context(), m))
	}
	must(0, p.Flush(r.Context()))
}

// written counts the records of each partition.
func (r *rig) written() (counts []int64) {
	for _, end := range must(r.kafka.EndOffsets(r.Context(), r.config.Worker.Kafka.Topics[0])) {
		counts = append(counts, end.Offset)
	}
	return counts
}

func (r *rig) checkpointed() int64 {
	view, err := r.redis.View(r.Context(), checkpoint.Live)
	if err != nil {
		return 0
	}
	return view.Counts.Events
}

func lines(events ...online.Event) string {
	var text []byte
	for i := range events {
		text = append(consumer.AppendJSON(text, &events[i]), '\n')
	}
	return string(text)
}

// learn posts events and waits until the checkpoint has them.
func (s *site) learn(events ...online.Event) {
	s.Helper()
	want := s.checkpointed() + int64(len(events))
	s.post(lines(events...)).want(http.StatusOK)
	s.eventually("the events in the checkpoint", func() bool { return s.checkpointed() == want })
}

// learnSample learns the catalogue and some events, and gives ada a history.
func (s *site) learnSample(n int) *site {
	events, films := s.sample.Log(n, time.Now().UnixMilli()), s.sample.Films()
	s.learn(append(events,
		online.Event{User: "ada", Item: films[0].ID, Kind: online.Rating, Value: 5},
		online.Event{User: "ada", Item: films[1].ID})...)
	return s
}

// answer is a response that has been read, and held against the OpenAPI document.
type answer struct {
	testing.TB
	status int
	header http.Header
	body   string
}

// do sends a request with the token. Headers are names and values in turn; an empty value removes one.
func (s *site) do(method, target string, body io.Reader, headers ...string) answer {
	s.Helper()
	request := must(http.NewRequestWithContext(s.Context(), method, s.URL()+target, body))
	if token := s.config.Token; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[1] == "" {
			request.Header.Del(pair[0])
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	a := answer{s.TB, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
	if _, measuring := s.TB.(*testing.B); !measuring {
		a.conform(request)
	}
	return a
}

// get takes the query as names and values in turn.
func (s *site) get(path string, query ...string) answer {
	s.Helper()
	values := url.Values{}
	for pair := range slices.Chunk(query, 2) {
		values.Add(pair[0], pair[1])
	}
	return s.do(http.MethodGet, path+"?"+values.Encode(), nil)
}

func (s *site) post(body string, headers ...string) answer {
	s.Helper()
	return s.do(http.MethodPost, "/v1/events", strings.NewReader(body), headers...)
}

// want checks the status, and that the body holds some texts.
func (a answer) want(status int, texts ...string) answer {
	a.Helper()
	if a.status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(a.body, text) }) {
		a.Fatalf("got %d %.400s\nwant %d with %q", a.status, a.body, status, texts)
	}
	return a
}

func decoded[T any](a answer) (value T) {
	a.Helper()
	if err := json.Unmarshal([]byte(a.want(http.StatusOK).body), &value); err != nil {
		a.Fatal(err)
	}
	return value
}

type list struct {
	Items []struct {
		online.Scored
		Title   string
		Tags    []string
		Reasons []online.Reason
	}
	Fallback bool
	Source   string
}

func (l list) ids() (ids []string) {
	for _, item := range l.Items {
		ids = append(ids, item.ID)
	}
	return ids
}

func (s *site) recommend(query ...string) list {
	s.Helper()
	return decoded[list](s.get("/v1/recommendations", query...))
}

type history struct {
	Items  []online.Interaction
	Total  int
	Known  bool
	Source string
}

func (s *site) history(user string) history {
	s.Helper()
	return decoded[history](s.get("/v1/history", "user", user))
}

func same(t testing.TB, what string, got, want any) {
	t.Helper()
	if got, want := fmt.Sprint(got), fmt.Sprint(want); got != want {
		t.Errorf("%s: got %s, want %s", what, got, want)
	}
}
