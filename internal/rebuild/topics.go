package rebuild

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

const (
	// clockSkew is how long before its event a record may have been stamped.
	clockSkew = 24 * time.Hour
	// patience is how long Kafka may fail before a read gives up.
	patience = 30 * time.Second
)

// Topics is a Source: what the client's topics held when it was opened.
type Topics struct {
	client   *kafka.Client
	decoders map[string]*consumer.Decoder
	// since and until bound the events' times, in Unix milliseconds; 0 is no bound.
	since, until int64
	from, to     []kafka.Position
	// leftOut holds the offset of the first record of each partition that until has left to the workers.
	leftOut map[partition]int64
	tallies []consumer.Tally // by partition number
	total   int64
	left    atomic.Int64
}

type partition struct {
	topic  string
	number int
}

// OpenTopics takes the events with times from since up to, and without, until. Either may be zero.
func OpenTopics(ctx context.Context, client *kafka.Client, decoding consumer.Options, since, until time.Time) (*Topics, error) {
	t := &Topics{client: client, decoders: map[string]*consumer.Decoder{}, leftOut: map[partition]int64{}}
	first := client.FirstOffsets
	if !since.IsZero() {
		t.since = since.UnixMilli()
		first = func(ctx context.Context, topic string) ([]kafka.Position, error) {
			return client.OffsetsAt(ctx, topic, time.UnixMilli(max(t.since-clockSkew.Milliseconds(), 0)))
		}
	}
	if !until.IsZero() {
		t.until = max(until.UnixMilli(), 1)
	}
	topics, err := client.Topics(ctx)
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		if t.decoders[topic.Name], err = consumer.NewDecoder(decoding, topic.Name); err != nil {
			return nil, err
		}
		from, err := first(ctx, topic.Name)
		if err != nil {
			return nil, err
		}
		to, err := client.EndOffsets(ctx, topic.Name)
		if err != nil {
			return nil, err
		}
		for i := range min(len(from), len(to)) {
			from[i].Offset = min(from[i].Offset, to[i].Offset)
			t.from, t.to = append(t.from, from[i]), append(t.to, to[i])
			t.total += to[i].Offset - from[i].Offset
			if i == len(t.tallies) {
				t.tallies = append(t.tallies, consumer.Tally{})
			}
		}
	}
	t.left.Store(t.total)
	return t, nil
}

// Progress counts offsets.
func (t *Topics) Progress() (done, total int64) { return t.total - t.left.Load(), t.total }

type decoded struct {
	event     online.Event
	rejection *consumer.Rejection
}

func (t *Topics) decode(record *kafka.Record, d *decoded) int64 {
	if record.Err != nil {
		d.rejection = consumer.NewRejection(consumer.ReasonBinary, record.Err.Error(), nil)
	} else {
		d.rejection = t.decoders[record.Topic].Decode(record.Value, record.Time, &d.event)
	}
	if d.rejection != nil {
		d.rejection = d.rejection.At(consumer.Place{Source: record.Topic, Partition: record.Partition, Offset: record.Offset})
		return 0
	}
	if d.event.Kind > online.Rating {
		return 0 // It follows the record before it.
	}
	return d.event.Time
}

// Read delivers the events with the partitions merged by time. Bad records are
// counted, as a worker counts them. It never starts over.
func (t *Topics) Read(ctx context.Context, deliver func([]online.Event) error, _ func() error) (logfile.Summary, error) {
	var summary logfile.Summary
	stream, err := kafka.NewStream(t.client, kafka.StreamOptions[decoded]{From: t.from, Until: t.to, Decode: t.decode})
	if err != nil {
		return summary, err
	}
	defer stream.Close()
	var events []online.Event
	for {
		batch, err := next(ctx, stream)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return summary, err
		}
		events = events[:0]
		for i := range batch.Decoded {
			d, record := &batch.Decoded[i], &batch.Records[i]
			if !t.wants(record, d) {
				continue
			}
			tally := &t.tallies[record.Partition]
			if d.rejection != nil {
				tally.Reject(d.rejection, d.rejection.Place)
				continue
			}
			events = append(events, d.event)
			consumer.Restamp(&events[len(events)-1], record.Time)
			tally.Accept(events[len(events)-1:])
			if at := d.event.Time; at != 0 {
				summary.First, summary.Last = min(cmp.Or(summary.First, at), at), max(summary.Last, at)
			}
		}
		if err := deliver(events); err != nil {
			return summary, err
		}
		t.left.Store(min(batch.Lag, t.total))
	}
	for i := range t.tallies {
		summary.Merge(&t.tallies[i])
	}
	return summary, nil
}

// wants reports whether a record is part of the rebuild, and notes the first that is left to the workers.
func (t *Topics) wants(record *kafka.Record, d *decoded) bool {
	if d.rejection == nil && (t.until == 0 || d.event.Time < t.until) {
		return d.event.Time >= t.since
	}
	p := partition{record.Topic, record.Partition}
	_, left := t.leftOut[p]
	if d.rejection != nil {
		return !left && record.Time >= t.since // workers count those that they come to
	}
	if !left {
		t.leftOut[p] = record.Offset
	}
	return false
}

// next waits for a batch, but not for ever on a Kafka that has gone.
func next(ctx context.Context, stream *kafka.Stream[decoded]) (*kafka.Batch[decoded], error) {
	for {
		waiting, cancel := context.WithTimeout(ctx, patience)
		batch, err := stream.Next(waiting)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return batch, err
		}
		if err := stream.Status().Err; err != nil {
			return nil, fmt.Errorf("no record for %v: %w", patience, err)
		}
	}
}

// Resume says where workers go on after Read: at the offsets where it ended, or
// at the first event that it left out, passing over later ones that it took.
func (t *Topics) Resume() (Resume, error) {
	r := Resume{Homes: map[int]checkpoint.Home{}}
	for number := range t.tallies {
		offsets, ends := map[string]checkpoint.Position{}, map[string]int64{}
		for _, end := range t.to {
			if end.Partition != number {
				continue
			}
			at := checkpoint.Position{Offset: end.Offset, TopicID: end.TopicID}
			if offset, ok := t.leftOut[partition{end.Topic, number}]; ok {
				at.Offset, ends[end.Topic] = offset, end.Offset
			}
			offsets[end.Topic] = at
		}
		rejected, err := storedTally(&t.tallies[number])
		if err != nil {
			return r, err
		}
		r.Homes[number] = checkpoint.Home{Offsets: offsets, State: worker.Skipping(ends, t.until), Rejected: rejected}
	}
	return r, nil
}
