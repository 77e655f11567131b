package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	outgoingBytes = 256 << 10
	// The most that the encoding adds to a record and to a header.
	recordOverhead = 32
	headerOverhead = 10
)

func (m *Message) size() int {
	size := len(m.Key) + len(m.Value)
	for _, header := range m.Headers {
		size += len(header.Key) + len(header.Value) + headerOverhead
	}
	return size
}

// outgoing is a batch on its way to Kafka.
type outgoing struct {
	number          int
	records         *bytes.Buffer
	count           int32
	first, greatest int64 // times
	sealed          bool  // it was handed to the courier, and takes no more records
	uncertain       bool  // an attempt failed, and may have been written all the same
}

// lane is the queue of one partition. Only its first batch is ever in flight, which keeps the order.
type lane struct {
	partition int
	queue     []*outgoing // under Producer.mu
	body      []byte      // scratch, under Producer.mu

	// The courier's own:
	identity *kmsg.InitProducerIDResponse
	sequence int32
	wire     []byte
}

// add encodes a message into the newest batch, or a new one, and returns its encoded size.
func (l *lane) add(m *Message, size int, batches *int) int {
	var batch *outgoing
	if len(l.queue) > 0 {
		batch = l.queue[len(l.queue)-1]
	}
	if batch == nil || batch.sealed || batch.records.Len()+size+recordOverhead > outgoingBytes {
		*batches++
		batch = &outgoing{number: *batches, records: newBuffer(), first: m.Time, greatest: m.Time}
		l.queue = append(l.queue, batch)
	}
	body := kbin.AppendInt8(l.body[:0], 0) // no attributes
	body = kbin.AppendVarlong(body, m.Time-batch.first)
	body = kbin.AppendVarint(body, batch.count)
	body = kbin.AppendVarintBytes(body, m.Key)
	body = kbin.AppendVarintBytes(body, m.Value)
	body = kbin.AppendVarint(body, int32(len(m.Headers)))
	for _, header := range m.Headers {
		body = kbin.AppendVarintBytes(kbin.AppendVarintString(body, header.Key), header.Value)
	}
	l.body = body
	batch.count++
	batch.greatest = max(batch.greatest, m.Time)
	written, _ := batch.records.Write(kbin.AppendVarintBytes(batch.records.AvailableBuffer(), body)) // a buffer never fails
	return written
}

// encode frames a batch under the lane's identity and sequence number.
func (l *lane) encode(batch *outgoing) []byte {
	framed := kmsg.RecordBatch{
		PartitionLeaderEpoch: noEpoch, Magic: batchMagic,
		FirstTimestamp: batch.first, MaxTimestamp: batch.greatest,
		ProducerID: l.identity.ProducerID, ProducerEpoch: l.identity.ProducerEpoch, FirstSequence: l.sequence,
		LastOffsetDelta: batch.count - 1, NumRecords: batch.count, Records: batch.records.Bytes(),
	}
	l.wire = framed.AppendTo(l.wire[:0])
	binary.BigEndian.PutUint32(l.wire[lengthAt:], uint32(len(l.wire)-lengthEnd))
	binary.BigEndian.PutUint32(l.wire[checksumAt:], crc32.Checksum(l.wire[checksumEnd:], castagnoli))
	return l.wire
}
