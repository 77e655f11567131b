package kafka

import (
	"iter"

	"github.com/twmb/franz-go/pkg/kbin"
)

// Record is a record as it was read. Its bytes belong to the stream.
type Record struct {
	Topic     string
	Partition int
	Offset    int64
	Time      int64 // Unix milliseconds, or 0 if it has none
	Key       []byte
	Value     []byte
	Headers   Headers
	// Err is set on a record without content that stands for the rest of an
	// unreadable batch. The stream goes on after that batch.
	Err error
}

// Tombstone reports whether the value is null, which deletes the key from a compacted topic.
func (r *Record) Tombstone() bool { return r.Value == nil && r.Err == nil }

// Header is a named value beside a record's own.
type Header struct {
	Key   string
	Value []byte
}

// Headers holds a record's headers, still encoded.
type Headers struct{ encoded []byte }

// All yields the headers in order. Keys and values last as long as the record.
func (h Headers) All() iter.Seq[Header] {
	return func(yield func(Header) bool) {
		in := kbin.Reader{Src: h.encoded}
		for range in.Varint() {
			header := Header{Key: stringOf(in.VarintBytes()), Value: in.VarintBytes()}
			if !in.Ok() || !yield(header) {
				return
			}
		}
	}
}

// Get returns the value of the last header with that key, or nil.
func (h Headers) Get(key string) (value []byte) {
	for header := range h.All() {
		if header.Key == key {
			value = header.Value
		}
	}
	return value
}
