package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// MaxMessageBytes limits a message's key, value and headers together. It fits Kafka's default limit.
	MaxMessageBytes = 1<<20 - 1<<10
	// producerBytes is how much may wait for Kafka before Send blocks.
	producerBytes = 8 << 20
)

// ErrTooLarge is in the error about a message over MaxMessageBytes. The producer stays usable.
var ErrTooLarge = errors.New("the message is too large for Kafka")

// Message is a record to write.
type Message struct {
	Key     []byte
	Value   []byte // nil makes a tombstone
	Headers []Header
	// Time is in Unix milliseconds; 0 means now. Retention goes by this time, so
	// Kafka soon deletes a record that is stamped long ago.
	Time int64
}

// ProducerOptions says where and how a producer writes.
type ProducerOptions struct {
	Topic       string
	Partitioner Partitioner // nil means Murmur2
	// GiveUpAfter ends the producer when writes have failed for so long. With 0 it tries until closed.
	GiveUpAfter time.Duration
}

// Producer writes to one topic in the background, and is safe for concurrent use.
//
// Every replica in sync acknowledges a write. Each partition gets its messages
// in the order sent and once: a batch keeps its producer id and sequence number
// when it is retried, and the broker drops the repeat. That holds within one
// Producer, not across restarts. Nothing lingers: a batch is what gathered
// while the previous request was under way.
type Producer struct {
	client  *Client
	options ProducerOptions
	keyed   int // keys are spread over the partitions that the topic had at first
	work    signal
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	lanes    []*lane       // one for each partition
	unkeyed  int           // messages without a key, so far
	queued   int           // bytes not yet acknowledged
	batches  int           // the number of the newest batch
	progress chan struct{} // closed and replaced after each round of requests
	trouble  error         // why the latest round failed
	err      error         // what ended the producer
}

// NewProducer starts a producer for a topic that exists.
func (c *Client) NewProducer(ctx context.Context, options ProducerOptions) (*Producer, error) {
	found, err := c.locate(ctx, options.Topic)
	if err != nil {
		return nil, err
	}
	if options.Partitioner == nil {
		options.Partitioner = Murmur2
	}
	life, stop := context.WithCancel(context.Background())
	p := &Producer{client: c, options: options, keyed: found.Partitions, work: newSignal(), stop: stop, progress: make(chan struct{})}
	p.addLanes(found.Partitions)
	p.running.Go(func() {
		err := (&courier{Producer: p, layout: found}).run(life)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.err = err
		close(p.progress)
	})
	return p, nil
}

func (p *Producer) addLanes(partitions int) {
	for len(p.lanes) < partitions {
		p.lanes = append(p.lanes, &lane{partition: len(p.lanes)})
	}
}

// Send queues a copy of a message for its key's partition. Messages without a
// key are spread evenly. It blocks while the queue is full; Flush tells whether
// the message arrived.
func (p *Producer) Send(ctx context.Context, m Message) error {
	if len(m.Key) > 0 {
		return p.SendTo(ctx, p.options.Partitioner(stringOf(m.Key), p.keyed), m)
	}
	p.mu.Lock()
	partition := p.unkeyed % p.keyed
	p.unkeyed++
	p.mu.Unlock()
	return p.SendTo(ctx, partition, m)
}

// SendTo is Send to a given partition, which may be newer than the producer.
func (p *Producer) SendTo(ctx context.Context, partition int, m Message) error {
	size := m.size()
	if size > MaxMessageBytes {
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, size, MaxMessageBytes)
	}
	if m.Time == 0 {
		m.Time = time.Now().UnixMilli()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if partition < 0 || partition >= len(p.lanes) {
		if err := p.findPartition(ctx, partition); err != nil {
			return err
		}
	}
	if err := p.await(ctx, func() bool { return p.err == nil && p.queued < producerBytes }); err != nil {
		return err
	}
	if p.queued == 0 {
		p.work.raise()
	}
	p.queued += p.lanes[partition].add(&m, size, &p.batches)
	return nil
}

// findPartition is called with mu held, and lets go of it meanwhile.
func (p *Producer) findPartition(ctx context.Context, partition int) error {
	p.mu.Unlock()
	topic, err := p.client.Topic(ctx, p.options.Topic)
	p.mu.Lock()
	if err == nil && (partition < 0 || partition >= topic.Partitions) {
		err = fmt.Errorf("topic %q has no partition %d", topic.Name, partition)
	}
	p.addLanes(topic.Partitions)
	return err
}

// Flush waits until Kafka has acknowledged every message sent before the call.
// If the context ends first, the producer keeps trying.
func (p *Producer) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	newest := p.batches
	return p.await(ctx, func() bool {
		for _, l := range p.lanes {
			if len(l.queue) > 0 && l.queue[0].number <= newest {
				return false
			}
		}
		return true
	})
}

// await is called with mu held, and lets go of it while the condition is false.
func (p *Producer) await(ctx context.Context, condition func() bool) error {
	for !condition() {
		if p.err != nil {
			return p.err
		}
		if err := ctx.Err(); err != nil {
			return errors.Join(err, p.trouble)
		}
		progress := p.progress
		p.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return nil
}

// Err returns why the producer ended or why its latest write failed, or nil.
func (p *Producer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.err, p.trouble)
}

// Close stops at once. Messages that were not flushed may or may not have arrived.
func (p *Producer) Close() {
	p.stop()
	p.running.Wait()
}
