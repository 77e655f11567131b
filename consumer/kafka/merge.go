package kafka

import (
	"container/heap"
	"context"
	"io"
	"slices"
)

const (
	defaultBatchSize = 8192
	batchBytes       = 1 << 20
)

// merger interleaves partitions by time. It delivers a record only when no
// partition that is behind could still bring an earlier one. A partition that
// is caught up holds nothing back.
type merger[T any] struct {
	source    *source
	batchSize int
	cursors   []*cursor[T]
	ready     byTurn[T]  // the cursors that have a record
	reported  []Position // in the latest batch
}

func newMerger[T any](s *source, options StreamOptions[T]) *merger[T] {
	m := &merger[T]{source: s, batchSize: options.BatchSize, reported: slices.Clone(options.From)}
	if m.batchSize <= 0 {
		m.batchSize = defaultBatchSize
	}
	for i, from := range options.From {
		m.cursors = append(m.cursors, &cursor[T]{
			source: s, partition: s.partitions[i], decode: options.Decode,
			supply: supply{next: from}, parsed: from.Offset,
		})
	}
	return m
}

// run fills batches until the stream ends, and returns why it did.
func (m *merger[T]) run(ctx context.Context, free <-chan *Batch[T], full chan<- *Batch[T]) error {
	for {
		select {
		case batch := <-free:
			if err := m.await(ctx, batch); err != nil {
				return err
			}
			full <- batch
		case <-ctx.Done():
			return ErrClosed
		}
	}
}

// await returns as soon as the batch has something to tell.
func (m *merger[T]) await(ctx context.Context, batch *Batch[T]) error {
	for _, buffer := range batch.spent {
		recycle(buffer)
	}
	clear(batch.spent)
	clear(batch.Records) // or they would keep old buffers alive
	clear(batch.Decoded)
	batch.spent, batch.Records, batch.Decoded = batch.spent[:0], batch.Records[:0], batch.Decoded[:0]
	for {
		failure := m.source.failure() // read first, so that all that came before it is delivered
		m.fill(batch)
		if m.report(batch) {
			return nil
		}
		if m.finished() {
			return io.EOF
		}
		if failure != nil {
			return failure
		}
		select {
		case <-m.source.arrived:
		case <-ctx.Done():
			return ErrClosed
		}
	}
}

func (m *merger[T]) fill(batch *Batch[T]) {
	blocked := false
	m.ready = m.ready[:0]
	for _, c := range m.cursors {
		if !c.lookAhead() {
			blocked = true
		}
		if c.waiting() > 0 {
			m.ready = append(m.ready, c)
		}
	}
	heap.Init(&m.ready)
	for size := 0; !blocked && len(m.ready) > 0 && len(batch.Records) < m.batchSize && size < batchBytes; {
		c := m.ready[0]
		e := &c.entries[c.head]
		batch.Records = append(batch.Records, e.record)
		batch.Decoded = append(batch.Decoded, e.decoded)
		size += e.record.size()
		c.head++
		if blocked = !c.lookAhead(); c.waiting() > 0 {
			heap.Fix(&m.ready, 0)
		} else {
			heap.Pop(&m.ready)
		}
	}
}

// report completes the batch, and says whether any partition moved.
func (m *merger[T]) report(batch *Batch[T]) (moved bool) {
	for i, c := range m.cursors {
		position := c.position()
		moved = moved || position.Offset != m.reported[i].Offset
		m.reported[i] = position
		batch.spent = c.repay(batch.spent)
	}
	batch.Positions = append(batch.Positions[:0], m.reported...)
	return moved
}

func (m *merger[T]) finished() bool {
	return m.source.bounded && !slices.ContainsFunc(m.cursors, func(c *cursor[T]) bool { return c.position().Offset < c.partition.until })
}

// byTurn is a heap of cursors, with the earliest next record on top.
type byTurn[T any] []*cursor[T]

func (h byTurn[T]) Len() int      { return len(h) }
func (h byTurn[T]) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byTurn[T]) Push(c any)   { *h = append(*h, c.(*cursor[T])) }

// Less breaks ties by offset, so that partitions with equal times take turns.
func (h byTurn[T]) Less(i, j int) bool {
	a, b := &h[i].entries[h[i].head], &h[j].entries[h[j].head]
	if a.turn != b.turn {
		return a.turn < b.turn
	}
	if a.record.Offset != b.record.Offset {
		return a.record.Offset < b.record.Offset
	}
	return a.record.Partition < b.record.Partition
}

func (h *byTurn[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
