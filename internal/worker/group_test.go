package worker_test

import (
	"fmt"
	"testing"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

func (r *rig) forwarded() (n int64) {
	for _, end := range must(r.kafka.EndOffsets(r.Context(), worker.Forwarded(r.config.Redis.Namespace))) {
		n += end.Offset
	}
	return n
}

// split checks that each user is on one worker, and that all agree on the items.
func (r *rig) split(workers ...*running) {
	r.Helper()
	want := r.restored(len(r.sent))
	r.eventually(func() error {
		users := 0
		for _, w := range workers {
			e, _ := w.Engine()
			if e == nil {
				return fmt.Errorf("no model: %+v", w.Stats())
			}
			users += e.UserCount()
			if got, want := fmt.Sprint(modeltest.ItemAnswers(e)), fmt.Sprint(modeltest.ItemAnswers(want)); got != want {
				return fmt.Errorf("items differ\n got %.300s\nwant %.300s", got, want)
			}
		}
		if users != want.UserCount() {
			return fmt.Errorf("the workers hold %d users, want %d", users, want.UserCount())
		}
		return nil
	})
}

func TestWorkersComeAndGoUnderLoad(t *testing.T) {
	for name, send := range map[string]func(*rig){
		"keyed":   func(r *rig) { r.send(r.events(150)...) },
		"unkeyed": func(r *rig) { r.sendTo(0, nil, r.events(150)...) },
		"two topics and two partitioners": func(r *rig) {
			r.sendTo(0, kafka.FNV1a, r.events(50)...)
			r.send(r.events(50)...)
			r.sendTo(1, kafka.CRC32, r.events(50)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 4, 3)
			a := r.start()
			send(r)
			r.ready(a)
			b, c := r.start(), r.start()
			send(r)
			r.ready(a, b, c)
			send(r)
			r.exact()
			r.split(a, b, c)
			send(r)
			r.stop(a)
			send(r)
			r.stop(b)
			send(r)
			r.exact()
			if got := r.forwarded(); (got == 0) != (name == "keyed") {
				t.Errorf("got %d forwarded records", got)
			}
		})
	}
}

func TestWorkersTakeTheProducersPartitioner(t *testing.T) {
	r := newRig(t, 4)
	a, b := r.start(), r.start()
	r.ready(a, b)
	r.sendTo(0, kafka.CRC32, r.events(4000)...)
	r.eventually(func() error {
		if got := must(r.view()).Routing.Partitioner; got != "crc32" {
			return fmt.Errorf("got partitioner %s", got)
		}
		return nil
	})
	r.exact()
	before := r.forwarded()
	r.sendTo(0, kafka.CRC32, r.events(300)...)
	r.exact()
	r.split(a, b)
	if got := r.forwarded(); got != before {
		t.Errorf("got %d more forwarded records, want none", got-before)
	}
}

func TestPartitionsAreAddedBesideRunningWorkers(t *testing.T) {
	r := newRig(t, 2)
	a, b := r.start(), r.start()
	r.ready(a, b)
	r.sendTo(0, nil, r.events(300)...)
	must(r.kafka.GrowTopic(t.Context(), r.config.Kafka.Topics[0], 5))
	r.sendTo(0, nil, r.events(300)...)
	r.exact()
	r.sendTo(0, nil, online.Event{Kind: online.Forget, User: modeltest.User(1)}, online.Event{Kind: online.Forget, User: modeltest.User(2)})
	r.exact()
	r.split(a, b)
}

func TestAModelThatCannotBeSplitHasAStandby(t *testing.T) {
	r := newRig(t, 2)
	r.config.Engine.Model = "user-knn"
	a, b := r.start(), r.start()
	r.send(r.events(200)...)
	r.eventually(func() error {
		if a.Stats().State == worker.Standby {
			a, b = b, a
		}
		if a.Stats().State != worker.Running || b.Stats().State != worker.Standby {
			return fmt.Errorf("got %s and %s", a.Stats().State, b.Stats().State)
		}
		return nil
	})
	r.stop(a)
	r.send(r.events(200)...)
	r.exact()
}
