package worker_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/testrig"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/snapshot"
)

func wantText(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want it to say %q", got, part)
		}
	}
}

func TestRestartsGiveTheModelOfAnUndisturbedRun(t *testing.T) {
	r := newRig(t, 1)
	for range 3 {
		w := r.start()
		r.send(r.events(400)...)
		r.exact()
		r.stop(w)
	}
	want := must(models.New(r.config.Engine))
	want.Learn(r.sent)
	modeltest.Same(t, modeltest.Answers(r.restored(len(r.sent))), modeltest.Answers(want))
}

func TestStoppingTakesALastCheckpoint(t *testing.T) {
	r := newRig(t, 2)
	w := r.start(func(c *worker.Config) { c.CheckpointEvery *= 1000 })
	r.send(r.events(300)...)
	r.eventually(func() error {
		if got := w.Stats().Counts.Events; got != 300 {
			return fmt.Errorf("got %d events", got)
		}
		return nil
	})
	r.stop(w)
	r.exact()
}

func (r *rig) waitForList(kind snapshot.Kind, id, what string, test func(list []string) bool) {
	r.Helper()
	r.eventually(func() error {
		list, err := r.list(kind, id)
		if err == nil && !test(list) {
			return fmt.Errorf("%s of %q: got %v, want %s", kind, id, list, what)
		}
		return err
	})
}

func (r *rig) waitForNoList(kind snapshot.Kind, id string) {
	r.Helper()
	r.eventually(func() error {
		if list, err := r.list(kind, id); !errors.Is(err, snapshot.ErrNoList) {
			return fmt.Errorf("%s of %q: got %v, want none", kind, id, list)
		}
		return nil
	})
}

func availability(item string, available bool) online.Event {
	return online.Event{Kind: online.ItemUpdate, Item: item, Details: &online.Details{Available: &available}}
}

func TestAnUnavailableItemLeavesEveryStoredListAndComesBack(t *testing.T) {
	r := newRig(t, 2)
	r.config.Lists.Size = modeltest.Items // so that the item is in every list that may hold it
	workers := []*running{r.start(), r.start()}
	r.send(modeltest.Catalog()...)
	r.send(r.events(600)...)
	r.ready(workers...)
	r.exact()
	item := modeltest.Item(0)
	type key struct {
		kind snapshot.Kind
		id   string
	}
	keys := []key{{snapshot.Popular, ""}, {snapshot.Popular, "group-0"}, {snapshot.Similar, modeltest.Item(4)}}
	for _, k := range keys {
		r.waitForList(k.kind, k.id, "the item", func(list []string) bool { return slices.Contains(list, item) })
	}
	shared := len(keys)
	for i := range modeltest.Users {
		keys = append(keys, key{snapshot.Top, modeltest.User(i)})
	}

	withdrawn := availability(item, false)
	withdrawn.Time = modeltest.Start // older than the catalogue, but produced later
	r.send(withdrawn)
	for _, k := range keys {
		r.waitForList(k.kind, k.id, "it without the item", func(list []string) bool { return !slices.Contains(list, item) })
	}
	r.send(availability(item, true))
	r.eventually(func() error {
		back := 0
		for i, k := range keys {
			if list, _ := r.list(k.kind, k.id); slices.Contains(list, item) {
				back++
			} else if i < shared {
				return fmt.Errorf("it is not back in %v", k)
			}
		}
		if back == shared {
			return errors.New("it is back in no user's list")
		}
		return nil
	})
}

func TestAForgottenUserLosesTheirListAndTheirRejections(t *testing.T) {
	r := newRig(t, 1)
	w, user := r.start(), modeltest.User(1)
	r.send(r.events(300)...)
	r.produce(0, nil, nil, [][]byte{[]byte(`{"user":"` + user + `"}`)})
	r.exact()
	r.send(online.Event{Kind: online.Forget, User: user})
	r.exact()
	r.waitForNoList(snapshot.Top, user)
	if got := w.Rejections(); len(got) != 1 || strings.Contains(fmt.Sprint(got), user) {
		t.Errorf("got %+v, want one rejection without the user", got)
	}
}

func TestListsOfNobodyAreSweptAwayAndLostOnesWrittenAgain(t *testing.T) {
	r := newRig(t, 1)
	batch := r.redis.NewBatch()
	kinds := []snapshot.Kind{snapshot.Top, snapshot.Similar, snapshot.Popular}
	for _, kind := range kinds {
		batch.Set(kind, "left over", []online.Scored{{ID: "a"}}, 1)
	}
	must(0, batch.Flush(t.Context()))
	r.send(r.events(300)...)
	r.start()
	r.exact()
	for _, kind := range kinds {
		r.waitForNoList(kind, "left over")
	}
	for i := range modeltest.Users {
		batch.Delete(snapshot.Top, modeltest.User(i))
	}
	must(0, batch.Flush(t.Context()))
	r.exact()
}

