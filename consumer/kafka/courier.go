package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const acksFromAll = -1

// courier is a producer's goroutine. In each round it sends the first batch of every lane.
type courier struct {
	*Producer
	layout   layout
	stale    bool                         // the layout must be asked for again
	identity *kmsg.InitProducerIDResponse // for lanes that have none
}

// parcel is one batch's part in a round.
type parcel struct {
	lane  *lane
	batch *outgoing
	err   error
}

// run returns why the producer ended.
func (c *courier) run(ctx context.Context) error {
	var pause backoff
	var failingSince time.Time
	for {
		parcels := c.collect()
		if len(parcels) == 0 {
			select {
			case <-c.work:
				continue
			case <-ctx.Done():
				return ErrClosed
			}
		}
		began := time.Now()
		err := c.prepare(ctx)
		if err == nil {
			c.dispatch(ctx, parcels)
		}
		err = c.account(parcels, err)
		if err == nil {
			pause, failingSince = backoff{}, time.Time{}
			continue
		}
		if c.stale = true; failingSince.IsZero() {
			failingSince = began
		}
		switch limit := c.options.GiveUpAfter; {
		case ctx.Err() == nil && !Temporary(err):
			return err
		case limit > 0 && time.Since(failingSince) > limit:
			return fmt.Errorf("gave up writing after %s: %s", limit, err.Error()) // not wrapped, as it is no longer Temporary
		case !pause.wait(ctx):
			return ErrClosed
		}
	}
}

func (c *courier) collect() (parcels []*parcel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.lanes {
		if len(l.queue) > 0 {
			l.queue[0].sealed = true
			parcels = append(parcels, &parcel{lane: l, batch: l.queue[0]})
		}
	}
	return parcels
}

func (c *courier) prepare(ctx context.Context) error {
	if c.stale {
		found, err := c.client.locate(ctx, c.options.Topic)
		if errors.Is(err, ErrNoTopic) {
			return passing{err} // a new topic reaches the brokers one by one
		}
		if err != nil {
			return err
		}
		c.layout, c.stale = found, false
	}
	if c.identity == nil {
		identity, err := kmsg.NewPtrInitProducerIDRequest().RequestWith(ctx, anyBroker{c.client})
		if err == nil {
			err = refusal(identity.ErrorCode, nil, "get a producer id")
		}
		if err != nil {
			return err
		}
		c.identity = identity
	}
	return nil
}

// dispatch sends one request to each leader, and leaves the outcomes in the parcels.
func (c *courier) dispatch(ctx context.Context, parcels []*parcel) {
	byLeader := make(map[string][]*parcel)
	for _, p := range parcels {
		var leader string
		if leader, p.err = c.layout.leader(p.lane.partition); p.err == nil {
			byLeader[leader] = append(byLeader[leader], p)
		}
		if p.lane.identity == nil {
			p.lane.identity, p.lane.sequence = c.identity, 0
		}
	}
	var requests sync.WaitGroup
	for leader, parcels := range byLeader {
		requests.Go(func() { c.deliver(ctx, leader, parcels) })
	}
	requests.Wait()
}

func (c *courier) deliver(ctx context.Context, leader string, parcels []*parcel) {
	topic := kmsg.ProduceRequestTopic{Topic: c.options.Topic}
	for _, p := range parcels {
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(p.lane.partition), Records: p.lane.encode(p.batch)})
	}
	request := kmsg.ProduceRequest{Acks: acksFromAll, TimeoutMillis: c.client.timeoutMillis(), Topics: []kmsg.ProduceRequestTopic{topic}}
	response, err := request.RequestWith(ctx, broker{c.client, leader})
	if err == nil && len(response.Topics) != 1 {
		err = passingf("write to topic %q: Kafka answered for %d topics", topic.Topic, len(response.Topics))
	}
	for _, p := range parcels {
		if p.err = err; err == nil {
			p.err = c.outcome(p, response.Topics[0].Partitions)
		}
		p.batch.uncertain = p.batch.uncertain || p.err != nil && !errors.Is(p.err, errForgotten)
	}
}

var errForgotten = errors.New("the broker has forgotten this producer")

func (c *courier) outcome(p *parcel, answers []kmsg.ProduceResponseTopicPartition) error {
	i := slices.IndexFunc(answers, func(a kmsg.ProduceResponseTopicPartition) bool { return int(a.Partition) == p.lane.partition })
	if i >= 0 && (answers[i].ErrorCode == 0 || kafkago.Error(answers[i].ErrorCode) == kafkago.DuplicateSequenceNumber) {
		return nil
	}
	action := "write to " + Position{Topic: c.options.Topic, Partition: p.lane.partition}.place()
	if i < 0 {
		return passingf("%s: Kafka did not answer for it", action)
	}
	switch kafkago.Error(answers[i].ErrorCode) {
	case kafkago.UnknownProducerId, kafkago.OutOfOrderSequenceNumber:
		// That happens when all of a producer's records have expired. A new id is safe unless the batch may be in the log.
		if p.batch.uncertain {
			return fmt.Errorf("%s: %w, so %d records may or may not have been written", action, errForgotten, p.batch.count)
		}
		return passingf("%s: %w", action, errForgotten)
	default:
		return refusal(answers[i].ErrorCode, answers[i].ErrorMessage, action)
	}
}

// account drops the acknowledged batches, wakes those who wait, and returns the
// round's gravest failure. If the round failed as a whole, that is unsent.
func (c *courier) account(parcels []*parcel, unsent error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trouble = unsent; unsent != nil {
		return unsent
	}
	for _, p := range parcels {
		if p.err == nil {
			p.lane.queue = slices.Delete(p.lane.queue, 0, 1)
			p.lane.sequence = (p.lane.sequence + p.batch.count) & math.MaxInt32
			c.queued -= p.batch.records.Len()
			recycle(p.batch.records)
			continue
		}
		if errors.Is(p.err, errForgotten) {
			p.lane.identity, c.identity = nil, nil
		}
		if c.trouble == nil || !Temporary(p.err) {
			c.trouble = p.err
		}
	}
	close(c.progress)
	c.progress = make(chan struct{})
	return c.trouble
}
