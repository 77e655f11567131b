//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// event is a click, a rating or a forget. Events are encoded and produced without any of Freshet's code.
type event struct {
	user, item string
	rating     float32 // 0 for a click
	time       int64
	id         string
	forget     bool
}

func (e event) json() []byte {
	line := append(append([]byte(`{"user":"`), e.user...), `","time":`...)
	line = strconv.AppendInt(line, e.time, 10)
	if e.forget {
		return append(line, `,"type":"forget"}`...)
	}
	line = append(append(append(line, `,"item":"`...), e.item...), '"')
	if e.rating != 0 {
		line = fmt.Appendf(line, `,"value":%g`, e.rating)
	}
	if e.id != "" {
		line = fmt.Appendf(line, `,"event_id":%q`, e.id)
	}
	return append(line, '}')
}

// generator makes clicks and ratings. A few items are so popular that a list
// which missed an event is likely to hold its item.
type generator struct {
	random       *rand.Rand
	users, items int
	now          int64
}

func newGenerator(seed, stream uint64) *generator {
	return &generator{random: rand.New(rand.NewPCG(seed, stream)), users: 400, items: 300, now: 1_700_000_000_000}
}

func (g *generator) tick() int64 {
	g.now += 1 + g.random.Int64N(200)
	return g.now
}

func (g *generator) next(n int) []event {
	events := make([]event, n)
	for i := range events {
		item := g.random.IntN(1 + g.random.IntN(g.items))
		events[i] = event{user: "user-" + strconv.Itoa(g.random.IntN(g.users)), item: "item-" + strconv.Itoa(item), time: g.tick()}
		if g.random.IntN(3) == 0 {
			events[i].rating = float32(1 + g.random.IntN(5))
		}
	}
	return events
}

func (r *rig) newProducer(options ...kgo.Opt) *kgo.Client {
	if r.unkeyed {
		options = append([]kgo.Opt{kgo.RecordPartitioner(kgo.RoundRobinPartitioner())}, options...)
	}
	client := must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(r.brokers...), kgo.DefaultProduceTopic(r.name), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(100 * time.Millisecond), kgo.UnknownTopicRetries(-1),
	}, options...)...))
	r.Cleanup(client.Close)
	return client
}

func (r *rig) records(events []event) []*kgo.Record {
	records := make([]*kgo.Record, len(events))
	for i, e := range events {
		if records[i] = kgo.SliceRecord(e.json()); !r.unkeyed {
			records[i].Key = []byte(e.user)
		}
	}
	return records
}

// produce writes records that the truth does not count.
func (r *rig) produce(producer *kgo.Client, records ...*kgo.Record) {
	ctx, cancel := context.WithTimeout(r.Context(), r.patience)
	defer cancel()
	if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil && r.Context().Err() == nil {
		r.Errorf("produce: %v", err)
	}
}

// send writes events that must be learned.
func (r *rig) send(events ...event) {
	r.truth.add(events...)
	r.produce(r.producer, r.records(events)...)
}

func (r *rig) sendSome(n int) { r.send(r.source.next(n)...) }

// traffic sends about so many events a second until stop is called. Leave the source and the truth alone until then.
func (r *rig) traffic(perSecond int) (stop func()) {
	const ticks = 25
	ctx, cancel := context.WithCancel(r.Context())
	var sending sync.WaitGroup
	sending.Go(func() {
		for tick := time.Tick(time.Second / ticks); ctx.Err() == nil; <-tick {
			r.sendSome(perSecond / ticks)
		}
	})
	stop = func() {
		cancel()
		sending.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func jsonLines(events []event) (lines []byte) {
	for _, e := range events {
		lines = append(append(lines, e.json()...), '\n')
	}
	return lines
}

// logFile writes events to a file for `freshet replay`.
func (r *rig) logFile(events []event) string {
	path := filepath.Join(r.TempDir(), "events.jsonl")
	check(os.WriteFile(path, jsonLines(events), 0o600))
	return path
}