func TestBadRecordsAreKeptAndTheStreamGoesOn(t *testing.T) {
	r := newRig(t, 1, 1)
	letters := testrig.Name(t)
	w := r.start(func(c *worker.Config) { c.DeadLetterTopic = letters })
	r.send(r.events(5)...)
	r.produce(0, nil, nil, [][]byte{[]byte(`{"user":`), nil})
	r.produce(1, nil, nil, slices.Repeat([][]byte{{0, 0, 0, 0, 7, 2, 'a'}}, 12))
	r.send(r.events(5)...)
	r.exact()
	r.eventually(func() error {
		if got := w.Stats(); got.Records.Rejected != 13 || got.Records.Ignored != 1 {
			return fmt.Errorf("got %+v, want 13 rejected and a tombstone ignored", got.Records)
		}
		return nil
	})
	wantText(t, fmt.Sprint(w.Stats().Warnings), r.config.Kafka.Topics[1], "Avro")
	r.stop(w)

	w = r.start()
	r.ready(w)
	want := consumer.Place{Source: r.config.Kafka.Topics[0], Offset: 5}
	if got := w.Rejections(); len(got) != 13 || !slices.ContainsFunc(got, func(r consumer.Rejection) bool {
		return r.Place == want && r.Reason == consumer.ReasonMalformed
	}) {
		t.Errorf("after a restart: got %+v, want 13 with one malformed at %v", got, want)
	}
	if got := must(r.kafka.EndOffsets(t.Context(), letters))[0].Offset; got != 13 {
		t.Errorf("got %d dead letters, want 13", got)
	}
}

func TestAGapStopsTheWorkerUntilItIsAccepted(t *testing.T) {
	r := newRig(t, 1)
	w := r.start()
	r.send(r.events(50)...)
	r.exact()
	r.stop(w)
	r.send(r.events(30)...)
	must(0, r.kafka.DeleteBefore(t.Context(), kafka.Position{Topic: r.config.Kafka.Topics[0], Offset: 67}))

	wantText(t, r.failure(r.start()), "17 ", "--accept-gaps")
	w = r.start(func(c *worker.Config) { c.AcceptGaps = true })
	r.sent = slices.Delete(r.sent, 50, 67)
	r.exact()
	wantText(t, fmt.Sprint(w.Stats().Warnings), "17 ")
}

func TestRefusalsNameTheFix(t *testing.T) {
	r := newRig(t, 1)
	wantText(t, r.failure(r.start(func(c *worker.Config) { c.Kafka.Topics = []string{"no-such-topic"} })), "no-such-topic", "--topics")
	w := r.start()
	r.send(r.events(10)...)
	r.exact()
	wantText(t, r.failure(r.start(func(c *worker.Config) { c.Engine.Factors = 8 })), "--factors=32", "freshet replay --from-kafka --factors=8")
	if got := w.Stats(); !got.Ready {
		t.Errorf("the running worker: got %+v, want it undisturbed", got)
	}
}

func TestStartLatestLeavesOutOnlyWhatWasThere(t *testing.T) {
	r := newRig(t, 2)
	r.send(r.events(50)...)
	r.sent = nil
	latest := func(c *worker.Config) { c.Kafka.Start = kafka.Latest }
	w := r.start(latest)
	r.ready(w)
	r.stop(w)
	must(r.kafka.GrowTopic(t.Context(), r.config.Kafka.Topics[0], 3))
	r.send(r.events(100)...)
	r.start(latest)
	r.exact()
}

func TestAModelOfRatingsSaysWhenItGetsOnlyClicks(t *testing.T) {
	r := newRig(t, 1)
	w := r.start(func(c *worker.Config) { c.Engine.Model = "svd" })
	r.send(slices.DeleteFunc(r.events(600), func(ev online.Event) bool { return ev.Kind == online.Rating })...)
	r.exact()
	wantText(t, fmt.Sprint(w.Stats().Warnings), "svd", "only clicks")
}

func TestAPromotedModelBringsItsSettingsWhileStatsAreRead(t *testing.T) {
	r := newRig(t, 1)
	r.config.Engine.Variety = 0.25
	w := r.start()
	r.send(r.events(50)...)
	r.exact()

	promoted := r.config.Engine
	promoted.Factors = 8
	r.promote(must(models.New(promoted)))
	r.eventually(func() error {
		if e, _ := w.Engine(); e == nil || e.Options() != promoted {
			return errors.New("the worker does not run with the promoted settings and its own variety")
		}
		return nil
	})
	if got := w.Stats().Ranking.Variety; got != 0.25 {
		t.Errorf("got a variety of %v, want 0.25", got)
	}
}
