package worker

import (
	"context"
	"errors"
	"io"
	"slices"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
)

// decoded is a record as the fetching goroutine hands it over.
type decoded struct {
	event     online.Event
	rejection *consumer.Rejection
	topic     int // its index in the ledger
}

type (
	stream = kafka.Stream[decoded]
	batch  = kafka.Batch[decoded]
)

// intake takes records into a share: each is learned, forwarded, skipped or rejected.
type intake struct {
	worker *Worker
	share  *share
	events []online.Event
	tally  consumer.Tally // of the batch, for the monitor
	topics []topicWatch

	// For forwarding.
	pull   func(context.Context) error
	stints map[stintID]bool // whether each one's records count
	origin origin
	header [1]kafka.Header
	body   []byte
	poll   poll

	forwarded, skipped int64
}

func newIntake(w *Worker, sh *share) *intake {
	return &intake{
		worker: w, share: sh, topics: make([]topicWatch, len(sh.topics)),
		pull: sh.pull, stints: map[stintID]bool{}, header: [1]kafka.Header{{Key: originHeader}},
	}
}

// open starts reading the sources, and with until stops there.
func (in *intake) open(sources []*source, until []kafka.Position) (*stream, error) {
	topics := in.share.ledger.topics
	decoders := make([]*consumer.Decoder, len(topics))
	for i, topic := range topics {
		var err error
		if decoders[i], err = consumer.NewDecoder(in.worker.config.Decoding, topic); err != nil {
			return nil, err
		}
	}
	latest := 0
	decode := func(record *kafka.Record, d *decoded) int64 {
		if topics[latest] != record.Topic {
			latest = slices.Index(topics, record.Topic)
		}
		d.topic = latest
		if record.Err != nil {
			d.rejection = consumer.NewRejection(consumer.ReasonBinary, record.Err.Error(), nil)
		} else {
			d.rejection = decoders[latest].Decode(record.Value, record.Time, &d.event)
		}
		if d.rejection != nil || d.event.Kind == online.ItemUpdate || d.event.Kind == online.Forget {
			return 0 // It follows the record before it.
		}
		return d.event.Time
	}
	return kafka.NewStream(in.worker.kafka, kafka.StreamOptions[decoded]{From: positions(sources), Until: until, Decode: decode})
}

// read takes batches until the context or the stream ends, and calls taken after each.
func (in *intake) read(ctx context.Context, sources []*source, until []kafka.Position, opened func(*stream), taken func(*batch) error) error {
	for {
		s, err := in.open(sources, until)
		if err != nil {
			return err
		}
		opened(s)
		for err == nil {
			var b *batch
			if b, err = s.Next(ctx); err != nil {
				break
			}
			if err = in.take(ctx, b); err == nil {
				err = taken(b)
			}
		}
		s.Close()
		gap, ok := errors.AsType[*kafka.GapError](err)
		if !ok {
			return err
		}
		if err := in.worker.acceptGap(in.share, gap); err != nil {
			return err
		}
	}
}

func (in *intake) readUntil(ctx context.Context, sources []*source, until []kafka.Position) error {
	if len(sources) == 0 {
		return nil
	}
	if err := in.read(ctx, sources, until, func(*stream) {}, func(*batch) error { return nil }); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// take learns a batch and moves the ledger past it, as one step for a checkpoint.
// After an error, both stand at the record that failed.
func (in *intake) take(ctx context.Context, b *batch) (err error) {
	sh, l := in.share, in.share.ledger
	if err := in.judgeStints(ctx, b); err != nil {
		return err
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	in.events = in.events[:0]
	for i := range b.Records {
		record, d := &b.Records[i], &b.Decoded[i]
		s := l.sources[d.topic][record.Partition]
		if err = in.route(ctx, s, record, d); err != nil {
			break
		}
		s.position.Offset = record.Offset + 1
	}
	if err == nil {
		for _, at := range b.Positions {
			l.find(at.Topic, at.Partition).position.Offset = at.Offset
		}
	}
	sh.engine.Learn(in.events)
	in.account()
	return err
}

// route decides what becomes of one record.
func (in *intake) route(ctx context.Context, s *source, record *kafka.Record, d *decoded) error {
	sh, ev := in.share, &d.event
	if d.topic == sh.ledger.forwarded() {
		if !in.receive(record) {
			return nil
		}
	} else {
		in.watch(d, record)
	}
	if d.rejection != nil {
		return in.reject(ctx, record, d.rejection)
	}
	// A rebuild's log may lack a forget, and the workers before it may not have come that far.
	if record.Offset < s.SkipUntil && ev.Time < s.SkipBefore && (ev.Kind != online.Forget || sh.engine.Forgot(ev.User, ev.Time)) {
		in.skipped++
		if ev.Kind == online.ItemUpdate {
			// It may lack item events too. One that it had changes nothing, and neither is counted.
			sh.engine.Describe([]online.Event{*ev})
		}
		return nil
	}
	consumer.Restamp(ev, record.Time)
	// A lone worker that has been sent nothing never needs a user's home.
	if at := s.place(record.Offset); ev.User != "" && ev.Kind != online.ItemUpdate &&
		d.topic != sh.ledger.forwarded() && (sh.forwarder != nil || at < s.ahead) {
		home := sh.home(ev.User)
		if in.forwarded > 0 && in.poll.records < pollSize && sh.topics[d.topic].Partitions == sh.routing.Homes {
			in.poll.add(ev.User, record.Partition, sh.routing.Homes)
		}
		if !sh.owned[home] {
			return in.forward(ctx, home, s, record.Offset, ev)
		}
		if at < s.ahead && at < sh.ledger.homes[home].mark(record.Topic, record.Partition) {
			return nil
		}
	}
	if ev.Kind == online.Forget {
		for _, h := range sh.ledger.homes {
			h.tally.Forget(ev.User)
		}
	}
	in.events = append(in.events, *ev)
	return nil
}

// pollSize is the number of records on which a session judges its producers' partitioner.
const pollSize = 1000

// account counts a batch, for the checkpoint and for the monitor.
func (in *intake) account() {
	sh := in.share
	in.tally.Accept(in.events)
	sh.ledger.homes[sh.homes[0]].tally.Merge(&in.tally)
	in.worker.monitor.count(&in.tally)
	in.tally.Accepted, in.tally.Interactions, in.tally.Anonymous = 0, 0, 0
	clear(in.tally.Types)
}
