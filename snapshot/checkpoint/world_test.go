package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

var ctx = context.Background()

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		wantError(t, err, nil)
		return value
	}
}

func wantError(t failer, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func wantEqual[T comparable](t failer, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// world is a namespace, a clock and a log that stands in for a topic.
type world struct {
	t       failer
	client  *snapshot.Client
	store   *checkpoint.Store
	millis  atomic.Int64
	routing checkpoint.Routing
	log     map[int][]online.Event
	sent    int
}

func newWorld(t testing.TB, url string, homes int) *world {
	t.Helper()
	w := &world{t: t, routing: checkpoint.Routing{Homes: homes, Partitioner: "xxh3"}, log: map[int][]online.Event{}}
	w.millis.Store(1_800_000_000_000)
	w.client = must(snapshot.Open(ctx, snapshot.Options{URL: url, Namespace: testrig.Name(t)}))(t)
	t.Cleanup(func() { _ = w.client.Close() })
	w.store = checkpoint.New(w.client, w.now)
	return w
}

func (w *world) now() time.Time       { return time.UnixMilli(w.millis.Add(1)) }
func (w *world) wait(d time.Duration) { w.millis.Add(d.Milliseconds()) }

func partition(r checkpoint.Routing, user string) int {
	return int(xxh3.HashString(r.Partitioner+user) % uint64(r.Homes))
}

func (w *world) send(e online.Event) {
	home := partition(w.routing, e.User)
	w.log[home] = append(w.log[home], e)
}

func (w *world) click(events int) {
	for range events {
		w.sent++
		w.send(online.Event{User: fmt.Sprint("user", w.sent*7%101), Item: fmt.Sprint("item", w.sent%13)})
	}
}

// expected counts the whole log in one engine.
func (w *world) expected() *counter {
	want := newCounter()
	for _, events := range w.log {
		for _, e := range events {
			want.learn(e)
		}
	}
	return want
}

// check compares the live checkpoint with the whole log.
func (w *world) check() {
	w.t.Helper()
	got, want := newCounter(), w.expected()
	view := must(w.store.View(ctx, checkpoint.Live))(w.t)
	wantError(w.t, view.LoadAll(ctx, got), nil)
	if !maps.Equal(got.users, want.users) || !maps.Equal(got.items, want.items) || !maps.Equal(got.catalog, want.catalog) {
		w.t.Fatalf("got  %v %v %v\nwant %v %v %v", got.users, got.items, got.catalog, want.users, want.items, want.catalog)
	}
	wantEqual(w.t, "counts", view.Counts, want.counts())
	wantEqual(w.t, "users", view.Users, len(want.users))
}

// chunks returns what Redis holds under each chunk key.
func (w *world) chunks() map[string]string {
	w.t.Helper()
	found := map[string]string{}
	wantError(w.t, w.client.Scan(ctx, "chunk:", func(names []string) error {
		for _, name := range names {
			key := w.client.Key("chunk:" + name)
			found[key] = must(w.client.Redis().Get(ctx, key).Result())(w.t)
		}
		return nil
	}), nil)
	return found
}

func (w *world) holds(text string) bool {
	for _, data := range w.chunks() {
		if strings.Contains(data, text) {
			return true
		}
	}
	return false
}

// chunksOf returns the keys that a commit wrote with some text in them.
func (w *world) chunksOf(commit checkpoint.Result, text string) (keys []string) {
	w.t.Helper()
	for key, value := range w.chunks() {
		if strings.Contains(key, fmt.Sprintf(":chunk:%d-", commit.Sequence-1)) && strings.Contains(value, text) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		w.t.Fatalf("commit %d wrote no chunk with %q", commit.Sequence, text)
	}
	return keys
}

func (w *world) remove(keys ...string) {
	for _, key := range keys {
		must(w.client.Redis().Del(ctx, key).Result())(w.t)
	}
}

func (w *world) flush() {
	w.remove(w.client.Key("manifest"))
	for key := range w.chunks() {
		w.remove(key)
	}
}

// worker is the least that a real worker does.
type worker struct {
	*checkpoint.Writer
	world     *world
	claimed   []int
	engine    *counter
	homes     map[int]checkpoint.Home
	beforeEnd func()
}

func (w *world) start(homes ...int) *worker {
	w.t.Helper()
	return must(w.tryStart(homes...))(w.t)
}

func (w *world) tryStart(homes ...int) (k *worker, err error) {
	k = &worker{world: w, claimed: homes, engine: newCounter()}
	claim := checkpoint.Claim{Homes: homes, Routing: w.routing, Partitioner: partition, Settings: map[string]string{"model": "counter"}}
	if k.Writer, err = w.store.Claim(ctx, claim); err == nil {
		k.homes, err = k.Restore(ctx, k.engine)
	}
	return k, err
}

// consume learns at most limit further events of each home.
func (k *worker) consume(limit int) {
	for number, h := range k.homes {
		log := k.world.log[number]
		from := int(h.Offsets["events"].Offset)
		to := min(len(log), from+limit)
		for _, e := range log[from:to] {
			k.engine.learn(e)
		}
		if to > from {
			h.Offsets = map[string]checkpoint.Position{"events": {Offset: int64(to), TopicID: "id"}}
			k.homes[number] = h
		}
	}
}

const everything = 1 << 30

func (k *worker) commit() (checkpoint.Result, error) { return k.Commit(ctx, k.take) }

func (k *worker) take(o online.CutOptions) (checkpoint.Cut, checkpoint.Progress) {
	cut := k.engine.cut(o).(*counterCut)
	cut.beforeEnd, k.beforeEnd = k.beforeEnd, nil
	return cut, checkpoint.Progress{Homes: k.homes, Counts: k.engine.counts(), Users: len(k.engine.users), Items: len(k.engine.items)}
}

// step learns all that has been sent and commits.
func (k *worker) step() checkpoint.Result {
	k.world.t.Helper()
	k.consume(everything)
	return must(k.commit())(k.world.t)
}

func (k *worker) wantRefusal(want error) {
	k.world.t.Helper()
	k.consume(everything)
	_, err := k.commit()
	wantError(k.world.t, err, want)
}

// run sends and commits a few rounds of clicks.
func (w *world) run(rounds int, workers ...*worker) (last checkpoint.Result) {
	w.t.Helper()
	for range rounds {
		w.click(40)
		for _, k := range workers {
			last = k.step()
		}
	}
	return last
}

// rebuild saves the log so far as a generation, with extra events from a file.
func (w *world) rebuild(extra ...online.Event) int {
	w.t.Helper()
	engine, homes := w.expected(), map[int]checkpoint.Home{}
	for _, e := range extra {
		engine.learn(e)
	}
	for number, events := range w.log {
		homes[number] = checkpoint.Home{Offsets: map[string]checkpoint.Position{"events": {Offset: int64(len(events))}}}
	}
	return must(w.store.Save(ctx, checkpoint.Rebuild{
		Source: "test", Settings: map[string]string{"model": "rebuilt"}, Routing: w.routing, Partitioner: partition, ResumeAt: 42,
		Progress: checkpoint.Progress{Homes: homes, Counts: engine.counts(), Users: len(engine.users)},
	}, engine.cut))(w.t)
}
