package kafka

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A cursor decodes up to window records ahead, and tops up when lookahead are
// left. So that many wild times in a row do not hold their partition back.
const (
	window      = 64
	lookahead   = 8
	windowBytes = 256 << 10
)

type entry[T any] struct {
	record  Record
	decoded T
	turn    int64 // the earliest time of this record and those decoded after it
}

// loan is a buffer that records before an offset point into.
type loan struct {
	buffer *bytes.Buffer
	until  int64
}

// cursor walks through one partition's batches for the merger.
type cursor[T any] struct {
	source    *source
	partition *partition
	decode    func(*Record, *T) int64

	supply supply
	raw    []byte           // batches not yet opened
	batch  kmsg.RecordBatch // the open batch, less the records already cut from it
	parsed int64            // every offset before this is in entries, delivered or empty
	time   int64            // of the latest record that had one
	loans  []loan

	entries []entry[T]
	head    int
}

func (c *cursor[T]) waiting() int { return len(c.entries) - c.head }

// position is where to resume after the records that were taken.
func (c *cursor[T]) position() Position {
	p := c.supply.next
	p.Offset = c.parsed
	if c.waiting() > 0 {
		p.Offset = c.entries[c.head].record.Offset
	}
	return p
}

// lookAhead reports whether the next record's turn is known. It is not while the
// records that could show its time to be wild are still on their way.
func (c *cursor[T]) lookAhead() bool {
	return c.waiting() > lookahead || c.topUp() || c.waiting() > lookahead || !c.supply.coming
}

// topUp decodes as many records as have arrived and fit, and reports whether the window is full.
func (c *cursor[T]) topUp() (full bool) {
	c.entries = c.entries[:copy(c.entries, c.entries[c.head:])]
	c.head = 0
	size := 0
	for i := range c.entries {
		size += c.entries[i].record.size()
	}
	for len(c.entries) < window && size < windowBytes {
		c.entries = append(c.entries, entry[T]{})
		e := &c.entries[len(c.entries)-1]
		if !c.read(&e.record) {
			c.entries = c.entries[:len(c.entries)-1]
			break
		}
		time := e.record.Time
		if c.decode != nil {
			time = c.decode(&e.record, &e.decoded)
		}
		if time != 0 {
			c.time = time
		}
		e.turn = c.time
		size += e.record.size()
	}
	for i := len(c.entries) - 2; i >= 0; i-- {
		c.entries[i].turn = min(c.entries[i].turn, c.entries[i+1].turn)
	}
	return len(c.entries) == window || size >= windowBytes
}

func (r *Record) size() int { return len(r.Key) + len(r.Value) + len(r.Headers.encoded) }

// read parses the next record, if it has arrived.
func (c *cursor[T]) read(r *Record) bool {
	for c.parsed < c.partition.until {
		var err error
		switch {
		case c.batch.NumRecords > 0:
			c.batch.NumRecords--
			switch {
			case !cutRecord(&c.batch, r):
				err = errors.New("a record is malformed")
			case r.Offset >= c.partition.until:
				c.parsed = c.partition.until
			case r.Offset >= c.parsed: // a fetch starts with the whole batch that holds its offset
				r.Topic, r.Partition = c.supply.next.Topic, c.supply.next.Partition
				c.parsed = r.Offset + 1
				return true
			}
		case len(c.raw) > 0:
			err = c.open()
		default:
			if !c.resupply() {
				return false
			}
		}
		if err != nil && c.skipBatch(r, err) {
			return true
		}
	}
	return false
}

func (c *cursor[T]) open() error {
	var raw []byte
	raw, c.raw = cutBatch(c.raw)
	if err := c.batch.ReadFrom(raw); err != nil || c.batch.Attributes&codecMask == 0 {
		return err
	}
	// Small batches share a buffer, or each record could tie up a large one.
	if n := len(c.loans); n == 0 || c.loans[n-1].buffer == c.supply.batches || c.loans[n-1].buffer.Len() >= windowBytes {
		c.loans = append(c.loans, loan{buffer: newBuffer()})
	}
	last := &c.loans[len(c.loans)-1]
	start := last.buffer.Len()
	err := expand(last.buffer, &c.batch)
	last.until, c.batch.Records = batchEnd(&c.batch), last.buffer.Bytes()[start:]
	return err
}

// skipBatch gives up on the open batch. If offsets are lost by that, it makes r say so.
func (c *cursor[T]) skipBatch(r *Record, cause error) bool {
	first, end := max(c.parsed, c.batch.FirstOffset), min(batchEnd(&c.batch), c.partition.until)
	c.batch.NumRecords, c.parsed = 0, max(c.parsed, end)
	*r = Record{
		Topic: c.supply.next.Topic, Partition: c.supply.next.Partition, Offset: first,
		Err: fmt.Errorf("the batch with offsets %d to %d is unreadable: %w", first, end-1, cause),
	}
	return first < end
}

// resupply takes what the fetcher has queued, once all before it is parsed.
func (c *cursor[T]) resupply() bool {
	c.parsed = c.supply.next.Offset
	c.supply = c.source.take(c.partition)
	if c.supply.batches == nil {
		c.parsed = c.supply.next.Offset
		return false
	}
	c.loans = append(c.loans, loan{c.supply.batches, c.supply.next.Offset})
	c.raw = c.supply.batches.Bytes()
	return true
}

// repay appends the buffers that only records already taken point into.
func (c *cursor[T]) repay(spent []*bytes.Buffer) []*bytes.Buffer {
	reached, kept := c.position().Offset, c.loans[:0]
	for _, l := range c.loans {
		if l.until <= reached {
			spent = append(spent, l.buffer)
		} else {
			kept = append(kept, l)
		}
	}
	clear(c.loans[len(kept):])
	c.loans = kept
	return spent
}
