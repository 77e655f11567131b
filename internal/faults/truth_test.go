//go:build linux

package faults_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/snapshot/checkpoint"
)

// truth is what a log should come to, computed without any of Freshet's code.
type truth struct {
	events int64
	latest int64 // the last event's time
	counts map[string]int64
	users  map[string]*person
}

type person struct {
	had map[string]contact
	// sent is the time of day when the last event was sent. A list that reflects it cannot be older.
	sent int64
}

// contact is a user's latest rating of an item, or else their latest click.
type contact struct {
	rating float32
	time   int64
}

func newTruth() *truth { return &truth{counts: map[string]int64{}, users: map[string]*person{}} }

// add takes events in time order.
func (t *truth) add(events ...event) {
	now := time.Now().UnixMilli()
	for _, e := range events {
		t.events, t.latest = t.events+1, e.time
		if e.forget {
			delete(t.users, e.user)
			continue
		}
		if t.counts[e.item]++; e.user == "" {
			continue
		}
		p := t.users[e.user]
		if p == nil {
			p = &person{had: map[string]contact{}}
			t.users[e.user] = p
		}
		if p.sent = now; e.rating != 0 || p.had[e.item].rating == 0 {
			p.had[e.item] = contact{e.rating, e.time}
		}
	}
}

func (t *truth) compareItems(e *online.Engine) error {
	if got := e.ItemCount(); got != len(t.counts) {
		return fmt.Errorf("got %d items, want %d", got, len(t.counts))
	}
	for item, want := range t.counts {
		if got, _ := e.Item(item); got.Events != want {
			return fmt.Errorf("%s: got %d events, want %d", item, got.Events, want)
		}
	}
	return nil
}

func (t *truth) compareUsers(e *online.Engine) error {
	if got := e.UserCount(); got != len(t.users) {
		return fmt.Errorf("got %d users, want %d", got, len(t.users))
	}
	for user, want := range t.users {
		history, _ := e.History(user)
		if got := contacts(history); len(history) != len(got) || !maps.Equal(got, want.had) {
			return fmt.Errorf("history of %s:\n got %v\nwant %v", user, got, want.had)
		}
	}
	return nil
}

func contacts(history []online.Interaction) map[string]contact {
	all := map[string]contact{}
	for _, h := range history {
		c := contact{time: h.Time}
		if h.Rating != nil {
			c.rating = *h.Rating
		}
		all[h.Item] = c
	}
	return all
}

// covering returns the live checkpoint if it has read the whole topic.
func (r *rig) covering() (*checkpoint.View, error) {
	view, err := r.store.View(r.Context(), checkpoint.Live)
	if err != nil {
		return nil, err
	}
	ends, err := r.admin.EndOffsets(r.Context(), r.name)
	for _, end := range ends {
		if at, ok := view.Homes[end.Partition].Offsets[r.name]; !ok || at.Offset != end.Offset || at.TopicID != end.TopicID {
			return nil, fmt.Errorf("the checkpoint is at %+v, want %+v", at, end)
		}
	}
	return view, err
}

// stored waits until the checkpoint has read the topic and accounts for so many events, and loads it.
func (r *rig) stored(events int64) (e *online.Engine) {
	r.Helper()
	r.eventually(func() error {
		view, err := r.covering()
		if err != nil {
			return err
		}
		switch got := view.Counts.Events + view.Counts.Suppressed; {
		case got > events:
			r.Fatalf("the checkpoint has %d events, want %d", got, events)
		case got < events:
			return fmt.Errorf("the checkpoint has %d events, want %d", got, events)
		}
		e = must(models.New(must(online.DefaultOptions().WithSettings(view.Settings))))
		return view.LoadAll(r.Context(), e)
	})
	return e
}

// exact holds the checkpoint, the workers and the lists against the truth, and returns the stored model.
func (r *rig) exact() *online.Engine {
	r.Helper()
	e := r.stored(r.truth.events)
	if err := r.truth.compareItems(e); err != nil {
		r.Fatal(err)
	}
	r.exactUsers(e)
	return e
}

func (r *rig) exactUsers(e *online.Engine) {
	r.Helper()
	if err := r.truth.compareUsers(e); err != nil {
		r.Fatal(err)
	}
	r.eventually(func() error {
		users := 0
		for _, s := range r.reports() {
			if users += s.Users; s.Counts != e.Counts() || s.Items != e.ItemCount() {
				return fmt.Errorf("a worker has %+v and %d items, want %+v and %d", s.Counts, s.Items, e.Counts(), e.ItemCount())
			}
		}
		if users != len(r.truth.users) {
			return fmt.Errorf("the workers hold %d users, want %d", users, len(r.truth.users))
		}
		return nil
	})
	r.eventually(r.compareLists)
}

// exactOnEveryWorker checks the item counts in each worker's memory. A commit holds
// the whole values of the rows that changed, so one anonymous click on every item brings them out.
func (r *rig) exactOnEveryWorker() {
	r.Helper()
	producer := r.newProducer(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for _, s := range r.reports() {
		var clicks []event
		for item := range r.truth.counts {
			clicks = append(clicks, event{item: item, time: r.truth.latest})
		}
		records := r.records(clicks)
		for _, record := range records {
			record.Partition = int32(s.Homes[0])
		}
		r.truth.add(clicks...)
		r.produce(producer, records...)
		r.exact()
	}
}

type list struct {
	Items   []struct{ ID string }
	Updated int64
}

// lists reads users' lists as an application does. A missing one is nil.
func (r *rig) lists(users []string) ([]*list, error) {
	pipe := r.client.Redis().Pipeline()
	gets := make([]*redis.StringCmd, len(users))
	for i, user := range users {
		gets[i] = pipe.Get(r.Context(), r.client.Key("top:"+user))
	}
	_, _ = pipe.Exec(r.Context()) // Each reply has its own error.
	lists := make([]*list, len(users))
	for i, get := range gets {
		data, err := get.Bytes()
		if err == nil {
			err = json.Unmarshal(data, &lists[i])
		}
		if err != nil && !errors.Is(err, redis.Nil) {
			return nil, err
		}
	}
	return lists, nil
}

// compareLists finds a list that is missing, is older than its user's last event, holds an item that they had, or is nobody's.
func (r *rig) compareLists() error {
	for users := range slices.Chunk(slices.Collect(maps.Keys(r.truth.users)), 1000) {
		lists, err := r.lists(users)
		if err != nil {
			return err
		}
		for i, l := range lists {
			p := r.truth.users[users[i]]
			if l == nil || l.Updated < p.sent || len(l.Items) == 0 && len(p.had) < len(r.truth.counts)/2 {
				return fmt.Errorf("list of %s: got %v, want one with items, written after %d", users[i], l, p.sent)
			}
			for _, item := range l.Items {
				if _, had := p.had[item.ID]; had {
					return fmt.Errorf("the list of %s holds %s, which they have had", users[i], item.ID)
				}
			}
		}
	}
	if got := len(r.keys("top:")); got != len(r.truth.users) {
		return fmt.Errorf("got %d lists, want %d", got, len(r.truth.users))
	}
	return r.client.Redis().Get(r.Context(), r.client.Key("popular")).Err()
}

// undisturbed is exact, and also compares the model, to the last bit, with that
// of a worker which reads the same topic in one go. It is for one partition.
func (r *rig) undisturbed() {
	r.Helper()
	got := r.exact()
	calm := r.fork()
	calm.start()
	modeltest.Same(r, modeltest.Answers(got), modeltest.Answers(calm.stored(r.truth.events)))
	calm.workers[0].kill()
}
