package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
	"example.com/freshet/online/table"
	"example.com/freshet/snapshot/checkpoint"
)

// An event that reaches a worker which does not own its user is forwarded to
// the partition of the user's home in an internal topic. Without transactions,
// four rules make that exactly once:
//
//   - A source's offset is committed only after Kafka has acknowledged all that
//     was forwarded from before it, so a crash can repeat a record but not lose one.
//   - A forwarded record names its origin. Each home keeps a mark for each
//     source, commits it with its users, and drops records below it.
//   - A worker drains its homes' forwarded records before it reads a source, so
//     that reading directly never raises a mark past a record still on its way.
//   - A forwarder commits a stint before it sends anything, and its records name
//     the stint. They count only if the live checkpoint knows it (stint.go).

// Forwarded names a namespace's internal topic of forwarded events.
func Forwarded(namespace string) string { return namespace + "-repartition" }

func (w *Worker) forwardedTopic() string { return Forwarded(w.config.Redis.Namespace) }

const originHeader = "freshet-origin"

// origin says where a forwarded record was read.
type origin struct {
	routing   uint64
	stint     int64
	topic     string
	partition int
	place     place
}

func routingKey(routing checkpoint.Routing) uint64 {
	return table.Key(fmt.Sprint(routing.Homes, routing.Partitioner))
}

func (o *origin) append(dst []byte) []byte {
	w := table.Writer{Data: dst}
	w.Uint(o.routing)
	w.Int(o.stint)
	w.Len(o.partition)
	w.Int(int64(o.place))
	return append(w.Data, o.topic...)
}

// parse reports whether the header is one of ours. It keeps the old topic's string if it is the same.
func (o *origin) parse(header []byte) bool {
	const mostPartitions = 1 << 20
	r := table.Reader{Data: header}
	o.routing, o.stint, o.partition, o.place = r.Uint(), r.Int(), r.Below(mostPartitions), place(r.Int())
	if o.topic != string(r.Rest()) {
		o.topic = string(r.Rest())
	}
	return r.Err == nil
}

// openForwarding readies a share to send and receive forwarded records, learns
// those that are waiting, and reports whether there were any.
func (w *Worker) openForwarding(ctx context.Context, sh *share) (drained bool, err error) {
	name := w.forwardedTopic()
	topic, err := w.kafka.Topic(ctx, name)
	switch {
	case errors.Is(err, kafka.ErrNoTopic) && sh.lone():
		for _, s := range sh.ledger.inboxes() {
			s.started = false
		}
		sh.ledger.drained = true
		return false, nil
	case errors.Is(err, kafka.ErrNoTopic):
		topic, err = w.kafka.CreateTopic(ctx, name, sh.routing.Homes, map[string]string{"cleanup.policy": "delete"})
	}
	if err == nil && topic.Partitions < sh.routing.Homes {
		_, err = w.kafka.GrowTopic(ctx, name, sh.routing.Homes)
	}
	if err == nil && !sh.lone() {
		sh.forwarder, err = w.kafka.NewProducer(ctx, kafka.ProducerOptions{Topic: name})
	}
	if err != nil {
		return false, fmt.Errorf("the topic through which workers forward events: %w", err)
	}
	// A topic that has just been made has no leaders yet, which is no reason to load the share again.
	err = w.persistLoading(ctx, func() error {
		more, err := w.drain(ctx, sh)
		drained = drained || more
		return err
	})
	return drained, err
}

func (w *Worker) drain(ctx context.Context, sh *share) (drained bool, err error) {
	name, inboxes := w.forwardedTopic(), sh.ledger.inboxes()
	// Nothing older than the generation is meant for it; the hour allows for clocks that differ.
	starts, err := w.kafka.OffsetsAt(ctx, name, sh.writer.Generation().Created.Add(-time.Hour))
	if err != nil {
		return false, err
	}
	ends, err := w.kafka.EndOffsets(ctx, name)
	if err != nil {
		return false, err
	}
	if min(len(starts), len(ends)) < sh.routing.Homes {
		return false, fmt.Errorf("%w: the new partitions of %s are not there yet", checkpoint.ErrBehind, name)
	}
	var until []kafka.Position
	for _, s := range inboxes {
		if p := s.position.Partition; !s.started {
			s.position, s.started = starts[p], true
		}
		until = append(until, ends[s.position.Partition])
		drained = drained || s.position != until[len(until)-1]
	}
	if drained {
		err = newIntake(w, sh).readUntil(ctx, inboxes, until)
	}
	sh.ledger.drained = err == nil
	return drained, err
}

// forward sends an event to its user's home.
func (in *intake) forward(ctx context.Context, home int, from *source, offset int64, ev *online.Event) error {
	o := origin{in.share.routingKey, in.share.stint, from.position.Topic, from.position.Partition, from.place(offset)}
	in.header[0].Value, in.body = o.append(in.header[0].Value[:0]), consumer.AppendJSON(in.body[:0], ev)
	in.forwarded++
	return in.share.forwarder.SendTo(ctx, home, kafka.Message{Value: in.body, Headers: in.header[:]})
}

// receive reports whether a forwarded record is news to its home, and marks it as learned.
func (in *intake) receive(record *kafka.Record) bool {
	l, o := in.share.ledger, &in.origin
	if !o.parse(record.Headers.Get(originHeader)) || o.routing != in.share.routingKey || !in.stints[stintID{o.partition, o.stint}] {
		return false
	}
	home, own := l.homes[record.Partition], l.find(o.topic, o.partition)
	if o.place < home.mark(o.topic, o.partition) || own != nil && l.drained && o.place < own.place(own.position.Offset) {
		return false
	}
	home.raise(o.topic, o.partition, o.place+1)
	if own != nil {
		own.ahead = max(own.ahead, o.place+1)
	}
	return true
}
