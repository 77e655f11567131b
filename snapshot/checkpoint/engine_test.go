package checkpoint_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/snapshot/checkpoint"
)

var writeSample = flag.Bool("write-sample", false, "write the sample of a new format into testdata")

func realEngine(t testing.TB, model string) *online.Engine {
	opts := online.DefaultOptions()
	opts.Model, opts.Factors, opts.Threads = model, 4, 1
	return must(models.New(opts))(t)
}

func freshEngines(t testing.TB) checkpoint.NewEngine {
	return func(settings map[string]string) (checkpoint.Engine, error) {
		return checkpoint.Of(realEngine(t, settings["model"])), nil
	}
}

func ratings(n, users int) []online.Event {
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]online.Event, n)
	for i := range events {
		events[i] = online.Event{
			Kind: online.Rating, User: fmt.Sprint("user", random.IntN(users)), Item: fmt.Sprint("item", random.IntN(users/2)),
			Value: float32(1 + random.IntN(5)), Time: 1_800_000_000_000 + int64(i)*1000,
		}
	}
	return events
}

// realWorker is a Writer with the real engine, and one offset.
type realWorker struct {
	*checkpoint.Writer
	t      testing.TB
	engine *online.Engine
	home   int
	offset int64
}

func (w *world) startReal(t testing.TB, model string, homes ...int) *realWorker {
	k := &realWorker{t: t, engine: realEngine(t, model), home: homes[0]}
	k.Writer = must(w.store.Claim(ctx, checkpoint.Claim{Homes: homes, Routing: w.routing, Partitioner: partition, Settings: k.engine.Settings()}))(t)
	k.offset = must(k.Restore(ctx, k.engine))(t)[k.home].Offsets["events"].Offset
	return k
}

func (k *realWorker) learn(events []online.Event) {
	k.engine.Learn(events)
	k.offset += int64(len(events))
	must(k.Commit(ctx, func(o online.CutOptions) (checkpoint.Cut, checkpoint.Progress) {
		home := checkpoint.Home{Offsets: map[string]checkpoint.Position{"events": {Offset: k.offset}}, Rejected: []byte(`{"total":1}`)}
		return k.engine.Cut(o), checkpoint.Progress{
			Homes: map[int]checkpoint.Home{k.home: home}, Counts: k.engine.Counts(), Users: k.engine.UserCount(), Items: k.engine.ItemCount(),
		}
	}))(k.t)
}

func wantSameHistories(t *testing.T, got, want *online.Engine) {
	t.Helper()
	wantEqual(t, "counts", got.Counts(), want.Counts())
	wantEqual(t, "users", got.UserCount(), want.UserCount())
	byItem := func(e *online.Engine, user string) []online.Interaction {
		history, _ := e.History(user)
		slices.SortFunc(history, func(a, b online.Interaction) int { return strings.Compare(a.Item, b.Item) })
		return history
	}
	for user := range want.Users() {
		if got, want := byItem(got, user), byItem(want, user); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %v, want %v", user, got, want)
		}
	}
	for _, id := range want.ItemIDs() {
		gotItem, _ := got.Item(id)
		wantItem, _ := want.Item(id)
		wantEqual(t, "events of "+id, gotItem.Events, wantItem.Events)
	}
}

func TestRestartsDoNotChangeTheRealModel(t *testing.T) {
	t.Parallel()
	w, events, want := newWorld(t, testrig.Redis(t), 3), ratings(3000, 200), realEngine(t, "svdpp")
	want.Learn(events)
	k := w.startReal(t, "svdpp", 0, 1, 2)
	for i := range 30 {
		k.learn(events[k.offset:][:100])
		w.wait(time.Hour)
		if i%4 == 1 {
			k = w.startReal(t, "svdpp", 0, 1, 2)
		}
	}
	wantSameHistories(t, k.engine, want)
	one := realEngine(t, "svdpp")
	wantError(t, must(w.store.View(ctx, checkpoint.Live))(t).LoadUser(ctx, one, "user7", partition), nil)
	wantEqual(t, "users loaded for one", one.UserCount(), 1)
	for _, got := range []*online.Engine{k.engine, one} {
		wantEqual(t, "predictions", fmt.Sprint(got.Predict("user7", want.ItemIDs()...)), fmt.Sprint(want.Predict("user7", want.ItemIDs()...)))
	}
}

func TestRealEnginesShareItemsForgetAndReroute(t *testing.T) {
	t.Parallel()
	w, want := newWorld(t, testrig.Redis(t), 2), realEngine(t, "svdpp")
	fresh := freshEngines(t)
	events := ratings(2000, 200)
	events[300].User = "the forgotten"
	events[1500] = online.Event{Kind: online.Forget, User: "the forgotten", Time: events[1500].Time}
	want.Learn(events)
	workers := []*realWorker{w.startReal(t, "svdpp", 0), w.startReal(t, "svdpp", 1)}
	for round, some := range slices.Collect(slices.Chunk(events, 100)) {
		for home, k := range workers {
			k.learn(slices.DeleteFunc(slices.Clone(some), func(e online.Event) bool { return partition(w.routing, e.User) != home }))
		}
		if round == 10 {
			must(w.store.Import(ctx, bytes.NewReader(w.export()), "a copy with the user in it"))(t)
		}
	}
	wantEqual(t, "held at first", w.holds("the forgotten"), true)
	for range 24 {
		w.wait(time.Hour)
		workers[0].learn(nil)
		workers[1].learn(nil)
		must(w.store.Scrub(ctx, fresh))(t)
		must(w.store.Collect(ctx))(t)
	}
	wantEqual(t, "held a day later", w.holds("the forgotten"), false)
	w.routing.Homes = 3
	wantError(t, w.store.Reroute(ctx, w.routing, partition, fresh), nil)
	wantSameHistories(t, w.startReal(t, "svdpp", 0, 1, 2).engine, want)
}

