package rebuild

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/consumer/logfile"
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
	tallies      []consumer.Tally // by partition number
	total        int64
	left         atomic.Int64
}

// OpenTopics takes the events with times from since up to, and without, until. Either may be zero.
func OpenTopics(ctx context.Context, client *kafka.Client, decoding consumer.Options, since, until time.Time) (*Topics, error) {
	t := &Topics{client: client, decoders: map[string]*consumer.Decoder{}}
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
	if d.event.Kind > online.Rating && d.event.Time == record.Time {
		return 0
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
			tally := &t.tallies[record.Partition]
			if d.rejection != nil && t.covers(record.Time) {
				tally.Reject(d.rejection, d.rejection.Place)
			} else if at := d.event.Time; d.rejection == nil && t.covers(at) {
				events = append(events, d.event)
				tally.Accept(events[len(events)-1:])
				if summary.Last = max(summary.Last, at); at != 0 && (summary.First == 0 || at < summary.First) {
					summary.First = at
				}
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

func (t *Topics) covers(at int64) bool { return at >= t.since && (t.until == 0 || at < t.until) }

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
// with until, at the first event that it left out.
func (t *Topics) Resume() (Resume, error) {
	r := Resume{At: t.until, Homes: map[int]checkpoint.Home{}}
	for number := range t.tallies {
		rejected, err := json.Marshal(&t.tallies[number])
		if err != nil {
			return r, err
		}
		r.Homes[number] = checkpoint.Home{Offsets: map[string]checkpoint.Position{}, Rejected: rejected}
	}
	if t.until == 0 {
		for _, p := range t.to {
			r.Homes[p.Partition].Offsets[p.Topic] = checkpoint.Position{Offset: p.Offset, TopicID: p.TopicID}
		}
	}
	return r, nil
}
