package modeltest

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"testing"

	"example.com/freshet/online"
)

// concurrent reads, and encodes cuts, while batches are learned. The cuts must add up to the model.
func (s Subject) concurrent(t *testing.T, threads, batch int) {
	s.Options.Threads = threads
	e := s.trained(t, nil)
	e.ExpectEvents(math.MaxUint64)
	e.Follow(10)
	var readers sync.WaitGroup
	var chunks [][]byte
	for events := range slices.Chunk(Stream(8, streamLength), batch) {
		cut := e.Cut(online.CutOptions{})
		readers.Go(func() { e.Lists(e.TakeStale(20, nil), 10, func(string, []online.Scored, bool) {}) })
		readers.Go(func() {
			e.Popular(5)
			e.Similar(events[0].Item, 5)
			_, _ = e.Predict(events[1].User, events[1].Item)
			_, _ = e.Explain(events[2].User, events[2].Item)
		})
		readers.Go(func() {
			_ = cut.Encode(func(c online.Chunk) error { // Only this function could fail it.
				chunks = append(chunks, bytes.Clone(c.Data))
				return nil
			})
		})
		e.Learn(events)
		readers.Wait()
		cut.Commit()
	}
	checkFullLists(t, e)
	restored := s.empty(t)
	Load(t, restored, append(chunks, Commit(t, e, online.CutOptions{})...), nil)
	Same(t, Answers(restored), Answers(e))
}