type countingLoader struct {
	*online.Engine
	bytes int64
}

func (l *countingLoader) Load(data []byte, keep func(string) bool) error {
	l.bytes += int64(len(data))
	return l.Engine.Load(data, keep)
}

func TestFollowersSkipOnlyTheItemsThatTheyHave(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 2)
	events := slices.DeleteFunc(ratings(6000, 2000), func(e online.Event) bool { return partition(w.routing, e.User) != 0 })
	writer, loader := w.startReal(t, "svdpp", 0), &countingLoader{Engine: realEngine(t, "svdpp")}
	follower := must(w.store.Claim(ctx, checkpoint.Claim{Homes: []int{1}, Routing: w.routing, Partitioner: partition, Settings: loader.Settings()}))(t)
	must(follower.Restore(ctx, loader))(t)
	writer.learn(events[:2000])
	must(follower.Pull(ctx))(t)
	// With so much time between commits, most restart the chain, and the chains before them are soon gone.
	for _, missed := range []int{0, 0, 1, 0, 2, 0, 3, 5, 0} {
		for range missed + 1 {
			w.wait(7 * time.Hour)
			writer.learn(events[writer.offset:][:20])
		}
		loader.bytes = 0
		must(follower.Pull(ctx))(t)
		modeltest.Same(t, modeltest.ItemAnswers(loader.Engine), modeltest.ItemAnswers(writer.engine))
		if whole := follower.Generation().ItemBytes; missed == 0 && loader.bytes > whole*3/4 {
			t.Errorf("a follower that had missed nothing loaded %d of %d bytes", loader.bytes, whole)
		}
	}
}

func TestAnExportLeavesOutForgottenUsers(t *testing.T) {
	t.Parallel()
	const user = "the forgotten"
	url, events := testrig.Redis(t), ratings(200, 20)
	events[5].User = user
	from, to := newWorld(t, url, 2), newWorld(t, url, 2)
	k := from.startReal(t, "svdpp", 0, 1)
	for some := range slices.Chunk(append(events, online.Event{Kind: online.Forget, User: user}), 50) {
		k.learn(some)
	}
	wantEqual(t, "held by Redis", from.holds(user), true)
	file := from.exportWith(freshEngines(t))
	wantEqual(t, "held by the export", bytes.Contains(file, []byte(user)), false)
	wantError(t, to.store.Promote(ctx, must(to.store.Import(ctx, bytes.NewReader(file), "import"))(t)), nil)
	wantSameHistories(t, to.startReal(t, "svdpp", 0, 1).engine, k.engine)
}

// sample is a namespace as Redis holds it, without the namespace in its keys.
type sample struct {
	Manifest map[string]string
	Chunks   map[string][]byte
}

// Once a format is released its sample never changes: a new format adds one.
func TestSampleOfFormat1Opens(t *testing.T) {
	t.Parallel()
	const dump, export = "testdata/format1.json", "testdata/format1.export"
	url, want := testrig.Redis(t), realEngine(t, "blend")
	events := append(ratings(38, 8),
		online.Event{Kind: online.ItemUpdate, Item: "item1", Details: &online.Details{Title: new("Dune")}},
		online.Event{Kind: online.Forget, User: "user3"})
	want.Learn(events)
	if *writeSample {
		w := newWorld(t, url, 2)
		k := w.startReal(t, "blend", 0, 1)
		for some := range slices.Chunk(events, 20) {
			k.learn(some)
		}
		s := sample{w.client.Redis().HGetAll(ctx, w.client.Key("manifest")).Val(), map[string][]byte{}}
		for key, data := range w.chunks() {
			s.Chunks[strings.TrimPrefix(key, w.client.Key(""))] = []byte(data)
		}
		wantError(t, os.WriteFile(dump, append(must(json.MarshalIndent(s, "", " "))(t), '\n'), 0o600), nil)
		wantError(t, os.WriteFile(export, w.exportWith(freshEngines(t)), 0o600), nil)
	}

	var s sample
	wantError(t, json.Unmarshal(must(os.ReadFile(dump))(t), &s), nil)
	stored, imported := newWorld(t, url, 2), newWorld(t, url, 2)
	must(stored.client.Redis().HSet(ctx, stored.client.Key("manifest"), s.Manifest).Result())(t)
	for name, data := range s.Chunks {
		must(stored.client.Redis().Set(ctx, stored.client.Key(name), data, 0).Result())(t)
	}
	id := must(imported.store.Import(ctx, bytes.NewReader(must(os.ReadFile(export))(t)), export))(t)
	wantError(t, imported.store.Promote(ctx, id), nil)
	for _, w := range []*world{stored, imported} {
		k := w.startReal(t, "blend", 0, 1)
		wantEqual(t, "offset", k.offset, 40)
		wantSameHistories(t, k.engine, want)
		item, _ := k.engine.Item("item1")
		wantEqual(t, "title", item.Title, "Dune")
	}
}
