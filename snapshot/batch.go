package snapshot

import (
	"context"

	"github.com/redis/go-redis/v9"

	"example.com/freshet/online"
)

// listsPerCommand keeps one MSET short enough not to hold up readers.
const listsPerCommand = 256

// Batch gathers lists to write or delete in one round trip. It reuses its
// memory, and is for one goroutine at a time.
type Batch struct {
	client *Client
	pipe   redis.Pipeliner
	text   []byte
	writes []write
	args   []any
}

// write replaces a list, or deletes it when the value is empty.
type write struct{ key, value argument }

// argument hands bytes to go-redis by pointer: a slice in an interface would allocate.
type argument []byte

func (a *argument) MarshalBinary() ([]byte, error) { return *a, nil }

// NewBatch returns an empty batch.
func (c *Client) NewBatch() *Batch { return &Batch{client: c, pipe: c.redis.Pipeline()} }

// Set replaces a list. It encodes items at once, so the caller may reuse them.
// updated is in Unix milliseconds.
func (b *Batch) Set(kind Kind, id string, items []online.Scored, updated int64) {
	key := b.key(kind, id)
	start := len(b.text)
	b.text = AppendList(b.text, items, updated)
	b.writes = append(b.writes, write{key, b.text[start:]})
}

// Delete removes a list.
func (b *Batch) Delete(kind Kind, id string) {
	b.writes = append(b.writes, write{key: b.key(kind, id)})
}

func (b *Batch) key(kind Kind, id string) argument {
	start := len(b.text)
	b.text = appendKey(b.text, b.client.namespace, kind, id)
	return b.text[start:]
}

// Len returns the number of writes waiting.
func (b *Batch) Len() int { return len(b.writes) }

// Flush sends the writes in order and empties the batch. After an error any of
// them may be missing; sending them again is harmless.
func (b *Batch) Flush(ctx context.Context) error {
	if _, cluster := b.client.redis.(*redis.ClusterClient); cluster {
		b.queueSingly(ctx)
	} else {
		b.queueInRuns(ctx)
	}
	_, err := b.pipe.Exec(ctx)
	b.text, b.writes, b.args = b.text[:0], b.writes[:0], b.args[:0]
	return b.client.Explain(err)
}

// queueSingly is for a cluster, where a command cannot span slots.
func (b *Batch) queueSingly(ctx context.Context) {
	for i := range b.writes {
		if w := &b.writes[i]; w.value == nil {
			b.pipe.Del(ctx, string(w.key))
		} else {
			b.pipe.Set(ctx, string(w.key), &w.value, 0)
		}
	}
}

func (b *Batch) queueInRuns(ctx context.Context) {
	for rest := b.writes; len(rest) > 0; {
		start, deleting := len(b.args), rest[0].value == nil
		if deleting {
			b.args = append(b.args, "del")
		} else {
			b.args = append(b.args, "mset")
		}
		for n := 0; n < listsPerCommand && len(rest) > 0 && (rest[0].value == nil) == deleting; n++ {
			b.args = append(b.args, &rest[0].key)
			if !deleting {
				b.args = append(b.args, &rest[0].value)
			}
			rest = rest[1:]
		}
		b.pipe.Do(ctx, b.args[start:]...)
	}
}
