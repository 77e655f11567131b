package online

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/freshet/online/table"
)

// ChunkKind says what part of the state a chunk holds.
type ChunkKind uint8

const (
	// UserChunk holds users of one home.
	UserChunk ChunkKind = iota
	// ItemChunk holds item rows. One of a cut also holds the stream's state.
	ItemChunk
	// CatalogChunk holds listings and the record of forgotten users. It suits
	// any model, and such chunks may be loaded in any order.
	CatalogChunk
	chunkKinds
)

// Chunk is a part of a cut. It holds whole values, not differences, so the
// latest record of a user or a row is all that counts.
type Chunk struct {
	Kind ChunkKind
	// Home, FirstShard and LastShard say which users a UserChunk may hold.
	Home                  int
	FirstShard, LastShard int
	// Unchanged marks an ItemChunk of a whole cut that only repeats what was
	// committed before. An engine that has loaded all of that can do without it.
	Unchanged bool
	Data      []byte
}

const (
	// ChunkVersion is the format that this release writes.
	ChunkVersion = 1
	// A chunk is closed at the first good place past chunkSize, and anywhere past maxChunkSize.
	chunkSize    = 2 << 20
	maxChunkSize = 8 << 20
)

// Tags of the records in a chunk.
const (
	recordUser = iota
	recordUserGone
	recordItem
	recordStream
	recordListing
	recordForgotten
)

var (
	// ErrNewerFormat says that a later release wrote a chunk.
	ErrNewerFormat = errors.New("written by a newer release of Freshet")
	// ErrOtherModel says that a chunk holds the state of a different model.
	ErrOtherModel = errors.New("written for a different model, or another release of it; run that one, or rebuild with `freshet replay`")
)

// chunkWriter builds chunks of one kind. Items are written as indexes into the
// chunk's own list of ids, so that slots never leave the process.
type chunkWriter struct {
	table.Writer
	Chunk
	engine  *Engine
	items   table.Numbering
	numbers []int64
}

// These save each cut from growing its buffers anew.
var (
	chunkWriters = sync.Pool{New: func() any { return new(chunkWriter) }}
	chunkBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

func (e *Engine) newChunkWriter(kind ChunkKind, home int) *chunkWriter {
	w := chunkWriters.Get().(*chunkWriter)
	w.Chunk, w.engine = Chunk{Kind: kind, Home: home}, e
	return w
}

// release gives up a writer, and whatever it has not flushed.
func (w *chunkWriter) release() {
	w.reset()
	w.engine = nil
	chunkWriters.Put(w)
}

func (w *chunkWriter) reset() {
	if w.size() > 0 {
		w.Writer.Data = w.Writer.Data[:0]
		w.items.Reset()
	}
}

func (w *chunkWriter) size() int { return len(w.Writer.Data) }

func (w *chunkWriter) item(item Item) { w.Uint(uint64(w.items.Of(item))) }

// flush emits what has been written, if it is at least this long, and starts afresh.
func (w *chunkWriter) flush(atLeast int, buffer *[]byte, emit func(Chunk) error) error {
	if w.size() < max(atLeast, 1) {
		return nil
	}
	out := table.Writer{Data: (*buffer)[:0]}
	out.Uint(ChunkVersion)
	out.Uint(uint64(w.Kind))
	if w.Kind != CatalogChunk {
		out.Text(w.engine.layout)
	}
	out.Len(len(w.items.Slots))
	for _, item := range w.items.Slots {
		out.Text(w.engine.items.ids.Name(item))
	}
	out.Data = append(out.Data, w.Writer.Data...)
	*buffer = out.Data
	w.reset()
	chunk := w.Chunk
	chunk.Data = *buffer
	return emit(chunk)
}

// chunkReader reads the records of one chunk.
type chunkReader struct {
	table.Reader
	kind     ChunkKind
	items    []Item
	numbers  []int64
	incoming [itemBatch]incoming
	base     table.Sparse // of a merge
}

// readHeader reads up to the list of ids.
func (r *chunkReader) readHeader(layout string) error {
	if version := r.Uint(); version > ChunkVersion {
		return fmt.Errorf("chunk format %d: %w", version, ErrNewerFormat)
	}
	r.kind = ChunkKind(r.Below(int(chunkKinds)))
	if r.kind == CatalogChunk {
		return r.Err
	}
	if stored := r.Text(); r.Err == nil && stored != layout {
		return fmt.Errorf("chunk with columns %q: %w", stored, ErrOtherModel)
	}
	return r.Err
}

func (r *chunkReader) readIDs(e *Engine) {
	r.items = resized(r.items, r.Len(2))
	// The ids are looked up a few at a time, so that their cache misses overlap.
	var ids [128]string
	var keys [len(ids)]uint64
	for items := range slices.Chunk(r.items, len(ids)) {
		for i := range items {
			if ids[i] = r.Borrow(); ids[i] == "" {
				r.Fail()
				return
			}
			keys[i] = table.Key(ids[i])
		}
		e.front.Lock()
		e.items.ids.ExpectAll(keys[:len(items)])
		for i := range items {
			items[i] = e.items.addKeyed(ids[i], keys[i])
		}
		e.front.Unlock()
	}
}

func (r *chunkReader) item() Item { return r.itemAt(int64(r.Uint())) }

func (r *chunkReader) itemAt(index int64) Item {
	if uint64(index) < uint64(len(r.items)) {
		return r.items[index]
	}
	r.Fail()
	return NoItem
}
