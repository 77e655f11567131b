package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/testrig"
)

func TestRecordsArriveAsAnotherClientWroteThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	at := time.Now().Add(-time.Minute)
	headers := []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "b"}, {Key: "a", Value: []byte("2")}}
	r.check(r.peer().ProduceSync(r.ctx,
		&kgo.Record{Partition: 1, Key: []byte("ada"), Value: []byte("dune"), Timestamp: at, Headers: headers},
		&kgo.Record{Partition: 1, Key: []byte("gone"), Timestamp: at.Add(time.Second)},
		&kgo.Record{Partition: 1, Value: []byte{}, Timestamp: at.Add(-time.Second)},
	).FirstErr())

	var got []string
	r.openWith(kafka.StreamOptions[struct{}]{From: r.firsts(), Until: r.ends(), Decode: func(record *kafka.Record, _ *struct{}) int64 {
		got = append(got, fmt.Sprintf("%t %d/%d %+d %q %q tombstone=%t %s a=%s", record.Topic == r.topic, record.Partition, record.Offset,
			record.Time-at.UnixMilli(), record.Key, record.Value, record.Tombstone(), slices.Collect(record.Headers.All()), record.Headers.Get("a")))
		return 0
	}}).toEnd()
	wantEqual(t, "records", got, []string{
		`true 1/0 +0 "ada" "dune" tombstone=false [{a 1} {b } {a 2}] a=2`,
		`true 1/1 +1000 "gone" "" tombstone=true [] a=`,
		`true 1/2 -1000 "" "" tombstone=false [] a=`,
	})
}

func TestBrokerTimeReplacesProducerTime(t *testing.T) {
	t.Parallel()
	if !testrig.RealKafka() {
		t.Skip("the embedded Kafka does not stamp records")
	}
	r := rigOn(t, testrig.Kafka(t), 1, map[string]string{"message.timestamp.type": "LogAppendTime"})
	p, before := r.producer(), time.Now().UnixMilli()
	r.check(p.Send(r.ctx, kafka.Message{Value: []byte("x"), Time: 1000}))
	r.check(p.Flush(r.ctx))
	if got := r.readAll().records[0].Time; got < before {
		t.Errorf("got time %d, want the broker's, from %d", got, before)
	}
}

func TestCodecs(t *testing.T) {
	t.Parallel()
	codecs := map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	for name, codec := range codecs {
		// If the topic names a codec, Apache Kafka does the compressing, with Java's framing.
		for stored, sent := range map[string]kgo.CompressionCodec{"producer": codec, name: kgo.NoCompression()} {
			t.Run(name+"/"+stored, func(t *testing.T) {
				r := rigOn(t, testrig.Kafka(t), 1, map[string]string{"compression.type": stored})
				var want []string
				var records []*kgo.Record
				for i := range 3000 {
					want = append(want, strings.Repeat(strconv.Itoa(i), 60))
					records = append(records, kgo.StringRecord(want[i]))
				}
				r.check(r.peer(kgo.ProducerBatchCompression(sent), kgo.ProducerBatchMaxBytes(50_000)).ProduceSync(r.ctx, records...).FirstErr())
				wantEqual(t, "values", r.readAll().values(0), want)
			})
		}
	}
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a, b := r.peer(kgo.TransactionalID(r.topic+"a")), r.peer(kgo.TransactionalID(r.topic+"b"))
	begin := func(c *kgo.Client, values ...string) {
		r.check(c.BeginTransaction())
		for _, value := range values {
			r.check(c.ProduceSync(r.ctx, kgo.StringRecord(value)).FirstErr())
		}
	}
	live := r.open(r.firsts(), nil)
	begin(a, "aborted", "aborted")
	begin(b, "1")
	r.write(0, "2")
	r.check(b.EndTransaction(r.ctx, kgo.TryCommit))
	r.check(a.EndTransaction(r.ctx, kgo.TryAbort))
	begin(a, "3")
	r.check(a.EndTransaction(r.ctx, kgo.TryCommit))
	begin(a, "aborted")
	r.check(a.EndTransaction(r.ctx, kgo.TryAbort))
	const end = 10 // six records and four markers
	for live.positions[0].Offset < end {
		r.check(live.step())
	}
	begin(a, "open")

	wantEqual(t, "values", live.values(0), numbers(1, 4))
	wantEqual(t, "positions", live.positions, r.ends())
	if status := live.stream.Status(); status != (kafka.Status{Ready: true}) {
		t.Errorf("got status %+v, want ready and without lag", status)
	}
	// A checkpoint may fall anywhere, even inside a transaction.
	for from := r.firsts(); from[0].Offset < end; from[0].Offset++ {
		var want []string
		for _, record := range live.records {
			if record.Offset >= from[0].Offset {
				want = append(want, string(record.Value))
			}
		}
		wantEqual(t, fmt.Sprint("values from ", from[0].Offset), r.open(from, r.ends()).toEnd().values(0), want)
	}
	r.check(a.EndTransaction(r.ctx, kgo.TryAbort))
	r.write(0, "4")
	wantEqual(t, "values", live.upTo(4).values(0), numbers(1, 5))
}

