package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

// span is a chain from one of its segments on, with what it holds.
type span struct {
	chain
	kind online.ChunkKind
	home int
	from int
	// changesOnly leaves out the chunks that repeat the chain before.
	changesOnly bool
}

func itemSpan(c chain) span    { return span{chain: c, kind: online.ItemChunk} }
func catalogSpan(c chain) span { return span{chain: c, kind: online.CatalogChunk} }

// spans returns what to load for some homes of a checkpoint, in order.
func (m *manifest) spans(st *state, homes []int) []span {
	spans := []span{catalogSpan(m.Catalog), itemSpan(st.Items)}
	for _, h := range homes {
		spans = append(spans, span{chain: st.Homes[h].Users, kind: online.UserChunk, home: h})
	}
	return spans
}

func (sp span) damage(segment int, key, problem string) *DamageError {
	var name string
	switch sp.kind {
	case online.ItemChunk:
		name = itemsName
	case online.CatalogChunk:
		name = catalogName
	default:
		name = homeName(sp.home)
	}
	return &DamageError{Chain: name, Key: key, Problem: problem, chainID: sp.ID, segment: segment}
}

// located is a chunk with its place.
type located struct {
	chunk
	span    *span
	segment int
	batch   string
	// order counts the chunks of the span.
	order int
}

func locateIn(sp *span, index int, seg segment, found []located) []located {
	for _, c := range seg.Chunks {
		if !c.Unchanged || !sp.changesOnly {
			found = append(found, located{c, sp, index, seg.Batch, len(found)})
		}
	}
	return found
}

// locate lists the chunks of spans, in order.
func (s *Store) locate(ctx context.Context, spans ...span) ([]located, error) {
	var all []located
	for _, sp := range spans {
		var found []located
		for index := sp.from; index < sp.Length; {
			names := make([]string, min(sp.Length-index, 512))
			for i := range names {
				names[i] = segmentField(sp.ID, index+i)
			}
			values, err := s.redis.HMGet(ctx, s.key, names...).Result()
			if err != nil {
				return nil, s.client.Explain(err)
			}
			for i, value := range values {
				text, _ := value.(string)
				var seg segment
				if json.Unmarshal([]byte(text), &seg) != nil || !seg.valid() || index == sp.Length-1 && seg.Batch != sp.Tip {
					return nil, sp.damage(index, s.key, "lacks a readable field "+names[i])
				}
				found = locateIn(&sp, index, seg, found)
				index++
			}
		}
		all = append(all, found...)
	}
	return all, nil
}

const (
	// chunkRoom bounds the room that is made for a chunk on the word of the manifest.
	chunkRoom = 16 << 20
	// partSlack is a byte that shows a part to be too long, and the line's end, for which go-redis wants room.
	partSlack = 1 + 2
)

// chunkBuffers spares a worker fresh memory for each commit of another's.
var chunkBuffers = sync.Pool{New: func() any { return new([]byte) }}

// fetch reads and checks a chunk, reusing buffer.
func (s *Store) fetch(ctx context.Context, c located, buffer []byte) ([]byte, error) {
	if room := min(c.Size, chunkRoom) + partSlack; cap(buffer) < room {
		buffer = make([]byte, 1<<bits.Len(uint(room))) // with room for the next, which may be a little longer
	}
	buffer = buffer[:0]
	key := s.key
	for _, name := range c.parts(c.batch) {
		key = s.partKey(name)
		longer, err := s.appendPart(ctx, buffer, key, min(c.Size-len(buffer), partSize))
		if err == nil && len(longer) == len(buffer) || redis.HasErrorPrefix(err, "WRONGTYPE") {
			return nil, c.span.damage(c.segment, key, "is missing")
		}
		if err != nil {
			return nil, s.client.Explain(err)
		}
		if buffer = longer; len(buffer) > c.Size {
			break
		}
	}
	if len(buffer) != c.Size || checksum(buffer) != c.Sum {
		return nil, c.span.damage(c.segment, key, "ends a chunk with the wrong checksum")
	}
	return buffer, nil
}

// appendPart reads a value straight into a buffer: nothing if it is missing, and
// a byte more than size if it is too long. Unlike GET, GETRANGE cannot overrun the room.
func (s *Store) appendPart(ctx context.Context, buffer []byte, key string, size int) (_ []byte, err error) {
	// go-redis leaves it to the caller to try such a read again.
	const tries, pause = 4, 50 * time.Millisecond
	buffer = slices.Grow(buffer, size+partSlack)
	for try := range tries {
		time.Sleep(time.Duration(try) * pause)
		read := redis.NewZeroCopyStringCmd(ctx, buffer[len(buffer):cap(buffer)], "getrange", key, 0, size)
		if err = s.redis.Process(ctx, read); err == nil {
			return buffer[:len(buffer)+read.Val()], nil
		}
		if ctx.Err() != nil || !snapshot.IsPassing(s.client.Explain(err)) {
			break
		}
	}
	return nil, err
}

