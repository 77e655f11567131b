package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/embedded"
	"example.com/freshet/internal/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds every wait. Nothing is expected to come near it.
const patience = 90 * time.Second

// rig is a client and a topic of the test's own.
type rig struct {
	t       testing.TB
	ctx     context.Context
	options kafka.Options
	client  *kafka.Client
	topic   string
}

func newRig(t testing.TB, partitions int) *rig { return rigOn(t, testrig.Kafka(t), partitions, nil) }

func rigOn(t testing.TB, brokers []string, partitions int, settings map[string]string) *rig {
	r := bareRig(t, brokers)
	must(r.client.CreateTopic(r.ctx, r.topic, partitions, settings))
	return r
}

// bareRig does not create its topic.
func bareRig(t testing.TB, brokers []string) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), patience) // t.Context ends before the clean-ups
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, options: kafka.DefaultOptions(), topic: testrig.Name(t)}
	return r.with(func(o *kafka.Options) {
		o.Brokers, o.Topics, o.SessionTimeout = brokers, []string{r.topic}, 2*time.Second
	})
}

// fakeRig is for what only the embedded Kafka can do on demand.
func fakeRig(t testing.TB, partitions int, options ...kfake.Opt) (*rig, *embedded.Kafka) {
	server := must(embedded.StartKafka(options...))
	t.Cleanup(server.Close)
	return rigOn(t, server.Brokers(), partitions, nil), server
}

// with returns the rig with another client.
func (r *rig) with(change func(*kafka.Options)) *rig {
	changed := *r
	change(&changed.options)
	changed.client = must(kafka.NewClient(changed.options))
	r.t.Cleanup(changed.client.Close)
	return &changed
}

func (r *rig) proxied() (*rig, *testrig.Proxy) {
	proxy := testrig.NewKafkaProxy(r.t, r.options.Brokers[0])
	return r.with(func(o *kafka.Options) { o.Brokers = []string{proxy.Addr()} }), proxy
}

// must panics if a step that is not under test fails.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) producer() *kafka.Producer {
	p := must(r.client.NewProducer(r.ctx, kafka.ProducerOptions{Topic: r.topic}))
	r.t.Cleanup(p.Close)
	return p
}

func (r *rig) send(p *kafka.Producer, partition int, values ...string) {
	r.t.Helper()
	for _, value := range values {
		r.check(p.SendTo(r.ctx, partition, kafka.Message{Value: []byte(value)}))
	}
}

func (r *rig) write(partition int, values ...string) {
	r.t.Helper()
	p := r.producer()
	defer p.Close()
	r.send(p, partition, values...)
	r.check(p.Flush(r.ctx))
}

// peer returns an independent client, which writes to the partition that a record names.
func (r *rig) peer(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(r.options.Brokers...), kgo.DefaultProduceTopic(r.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
	}, options...)...))
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) deleteTopic() {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{r.topic}, []kmsg.DeleteTopicsRequestTopic{{Topic: &r.topic}}
	must(request.RequestWith(r.ctx, r.peer()))
	r.eventually("the topic to go", func() bool {
		_, err := r.client.Topic(r.ctx, r.topic)
		return errors.Is(err, kafka.ErrNoTopic)
	})
}

func (r *rig) firsts() []kafka.Position { return must(r.client.FirstOffsets(r.ctx, r.topic)) }
func (r *rig) ends() []kafka.Position   { return must(r.client.EndOffsets(r.ctx, r.topic)) }

func (r *rig) eventually(what string, condition func() bool) {
	r.t.Helper()
	for !condition() {
		if r.ctx.Err() != nil {
			r.t.Fatalf("waited in vain for %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// reader keeps copies of all that a stream delivers.
type reader struct {
	*rig
	stream    *kafka.Stream[struct{}]
	records   []kafka.Record
	positions []kafka.Position
}

func (r *rig) open(from, until []kafka.Position) *reader {
	return r.openWith(kafka.StreamOptions[struct{}]{From: from, Until: until})
}

func (r *rig) openWith(options kafka.StreamOptions[struct{}]) *reader {
	stream := must(kafka.NewStream(r.client, options))
	r.t.Cleanup(stream.Close)
	return &reader{rig: r, stream: stream, positions: options.From}
}

func (r *rig) readAll() *reader {
	r.t.Helper()
	return r.open(r.firsts(), r.ends()).toEnd()
}

func (r *reader) step() error {
	batch, err := r.stream.Next(r.ctx)
	if err != nil {
		return err
	}
	for _, record := range batch.Records {
		record.Key, record.Value, record.Headers = slices.Clone(record.Key), slices.Clone(record.Value), kafka.Headers{}
		r.records = append(r.records, record)
	}
	r.positions = slices.Clone(batch.Positions)
	return nil
}

// upTo reads until it has that many records in all.
func (r *reader) upTo(records int) *reader {
	r.t.Helper()
	for len(r.records) < records {
		if err := r.step(); err != nil {
			r.t.Fatalf("after %d of %d records: %v; status %+v", len(r.records), records, err, r.stream.Status())
		}
	}
	return r
}

func (r *reader) toError() error {
	for {
		if err := r.step(); err != nil {
			return err
		}
	}
}

func (r *reader) toEnd() *reader {
	r.t.Helper()
	if err := r.toError(); !errors.Is(err, io.EOF) {
		r.t.Fatalf("got %v after %d records, want the end; status %+v", err, len(r.records), r.stream.Status())
	}
	r.stream.Close()
	return r
}

const anyPartition = -1

func (r *reader) values(partition int) (values []string) {
	for _, record := range r.records {
		if partition == anyPartition || record.Partition == partition {
			values = append(values, string(record.Value))
		}
	}
	return values
}

func numbers(from, to int) (values []string) {
	for i := from; i < to; i++ {
		values = append(values, strconv.Itoa(i))
	}
	return values
}

func wantEqual[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Fatalf("%s: got %d, want %d; from index %d got %.200s, want %.200s", what, len(got), len(want), at, fmt.Sprint(got[at:]), fmt.Sprint(want[at:]))
}

func wantError(t testing.TB, err error, temporary bool, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || kafka.Temporary(err) != temporary {
		t.Fatalf("got error %v (temporary: %t), want one with %q (temporary: %t)", err, kafka.Temporary(err), words, temporary)
	}
}

// frame encodes a batch with its length and checksum.
func frame(batch kmsg.RecordBatch) []byte {
	batch.Magic, batch.ProducerID = 2, -1
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-12), int32(crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	return batch.AppendTo(nil)
}
