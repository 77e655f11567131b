package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"example.com/freshet/online"
)

const (
	chunkPrefix = "chunk:"
	// partSize is the most that one key holds. Redis rounds a large value up by
	// as much as a quarter; this one just fills 512 KiB with its header.
	partSize = 512<<10 - 64

	maxChunkSize = 1 << 30
)

// segment is what one batch added to one chain.
type segment struct {
	Batch  string  `json:"batch"`
	Chunks []chunk `json:"chunks,omitempty"`
}

type chunk struct {
	// Number counts the chunks of the batch.
	Number     int    `json:"n"`
	Size       int    `json:"size"`
	Sum        string `json:"sum"`
	FirstShard int    `json:"first,omitempty"`
	LastShard  int    `json:"last,omitempty"`
	// Unchanged says that it only repeats the chain that was restarted.
	Unchanged bool `json:"unchanged,omitempty"`
}

func (c chunk) valid() bool {
	return c.Size >= 0 && c.Size <= maxChunkSize && c.FirstShard >= 0 && c.FirstShard <= c.LastShard && c.LastShard < online.Shards
}

func (seg segment) valid() bool {
	return !slices.ContainsFunc(seg.Chunks, func(c chunk) bool { return !c.valid() })
}

func (seg segment) size() (bytes int64) {
	for _, c := range seg.Chunks {
		bytes += int64(c.Size)
	}
	return bytes
}

// parts returns the names of the keys that hold the chunk, without their prefix.
func (c chunk) parts(batch string) []string {
	names := make([]string, (c.Size+partSize-1)/partSize)
	for i := range names {
		names[i] = fmt.Sprintf("%s:%d:%d", batch, c.Number, i)
	}
	return names
}

func (seg segment) parts() (names []string) {
	for _, c := range seg.Chunks {
		names = append(names, c.parts(seg.Batch)...)
	}
	return names
}

func (s *Store) partKey(name string) string { return s.client.Key(chunkPrefix + name) }

const segmentPrefix = "segment:"

func segmentField(chainID string, index int) string {
	return segmentPrefix + chainID + ":" + strconv.Itoa(index)
}

// extend adds a segment to the chain, starting the chain if it is empty.
func (c *chain) extend(seg segment, set fields) {
	if c.Length == 0 {
		c.ID, c.Base = randomID(), seg.size()
	}
	set[segmentField(c.ID, c.Length)], _ = json.Marshal(seg) // Strings and integers cannot fail.
	c.Length++
	c.Tip = seg.Batch
	c.Bytes += seg.size()
}

// restart replaces the chain with one that begins with a whole copy.
func (c *chain) restart(seg segment, began uint64, set fields) {
	*c = chain{Began: began, Follows: c.ID, After: c.Length}
	c.extend(seg, set)
}

// batch writes chunks under fresh keys. They mean nothing until a change of the
// manifest names them.
type batch struct {
	store *Store
	// id starts with the sequence of the manifest that the batch builds on.
	id             string
	homes          int
	count          int
	users          map[int][]chunk
	items, catalog []chunk
	written        []string
}

func (s *Store) newBatch(base uint64, homes int) *batch {
	return &batch{store: s, id: fmt.Sprintf("%d-%s", base, randomID()), homes: homes, users: map[int][]chunk{}}
}

func (b *batch) segment(chunks []chunk) segment { return segment{b.id, chunks} }

func (b *batch) add(ctx context.Context, in online.Chunk) error {
	c := chunk{Number: b.count, Size: len(in.Data), Sum: checksum(in.Data), Unchanged: in.Unchanged}
	b.count++
	switch in.Kind {
	case online.ItemChunk:
		b.items = append(b.items, c)
	case online.CatalogChunk:
		b.catalog = append(b.catalog, c)
	default:
		if in.Home < 0 || in.Home >= b.homes {
			return fmt.Errorf("a chunk belongs to home %d, but there are %d homes", in.Home, b.homes)
		}
		c.FirstShard, c.LastShard = in.FirstShard, in.LastShard
		b.users[in.Home] = append(b.users[in.Home], c)
	}
	if !c.valid() {
		return fmt.Errorf("cannot store a chunk of %d bytes for shards %d to %d", c.Size, c.FirstShard, c.LastShard)
	}
	pipe := b.store.redis.Pipeline()
	for i, name := range c.parts(b.id) {
		pipe.Set(ctx, b.store.partKey(name), in.Data[i*partSize:min((i+1)*partSize, c.Size)], 0)
		b.written = append(b.written, name)
	}
	_, err := pipe.Exec(ctx)
	return b.store.client.Explain(err)
}

// discard deletes the chunks of a batch that will never land. What it misses is
// left to Collect.
func (b *batch) discard(ctx context.Context) { _ = b.store.deleteParts(ctx, b.written) }