func TestCompactedTopic(t *testing.T) {
	t.Parallel()
	brokers, compact := testrig.Kafka(t), func() {}
	if !testrig.RealKafka() {
		_, server := fakeRig(t, 1)
		brokers, compact = server.Brokers(), server.Compact
	}
	r := rigOn(t, brokers, 1, map[string]string{"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"})
	stamp := time.Now().Add(-time.Minute).UnixMilli()
	put := func(keys string, value []byte) {
		p := r.producer() // the cleaner leaves each producer's last batch behind, empty
		defer p.Close()
		stamp += 10
		for _, key := range keys {
			r.check(p.Send(r.ctx, kafka.Message{Key: []byte{byte(key)}, Value: value, Time: stamp}))
		}
		r.check(p.Flush(r.ctx))
	}
	put("a", []byte("old"))
	put("b", []byte("old"))
	put("cad", []byte("old"))
	put("ab", []byte("new"))
	put("d", nil)
	put("z", []byte("last"))

	var read *reader
	r.eventually("compaction", func() bool {
		compact()
		read = r.readAll()
		return len(read.records) <= 5
	})
	var got []string
	for _, record := range read.records {
		got = append(got, fmt.Sprintf("%d %s=%s %t", record.Offset, record.Key, record.Value, record.Tombstone()))
	}
	wantEqual(t, "records", got, []string{"2 c=old false", "5 a=new false", "6 b=new false", "7 d= true", "8 z=last false"})
	wantEqual(t, "positions", read.positions, r.ends())
}

func TestResumingAnywhereLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	const partitions, each = 3, 300
	r := newRig(t, partitions)
	for i := range 3 * partitions {
		r.write(i%partitions, numbers(i/partitions*100, i/partitions*100+100)...)
	}
	firsts := r.firsts()
	rapid.Check(t, func(rt *rapid.T) {
		from, until := slices.Clone(firsts), slices.Clone(firsts)
		for i := range from {
			from[i].Offset = rapid.Int64Range(0, each).Draw(rt, "from")
			until[i].Offset = rapid.Int64Range(from[i].Offset, each).Draw(rt, "until")
		}
		first := r.openWith(kafka.StreamOptions[struct{}]{From: from, Until: until, BatchSize: rapid.IntRange(1, 200).Draw(rt, "size")})
		for range rapid.IntRange(0, 4).Draw(rt, "batches") {
			_ = first.step() // it may end sooner
		}
		first.stream.Close()
		second := r.open(first.positions, until).toEnd()
		for i := range from {
			if got, want := append(first.values(i), second.values(i)...), numbers(int(from[i].Offset), int(until[i].Offset)); !slices.Equal(got, want) {
				rt.Fatalf("partition %d: got %v, want %v", i, got, want)
			}
		}
	})
}

// The backlog takes many fetches, of unequal reach in time.
func TestBacklogIsMergedByEventTime(t *testing.T) {
	t.Parallel()
	const events, wild, untimed = 40_000, 1 << 60, 0
	r := newRig(t, 4) // the last stays empty
	p := r.producer()
	for i := 1; i <= events; i++ {
		claimed := i
		switch {
		case i%997 == 0, i%10 > 1 && i%3 == 0: // so many that some end a fetch
			claimed = wild
		case i%991 == 0:
			claimed = untimed
		}
		r.check(p.SendTo(r.ctx, min(i%10, 2), kafka.Message{Key: []byte(strconv.Itoa(claimed)), Value: fmt.Appendf(nil, "%0200d", i)}))
	}
	r.check(p.Flush(r.ctx))

	read := r.openWith(kafka.StreamOptions[struct{}]{From: r.firsts(), Decode: func(record *kafka.Record, _ *struct{}) int64 {
		return must(strconv.ParseInt(string(record.Key), 10, 64))
	}}).upTo(events)
	for place, value := range read.values(anyPartition) {
		if i := must(strconv.Atoi(value)); i < place-20 || i > place+20 {
			t.Fatalf("got event %d in place %d, want it within 20", i, place)
		}
	}
	for partition := range 3 {
		if !slices.IsSorted(read.values(partition)) {
			t.Errorf("partition %d is out of order", partition)
		}
	}
}

