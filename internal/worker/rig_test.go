package worker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// rig is a namespace with its topics, and a record of all that was sent to them.
type rig struct {
	*testing.T
	config worker.Config
	kafka  *kafka.Client
	redis  *snapshot.Client
	store  *checkpoint.Store
	sent   []online.Event
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRig makes a topic for each partition count.
func newRig(t *testing.T, partitions ...int) *rig {
	t.Parallel()
	r := &rig{T: t, config: worker.DefaultConfig()}
	c := &r.config
	c.CheckpointEvery, c.Kafka.SessionTimeout, c.Engine.Threads = 100*time.Millisecond, 3*time.Second, 1
	c.Kafka.Brokers, c.Kafka.Topics = testrig.Kafka(t), nil
	c.Redis = snapshot.Options{URL: testrig.Redis(t), Namespace: testrig.Name(t)}
	for range partitions {
		c.Kafka.Topics = append(c.Kafka.Topics, testrig.Name(t))
	}
	r.kafka = must(kafka.NewClient(c.Kafka))
	r.redis = must(snapshot.Open(t.Context(), c.Redis))
	r.store = checkpoint.New(r.redis, time.Now)
	t.Cleanup(func() {
		r.kafka.Close()
		_ = r.redis.Close()
	})
	for i, n := range partitions {
		must(r.kafka.CreateTopic(t.Context(), c.Kafka.Topics[i], n, nil))
	}
	return r
}

// running is a worker on a goroutine. stop returns what Run did.
type running struct {
	*worker.Worker
	stop func() error
	done chan struct{}
}

func (r *rig) start(change ...func(*worker.Config)) *running {
	config := r.config
	config.Log = zaptest.NewLogger(r, zaptest.Level(zap.InfoLevel))
	for _, f := range change {
		f(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := &running{Worker: must(worker.New(config)), done: make(chan struct{})}
	var err error
	go func() {
		defer close(w.done)
		err = w.Run(ctx)
	}()
	go w.watch()
	w.stop = sync.OnceValue(func() error {
		cancel()
		<-w.done
		return err
	})
	r.Cleanup(func() { _ = w.stop() })
	return w
}

// watch asks a worker all that the HTTP server may ask, so that the race detector sees it beside every test's work.
func (w *running) watch() {
	for ticks := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-w.done:
			return
		case <-ticks:
			w.Stats()
			w.Rejections()
			if e, owns := w.Engine(); e != nil {
				owns("anyone")
			}
		}
	}
}

func (r *rig) stop(w *running) {
	r.Helper()
	if err := w.stop(); err != nil {
		r.Fatal(err)
	}
}

// failure waits for a worker to end by itself.
func (r *rig) failure(w *running) string {
	r.Helper()
	select {
	case <-w.done:
	case <-time.After(time.Minute):
		r.Fatal("the worker is still running")
	}
	return fmt.Sprint(w.stop())
}

// produce sends raw records; with a nil partitioner, unkeyed.
func (r *rig) produce(topic int, partitioner kafka.Partitioner, keys []string, values [][]byte) {
	r.Helper()
	p := must(r.kafka.NewProducer(r.Context(), kafka.ProducerOptions{Topic: r.config.Kafka.Topics[topic], Partitioner: partitioner}))
	defer p.Close()
	width := must(r.kafka.Topic(r.Context(), r.config.Kafka.Topics[topic])).Partitions
	var err error
	for i, value := range values {
		if partitioner == nil {
			err = errors.Join(err, p.SendTo(r.Context(), i%width, kafka.Message{Value: value}))
		} else {
			err = errors.Join(err, p.Send(r.Context(), kafka.Message{Key: []byte(keys[i]), Value: value}))
		}
	}
	if err = errors.Join(err, p.Flush(r.Context())); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) sendTo(topic int, partitioner kafka.Partitioner, events ...online.Event) {
	r.Helper()
	var keys []string
	var values [][]byte
	for i := range events {
		keys, values = append(keys, events[i].User), append(values, consumer.AppendJSON(nil, &events[i]))
	}
	r.produce(topic, partitioner, keys, values)
	r.sent = append(r.sent, events...)
}

func (r *rig) send(events ...online.Event) {
	r.Helper()
	r.sendTo(0, kafka.Murmur2, events...)
}

// events returns n generated events, later than all that have been sent.
func (r *rig) events(n int) []online.Event {
	events := modeltest.Stream(uint64(len(r.sent)), n)
	for i := range events {
		events[i].ID, events[i].Weight = 0, 0
		events[i].Time = modeltest.Start + int64(len(r.sent)+i)*1000
	}
	return events
}

// eventually waits until check finds nothing wrong.
func (r *rig) eventually(check func() error) {
	r.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			r.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (r *rig) ready(workers ...*running) {
	r.Helper()
	r.eventually(func() error {
		for _, w := range workers {
			if s := w.Stats(); !s.Ready || len(workers) > 1 && len(s.Homes) == must(r.view()).Routing.Homes {
				return fmt.Errorf("not ready, or still alone: %+v", s)
			}
		}
		return nil
	})
}

func (r *rig) view() (*checkpoint.View, error) { return r.store.View(r.Context(), checkpoint.Live) }

// promote makes an engine the live model, at the live one's offsets.
func (r *rig) promote(e *online.Engine) {
	r.Helper()
	view := must(r.view())
	id := must(r.store.Save(r.Context(), checkpoint.Rebuild{
		Settings: e.Settings(), Routing: view.Routing, Partitioner: worker.Partitioner, Progress: checkpoint.Progress{Homes: view.Homes},
	}, checkpoint.Of(e).Cut))
	if err := r.store.Promote(r.Context(), id); err != nil {
		r.Fatal(err)
	}
}

// restored waits until the checkpoint has so many events, and loads it.
func (r *rig) restored(events int) (e *online.Engine) {
	r.Helper()
	r.eventually(func() error {
		view, err := r.view()
		if err != nil {
			return err
		}
		if got := view.Counts.Events; got != int64(events) {
			return fmt.Errorf("the checkpoint has %d events, want %d", got, events)
		}
		e = must(models.New(must(online.DefaultOptions().WithSettings(view.Settings))))
		return view.LoadAll(r.Context(), e)
	})
	return e
}

// list returns the ids in a stored list, or an error if there is none.
func (r *rig) list(kind snapshot.Kind, id string) (ids []string, err error) {
	reader := r.redis.Reader()
	list, err := map[snapshot.Kind]func(context.Context, string) (snapshot.List, error){
		snapshot.Top: reader.Top, snapshot.Similar: reader.Similar, snapshot.Popular: reader.PopularIn,
	}[kind](r.Context(), id)
	if list.Fallback {
		err = snapshot.ErrNoList
	}
	if err != nil {
		return nil, fmt.Errorf("%s of %q: %w", kind, id, err)
	}
	for _, item := range list.Items {
		ids = append(ids, item.ID)
	}
	return ids, nil
}

// exact holds the checkpoint and the lists against a plain computation from what was sent.
func (r *rig) exact() {
	r.Helper()
	had, counts := map[string]map[string]online.Event{}, map[string]int64{}
	for _, ev := range r.sent {
		if ev.Kind == online.Forget {
			delete(had, ev.User)
		} else if ev.Kind != online.ItemUpdate {
			if counts[ev.Item]++; ev.User == "" {
				continue
			}
			if had[ev.User] == nil {
				had[ev.User] = map[string]online.Event{}
			}
			if had[ev.User][ev.Item].Kind != online.Rating || ev.Kind == online.Rating {
				had[ev.User][ev.Item] = ev
			}
		}
	}
	e := r.restored(len(r.sent))
	for item, want := range counts {
		if got, _ := e.Item(item); got.Events != want {
			r.Fatalf("%s: got %d events, want %d", item, got.Events, want)
		}
	}
	if got := e.UserCount(); got != len(had) {
		r.Fatalf("got %d users, want %d", got, len(had))
	}
	for user, want := range had {
		history, _ := e.History(user)
		if len(history) != len(want) || slices.ContainsFunc(history, func(h online.Interaction) bool {
			return h.Time != want[h.Item].Time || h.Rating != nil && *h.Rating != want[h.Item].Value
		}) {
			r.Fatalf("history of %s: got %v, want %v", user, history, want)
		}
		r.eventually(func() error {
			list, err := r.list(snapshot.Top, user)
			if slices.ContainsFunc(list, func(item string) bool { _, ok := want[item]; return ok }) {
				return fmt.Errorf("the list of %s holds an item that they have had: %v", user, list)
			}
			return err
		})
	}
}
