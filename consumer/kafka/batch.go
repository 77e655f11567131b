package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The layout of a record batch: https://kafka.apache.org/documentation/#recordbatch
const (
	lengthAt      = 8
	lengthEnd     = 12 // the length counts what follows it
	magicAt       = 16
	checksumAt    = 17
	checksumEnd   = 21 // the checksum covers what follows it
	batchMagic    = 2
	codecMask     = 0x07
	appendTime    = 0x08
	transactional = 0x10
	controlBatch  = 0x20
)

// maxExpandedBytes is the most that one compressed batch may hold.
const maxExpandedBytes = 128 << 20

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	buffers    = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func newBuffer() *bytes.Buffer {
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	return buffer
}

// recycle keeps a buffer for reuse, unless an outsize batch has inflated it.
func recycle(buffer *bytes.Buffer) {
	if buffer.Cap() <= 4*maxPartitionBytes {
		buffers.Put(buffer)
	}
}

// cutBatch splits off the first batch. It returns nil if that is incomplete,
// as the last of a fetch may be.
func cutBatch(data []byte) (batch, rest []byte) {
	if len(data) <= magicAt {
		return nil, nil
	}
	size := lengthEnd + int64(binary.BigEndian.Uint32(data[lengthAt:]))
	if size <= magicAt || size > int64(len(data)) {
		return nil, nil
	}
	return data[:size], data[size:]
}

func batchEnd(batch *kmsg.RecordBatch) int64 {
	return batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
}

// keepCommitted checks the batches fetched from a position and copies those
// that a reader should see: no markers, aborted transactions or emptied batches.
// It returns the offset after the last whole batch.
func keepCommitted(kept *bytes.Buffer, fetched *kmsg.FetchResponseTopicPartition, from Position) (next int64, err error) {
	aborted := fetched.AbortedTransactions
	slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := make(map[int64]bool) // by producer
	next = from.Offset
	for raw, rest := cutBatch(fetched.RecordBatches); raw != nil; raw, rest = cutBatch(rest) {
		if raw[magicAt] < batchMagic {
			return next, fmt.Errorf("%s: offset %d is in the format of Kafka before 0.11: choose a later --start", from.place(), next)
		}
		var batch kmsg.RecordBatch
		if batch.ReadFrom(raw) != nil || uint32(batch.CRC) != crc32.Checksum(raw[checksumEnd:], castagnoli) {
			return next, passingf("%s: the batch at offset %d is damaged: check the broker's disk", from.place(), next)
		}
		end := batchEnd(&batch)
		for ; len(aborted) > 0 && aborted[0].FirstOffset < end; aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		switch {
		case batch.Attributes&controlBatch != 0:
			if isAbortMarker(&batch) {
				delete(aborting, batch.ProducerID)
			}
		case batch.Attributes&transactional != 0 && aborting[batch.ProducerID]:
		case batch.NumRecords > 0 && end > next:
			kept.Write(raw)
		}
		next = max(next, end)
	}
	return next, nil
}

func isAbortMarker(batch *kmsg.RecordBatch) bool {
	var marker kmsg.Record
	var key kmsg.ControlRecordKey
	return marker.ReadFrom(batch.Records) == nil && key.ReadFrom(marker.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeAbort
}

// expand decompresses a batch's records.
func expand(into *bytes.Buffer, batch *kmsg.RecordBatch) error {
	codec := compress.Compression(batch.Attributes & codecMask).Codec()
	if codec == nil {
		return errors.New("its compression is unknown")
	}
	reader := codec.NewReader(bytes.NewReader(batch.Records))
	size, err := into.ReadFrom(io.LimitReader(reader, maxExpandedBytes+1))
	_ = reader.Close() // only returns it to its pool
	if size > maxExpandedBytes {
		return fmt.Errorf("it expands to over %d MiB: lower the producer's batch size", maxExpandedBytes>>20)
	}
	return err
}

// cutRecord moves the first of a batch's expanded records into r, and reports whether it was well formed.
func cutRecord(batch *kmsg.RecordBatch, r *Record) bool {
	all := kbin.Reader{Src: batch.Records}
	in := kbin.Reader{Src: all.VarintBytes()}
	batch.Records = all.Src
	in.Int8() // attributes, of which none is defined
	r.Time = batch.FirstTimestamp + in.Varlong()
	if batch.Attributes&appendTime != 0 {
		r.Time = batch.MaxTimestamp
	}
	r.Time = max(r.Time, 0)
	r.Offset = batch.FirstOffset + int64(in.Varint())
	r.Key = in.VarintBytes()
	r.Value = in.VarintBytes()
	r.Headers = Headers{in.Src}
	r.Err = nil
	return in.Ok()
}
