package publish_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/internal/publish"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/snapshot"
)

type rig struct {
	testing.TB
	engine    *online.Engine
	client    *snapshot.Client
	publisher *publish.Publisher
}

func newRig(t testing.TB) *rig {
	engine, err := models.New(online.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	client, err := snapshot.Open(t.Context(), snapshot.Options{URL: testrig.Redis(t), Namespace: testrig.Name(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return &rig{TB: t, engine: engine, client: client}
}

func (r *rig) run() {
	opts := publish.DefaultOptions()
	r.engine.Follow(opts.Size)
	r.publisher = publish.New(publish.Config{
		Options: opts, Client: r.client, Engine: r.engine, Owns: func(string) bool { return true }, Leader: true, Log: zap.NewNop(),
	}, false)
	r.publisher.CaughtUp()
	r.publisher.Complete()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.publisher.Run(ctx) })
	r.Cleanup(func() {
		cancel()
		running.Wait()
	})
}

// list returns a user's own stored list.
func (r *rig) list(user string) (ids []string) {
	if list, _ := r.client.Reader().Top(r.Context(), user); !list.Fallback {
		for _, item := range list.Items {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

// await waits until every user's stored list passes a test.
func (r *rig) await(what string, users []string, test func(list []string) bool) {
	r.Helper()
	deadline := time.Now().Add(time.Minute)
	for _, user := range users {
		for !test(r.list(user)) {
			if time.Now().After(deadline) {
				r.Fatalf("list of %s: got %v, want %s", user, r.list(user), what)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// idleUsers makes n users who have each had one of 50 items.
func (r *rig) idleUsers(n int) (users []string) {
	var events []online.Event
	for i := range n {
		users = append(users, fmt.Sprint("idle-", i))
		events = append(events, online.Event{User: users[i], Item: modeltest.Item(i % 50), Time: modeltest.Start})
	}
	r.engine.Learn(events)
	return users
}

func (r *rig) trend(item string, clicks int) {
	var events []online.Event
	for i := range clicks {
		events = append(events, online.Event{User: fmt.Sprint("fan-", i), Item: item, Time: modeltest.Start + 1000})
	}
	r.engine.Learn(events)
}

func (r *rig) setAvailable(item string, available bool) {
	r.engine.Learn([]online.Event{{Kind: online.ItemUpdate, Item: item, Details: &online.Details{Available: &available}}})
}

func withHit(list []string) bool        { return slices.Contains(list, "hit") }
func withoutHit(list []string) bool     { return len(list) > 0 && !withHit(list) }
func fullWithoutHit(list []string) bool { return len(list) == 20 && !withHit(list) }

func TestIdleUsersFollowTrendsAndTheCatalogue(t *testing.T) {
	r := newRig(t)
	r.run()
	users := r.idleUsers(200)
	r.await("a list", users, fullWithoutHit)
	r.trend("hit", 100)
	r.await("the trending item", users, withHit)
	r.setAvailable("hit", false)
	r.await("a full list without the unavailable item", users, fullWithoutHit)
	r.setAvailable("hit", true)
	r.await("the item back", users, withHit)
}

func TestAllReplacesAnotherModelsLists(t *testing.T) {
	r := newRig(t)
	batch := r.client.NewBatch()
	batch.Set(snapshot.Top, "gone", []online.Scored{{ID: "a"}}, 1)
	if err := batch.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.engine.Learn(modeltest.Catalog())
	users := r.idleUsers(600)
	if err := publish.All(t.Context(), r.client, r.engine, publish.DefaultOptions()); err != nil {
		t.Fatal(err)
	}
	for _, user := range users {
		if got := r.list(user); len(got) != 20 {
			t.Fatalf("list of %s: got %v, want 20 items", user, got)
		}
	}
	similar, _ := r.client.Reader().Similar(t.Context(), modeltest.Item(1))
	tagged, _ := r.client.Reader().PopularIn(t.Context(), "group-1")
	if got := r.list("gone"); got != nil || len(similar.Items) == 0 || len(tagged.Items) == 0 {
		t.Errorf("got the old list %v, similar items %v and by tag %v; want only the last two", got, similar, tagged)
	}
}

// BenchmarkWithdrawal times an item leaving the stored lists of 100,000 idle
// users, the lists being refilled, and the item coming back. Each time includes
// reading back one list in a hundred.
func BenchmarkWithdrawal(b *testing.B) {
	r := newRig(b)
	all := r.idleUsers(100_000)
	r.trend("hit", 20_000)
	var users []string
	for i := 0; i < len(all); i += 100 {
		users = append(users, all[i])
	}
	r.run()
	r.await("the trending item", users, withHit)
	for b.Loop() {
		start := time.Now()
		r.setAvailable("hit", false)
		r.await("it without the item", users, withoutHit)
		b.ReportMetric(time.Since(start).Seconds(), "s-to-strip")
		r.await("it refilled", users, fullWithoutHit)
		b.ReportMetric(time.Since(start).Seconds(), "s-to-refill")
		start = time.Now()
		r.setAvailable("hit", true)
		r.await("the item back", users, withHit)
		b.ReportMetric(time.Since(start).Seconds(), "s-to-restore")
	}
}

func TestOnlyAShortQueueAsksOtherWorkToWait(t *testing.T) {
	for _, c := range []struct {
		users        int
		behind, want bool
	}{{3, false, false}, {200, false, true}, {200, true, false}, {20_000, false, false}} {
		r := newRig(t)
		r.engine.Follow(20)
		p := publish.New(publish.Config{Options: publish.DefaultOptions(), Client: r.client, Engine: r.engine}, false)
		p.SetBehind(c.behind)
		r.idleUsers(c.users)
		if got := p.Pressed(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
