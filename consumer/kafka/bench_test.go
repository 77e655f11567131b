//go:build unix

package kafka_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"example.com/freshet/consumer/kafka"
)

// The embedded broker runs in this process, so CPU time and allocations are the
// client's own only on Apache Kafka.

const benchRecords, benchPartitions = 500_000, 12

func benchRig(b *testing.B) *rig {
	r := newRig(b, benchPartitions)
	b.Cleanup(r.deleteTopic)
	return r
}

func (r *rig) sendClicks(p *kafka.Producer, keys [][]byte) {
	value := []byte(`{"user":"123456","item":"654321","type":"click","time":1798884000000}`)
	for i := range benchRecords {
		if err := p.Send(r.ctx, kafka.Message{Key: keys[i%len(keys)], Value: value}); err != nil {
			r.t.Fatal(err)
		}
	}
	r.check(p.Flush(r.ctx))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// perRecord reports the cost of a pass, which returns how many records it handled.
func perRecord(b *testing.B, pass func() int) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := cpuTime()
	for b.Loop() {
		if got := pass(); got != benchRecords {
			b.Fatalf("got %d records, want %d", got, benchRecords)
		}
	}
	records := float64(b.N * benchRecords)
	b.ReportMetric(float64(cpuTime()-began)/records, "cpu-ns/record")
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(after.Mallocs-before.Mallocs)/records, "allocs/record")
}

func BenchmarkThroughput(b *testing.B) {
	var keys [][]byte
	for i := range 1000 {
		keys = append(keys, fmt.Append(nil, i))
	}
	b.Run("Producer", func(b *testing.B) {
		r := benchRig(b)
		p := r.producer()
		perRecord(b, func() int { r.sendClicks(p, keys); return benchRecords })
	})
	r := benchRig(b)
	r.sendClicks(r.producer(), keys)
	b.Run("Stream", func(b *testing.B) { perRecord(b, r.countWithStream) })
	b.Run("kafka-go Fetch", func(b *testing.B) { perRecord(b, r.countWithKafkaGo) })
}

func (r *rig) countWithStream() (records int) {
	stream := must(kafka.NewStream(r.client, kafka.StreamOptions[struct{}]{From: r.firsts(), Until: r.ends()}))
	defer stream.Close()
	for {
		batch, err := stream.Next(r.ctx)
		if errors.Is(err, io.EOF) {
			return records
		}
		records += len(must(batch, err).Records)
	}
}

// countWithKafkaGo is the yardstick: bare fetches, with no merging or filtering.
func (r *rig) countWithKafkaGo() (records int) {
	transport := new(kafkago.Transport)
	defer transport.CloseIdleConnections()
	client := kafkago.Client{Addr: kafkago.TCP(r.options.Brokers...), Transport: transport}
	value := make([]byte, 1024)
	for _, end := range r.ends() {
		for next := int64(0); next < end.Offset; {
			fetched := must(client.Fetch(r.ctx, &kafkago.FetchRequest{Topic: r.topic, Partition: end.Partition, Offset: next, MinBytes: 1, MaxBytes: 1 << 20}))
			for record, err := fetched.Records.ReadRecord(); err == nil; record, err = fetched.Records.ReadRecord() {
				must(io.ReadFull(record.Value, value[:record.Value.Len()]))
				_, _ = record.Key.Close(), record.Value.Close()
				next = record.Offset + 1
				records++
			}
		}
	}
	return records
}

// BenchmarkLatency times a record from Send to Next, beside eleven idle partitions.
func BenchmarkLatency(b *testing.B) {
	r := benchRig(b)
	p, read := r.producer(), r.open(r.firsts(), nil)
	var took []time.Duration
	for b.Loop() {
		began := time.Now()
		r.send(p, 0, "click")
		read.upTo(len(took) + 1)
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "p50-µs")
	b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
}
