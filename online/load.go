package online

import (
	"errors"
	"fmt"
	"sync"

	"example.com/freshet/online/table"
)

var chunkReaders = sync.Pool{New: func() any { return new(chunkReader) }}

// Load takes in a committed chunk: one of a checkpoint that is being restored,
// or another worker's. Item rows are merged with this engine's uncommitted
// changes. keep, if not nil, chooses among a chunk's users. It must not
// call the engine, or retain the id.
//
// Chunks of one chain must be loaded in the order of their commits. User chunks
// that share no user may be loaded at the same time, and beside an item chunk. After an error the engine
// may hold a part of the chunk.
func (e *Engine) Load(data []byte, keep func(user string) bool) error {
	r := chunkReaders.Get().(*chunkReader)
	r.Data = data
	defer func() {
		r.Reader = table.Reader{}
		chunkReaders.Put(r)
	}()
	if err := r.readHeader(e.layout); err != nil {
		return fmt.Errorf("load chunk: %w", err)
	}
	if r.kind == CatalogChunk {
		e.beginChange()
		defer e.endChange()
	} else {
		e.writer.RLock()
		defer e.writer.RUnlock()
	}
	if e.cut != nil {
		return errors.New("load chunk: a cut is open")
	}
	r.readIDs(e)
	switch r.kind {
	case UserChunk:
		e.loadUsers(r, keep)
	case ItemChunk:
		e.loadItems(r)
	default:
		e.loadCatalog(r)
	}
	if r.Err != nil {
		return fmt.Errorf("load chunk: %w", r.Err)
	}
	e.outbox.signal()
	return nil
}