func TestTopicsAreMergedByRecordTime(t *testing.T) {
	t.Parallel()
	even := newRig(t, 1)
	odd := rigOn(t, even.options.Brokers, 1, nil)
	producers, start := []*kafka.Producer{even.producer(), odd.producer()}, time.Now().UnixMilli()
	for i, value := range numbers(0, 200) {
		even.check(producers[i%2].Send(even.ctx, kafka.Message{Value: []byte(value), Time: start + int64(i)}))
	}
	even.check(errors.Join(producers[0].Flush(even.ctx), producers[1].Flush(even.ctx)))
	wantEqual(t, "values", even.open(append(odd.firsts(), even.firsts()...), nil).upTo(200).values(anyPartition), numbers(0, 200))
}

func TestBatchesOfVeryUnequalSize(t *testing.T) {
	t.Parallel()
	r := newRig(t, 12)
	large := strings.Repeat("x", 900_000) // more than a partition's share of a fetch
	for partition := range 4 {
		r.write(partition, "first", large, large, "last")
	}
	r.write(4, numbers(0, 1000)...)
	read := r.open(r.firsts(), nil).upTo(1016)
	for partition := range 4 {
		wantEqual(t, "values", read.values(partition), []string{"first", large, large, "last"})
	}
}

func TestSlowReaderBoundsTheReadAhead(t *testing.T) {
	t.Parallel()
	const records = 12_000
	r := newRig(t, 1)
	r.write(0, slices.Repeat([]string{strings.Repeat("x", 1000)}, records)...)
	var decoded atomic.Int64
	read := r.openWith(kafka.StreamOptions[struct{}]{From: r.firsts(), Decode: func(*kafka.Record, *struct{}) int64 {
		decoded.Add(1)
		return 0
	}})
	batch := must(read.stream.Next(r.ctx))
	time.Sleep(300 * time.Millisecond)
	if got, want := batch.Lag, int64(records-len(batch.Records)); got != want || read.stream.Status().Lag != want {
		t.Errorf("got lag %d and %+v, want %d", got, read.stream.Status(), want)
	}
	if got := decoded.Load(); got > 4000 {
		t.Errorf("got %d kB decoded ahead, want at most 4000", got)
	}
	// What was not fetched yet can still be lost, which shows how much was.
	r.check(r.client.DeleteBefore(r.ctx, r.ends()[0]))
	gap, ok := errors.AsType[*kafka.GapError](read.toError())
	if !ok || gap.Offset > 7000 || gap.Offset != read.positions[0].Offset {
		t.Errorf("got gap %v at position %d, want one there, within 7000 kB", gap, read.positions[0].Offset)
	}
}

func TestInterruptedNextLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	read := r.open(r.firsts(), nil)
	for i, value := range numbers(0, 6) {
		brief, cancel := context.WithTimeout(r.ctx, time.Millisecond)
		if _, err := read.stream.Next(brief); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v from an idle stream, want the deadline", err)
		}
		cancel()
		r.write(i%2, value)
		read.upTo(i + 1)
	}
	wantEqual(t, "values", read.values(anyPartition), numbers(0, 6))
	read.stream.Close()
	if err := read.toError(); !errors.Is(err, kafka.ErrClosed) {
		t.Errorf("got %v after Close, want ErrClosed", err)
	}
}

func TestStreamRefusesBadPositions(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	p := kafka.Position{Topic: r.topic}
	for words, options := range map[string]kafka.StreamOptions[int]{
		"once":          {From: []kafka.Position{p, p}},
		"negative":      {From: []kafka.Position{{Topic: r.topic, Offset: -1}}},
		"needs its end": {From: []kafka.Position{p}, Until: []kafka.Position{}},
	} {
		_, err := kafka.NewStream(r.client, options)
		wantError(t, err, false, words)
	}
}
