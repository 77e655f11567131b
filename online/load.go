package online

import (
	"errors"
	"fmt"
)

// Load takes in a committed chunk: one of a checkpoint that is being restored,
// or another worker's. Item rows are merged with this engine's uncommitted
// changes. keep, if not nil, chooses among a chunk's users.
//
// Chunks of one chain must be loaded in the order of their commits. User chunks
// that share no user may be loaded at the same time. After an error the engine
// may hold a part of the chunk.
func (e *Engine) Load(data []byte, keep func(user string) bool) error {
	r := new(chunkReader)
	r.Data = data
	if err := r.readHeader(e.layout); err != nil {
		return fmt.Errorf("load chunk: %w", err)
	}
	if r.kind == UserChunk {
		e.writer.RLock()
		defer e.writer.RUnlock()
	} else {
		e.beginChange()
		defer e.endChange()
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
