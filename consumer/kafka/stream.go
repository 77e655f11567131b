package kafka

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
)

// StreamOptions says what a stream reads.
type StreamOptions[T any] struct {
	// From holds each partition to read, once, with the offset to begin at.
	From []Position
	// Until, if not nil, holds an end for each partition of From, in any order.
	// The stream stops short of them and then returns io.EOF.
	Until []Position
	// Decode, if not nil, turns a record into the caller's form, on a goroutine
	// that runs beside the reader. Calls never overlap, and follow each
	// partition's order. It must overwrite all of *decoded, which may point into
	// the record's bytes. Some records that it sees may never be delivered, so
	// counting belongs to the reader.
	//
	// It returns the time by which partitions are merged, or 0 for a record that
	// should simply follow the one before. Without it, Record.Time is used.
	Decode func(record *Record, decoded *T) (unixMilli int64)
	// BatchSize is the most records in a batch; 0 means 8,192.
	BatchSize int
}

// Batch is what one call of Next delivers. All of it is valid until the next call.
type Batch[T any] struct {
	Records []Record // may be empty, if only positions moved
	Decoded []T      // one for each record
	// Positions says where to resume after this batch, for every partition, in the order of From.
	Positions []Position
	// Lag counts the offsets between Positions and the partitions' ends, as last seen.
	Lag int64

	spent []*bytes.Buffer // no later batch points into these
}

// Stream reads the committed records of a set of partitions, each in its own
// order, merged by time. It rides out passing failures, and reads ahead by a
// bounded amount however far behind it is.
//
// A goroutine for each broker fetches (fetch.go); one decodes and merges
// (merge.go); the reader takes finished batches.
type Stream[T any] struct {
	source     *source
	full, free chan *Batch[T]
	lent       *Batch[T]
	err        error // why full was closed
	stop       context.CancelFunc
	running    sync.WaitGroup
}

// NewStream starts reading. Failures to reach Kafka show in Status and Next.
func NewStream[T any](client *Client, options StreamOptions[T]) (*Stream[T], error) {
	partitions, err := planPartitions(options.From, options.Until)
	if err != nil {
		return nil, err
	}
	const batches = 3 // one being read, one waiting and one being filled
	ctx, stop := context.WithCancel(context.Background())
	s := &Stream[T]{
		source: newSource(client, partitions, options.Until != nil),
		full:   make(chan *Batch[T], batches),
		free:   make(chan *Batch[T], batches),
		stop:   stop,
	}
	for range batches {
		s.free <- new(Batch[T])
	}
	merge := newMerger(s.source, options)
	s.running.Go(func() { s.source.run(ctx) })
	s.running.Go(func() {
		s.err = merge.run(ctx, s.free, s.full)
		close(s.full)
	})
	return s, nil
}

func planPartitions(from, until []Position) ([]*partition, error) {
	partitions := make([]*partition, len(from))
	for i, start := range from {
		same := func(p Position) bool { return p.Topic == start.Topic && p.Partition == start.Partition }
		if start.Partition < 0 || start.Offset < 0 || slices.ContainsFunc(from[:i], same) {
			return nil, fmt.Errorf("%s, offset %d: a stream takes each partition once, and no negative numbers", start.place(), start.Offset)
		}
		partitions[i] = &partition{next: start, delivered: start.Offset, until: math.MaxInt64, end: unknownEnd}
		if until != nil {
			at := slices.IndexFunc(until, same)
			if at < 0 {
				return nil, fmt.Errorf("%s: a bounded stream needs its end", start.place())
			}
			partitions[i].until = max(until[at].Offset, start.Offset)
			partitions[i].end = partitions[i].until
		}
	}
	return partitions, nil
}

// Next waits for a batch; one goroutine may call it. If the context ends first,
// nothing is lost and Next may be called again. Every other error is final, and
// comes after all that was read before it: a *GapError, a refusal by Kafka,
// ErrClosed, or io.EOF at the end of a bounded stream.
func (s *Stream[T]) Next(ctx context.Context) (*Batch[T], error) {
	if s.lent != nil {
		s.free <- s.lent
		s.lent = nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case batch, ok := <-s.full:
		if !ok {
			return nil, s.err
		}
		s.lent = batch
		batch.Lag = s.source.deliver(batch.Positions)
		return batch, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Status is a stream's health.
type Status struct {
	Ready bool  // every partition's latest fetch succeeded
	Err   error // why not, unless the first fetch is still under way
	Lag   int64 // offsets not yet delivered, as last seen
}

// Status may be called from any goroutine.
func (s *Stream[T]) Status() Status { return s.source.status() }

// Close stops the stream and waits for its goroutines.
func (s *Stream[T]) Close() {
	s.stop()
	s.running.Wait()
}