// load fetches chunks in parallel and loads each as soon as those that it may
// overwrite are in: the catalogue first, then the items and each home side by side.
func (s *Store) load(ctx context.Context, chunks []located, into Loader, keep func(string) bool) error {
	// Going through all chains at the same pace keeps neighbours in the queue independent.
	lengths := map[*span]float64{}
	for _, c := range chunks {
		lengths[c.span] = max(lengths[c.span], float64(c.order+1))
	}
	rank := func(c located) float64 {
		if c.span.kind == online.CatalogChunk {
			return -1
		}
		return (float64(c.order) + 0.5) / lengths[c.span]
	}
	slices.SortStableFunc(chunks, func(a, b located) int { return cmp.Compare(rank(a), rank(b)) })
	after := dependencies(chunks)
	done := make([]chan struct{}, len(chunks))
	for i := range done {
		done[i] = make(chan struct{})
	}
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(len(chunks), runtime.GOMAXPROCS(0)+2, 16) {
		group.Go(func() (err error) {
			data := chunkBuffers.Get().(*[]byte)
			defer chunkBuffers.Put(data)
			for i := int(next.Add(1) - 1); i < len(chunks); i = int(next.Add(1) - 1) {
				if *data, err = s.fetch(ctx, chunks[i], *data); err != nil {
					return err
				}
				for _, earlier := range after[i] {
					select {
					case <-done[earlier]:
					case <-ctx.Done():
						return ctx.Err()
					}
				}
				if err := into.Load(*data, keep); err != nil {
					return fmt.Errorf("load chunk %d of batch %s: %w", chunks[i].Number, chunks[i].batch, err)
				}
				close(done[i])
			}
			return nil
		})
	}
	return group.Wait()
}

// dependencies returns, for each chunk, the earlier ones that it must wait for.
func dependencies(chunks []located) [][]int {
	// The catalogue and the items are one place each, and users have one for each home and shard.
	type place struct {
		kind        online.ChunkKind
		home, shard int
	}
	after, latest := make([][]int, len(chunks)), map[place]int{}
	for i, c := range chunks {
		follow := func(at place) {
			if earlier, ok := latest[at]; ok && !slices.Contains(after[i], earlier) {
				after[i] = append(after[i], earlier)
			}
		}
		follow(place{kind: online.CatalogChunk})
		for shard := c.FirstShard; shard <= c.LastShard; shard++ {
			at := place{c.span.kind, c.span.home, shard}
			follow(at)
			latest[at] = i
		}
	}
	return after
}

func (s *Store) loadSpans(ctx context.Context, into Loader, spans ...span) error {
	chunks, err := s.locate(ctx, spans...)
	if err != nil {
		return err
	}
	return s.load(ctx, chunks, into, nil)
}

// verify checks that every key of the spans exists, without reading them.
func (s *Store) verify(ctx context.Context, spans ...span) error {
	chunks, err := s.locate(ctx, spans...)
	if err != nil {
		return err
	}
	for page := range slices.Chunk(chunks, 512) {
		pipe := s.redis.Pipeline()
		var owners []located
		for _, c := range page {
			for _, name := range c.parts(c.batch) {
				pipe.Exists(ctx, s.partKey(name))
				owners = append(owners, c)
			}
		}
		replies, err := pipe.Exec(ctx)
		if err != nil {
			return s.client.Explain(err)
		}
		for i, reply := range replies {
			if reply.(*redis.IntCmd).Val() == 0 {
				return owners[i].span.damage(owners[i].segment, fmt.Sprint(reply.Args()[1]), "is missing")
			}
		}
	}
	return nil
}

// unlessMoved tells damage from a reader's being overtaken: it returns
// ErrSuperseded when what could not be read is no longer part of a checkpoint.
func (s *Store) unlessMoved(ctx context.Context, from *manifest, err error) error {
	damage, ok := errors.AsType[*DamageError](err)
	if !ok {
		return err
	}
	m, readErr := s.read(ctx)
	if readErr != nil {
		return readErr
	}
	if m == nil || m.Epoch != from.Epoch || from.uses(damage) && !m.uses(damage) {
		return fmt.Errorf("%w while it was being read: try again", ErrSuperseded)
	}
	return err
}

func (m *manifest) uses(damage *DamageError) bool {
	return m.chains()[damage.chainID].Length > damage.segment || m.tallies()[damage.chainID]
}
