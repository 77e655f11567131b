package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Constants of Kafka's protocol.
const (
	endOffset   = -1 // in place of a time
	firstOffset = -2

	readUncommitted = 0
	readCommitted   = 1

	noReplica = -1
	noEpoch   = -1
)

// Position is a place in a partition: Offset is the next one to read.
type Position struct {
	Topic     string
	TopicID   string // Topic.ID when the offset was taken; empty matches any
	Partition int
	Offset    int64
}

func (p Position) place() string { return fmt.Sprintf("topic %q, partition %d", p.Topic, p.Partition) }

// FirstOffsets returns the oldest position of each partition, indexed by its number.
func (c *Client) FirstOffsets(ctx context.Context, topic string) ([]Position, error) {
	return c.offsets(ctx, topic, firstOffset)
}

// EndOffsets returns, for each partition, where its readable records end:
// at its oldest open transaction, if there is one.
func (c *Client) EndOffsets(ctx context.Context, topic string) ([]Position, error) {
	return c.offsets(ctx, topic, endOffset)
}

// OffsetsAt returns each partition's first record stamped at or after a time, or else its end.
func (c *Client) OffsetsAt(ctx context.Context, topic string, at time.Time) ([]Position, error) {
	return c.offsets(ctx, topic, max(at.UnixMilli(), 0))
}

// StartOffsets returns the positions that Options.Start names.
func (c *Client) StartOffsets(ctx context.Context, topic string) ([]Position, error) {
	at, err := c.options.startTime()
	if err != nil {
		return nil, err
	}
	return c.offsets(ctx, topic, at)
}

func (c *Client) offsets(ctx context.Context, topic string, at int64) ([]Position, error) {
	found, err := c.locate(ctx, topic)
	if err != nil {
		return nil, err
	}
	if at < 0 {
		return c.listOffsets(ctx, found, at, readCommitted)
	}
	// The ends come first, so that a record that arrives between the two questions is not skipped.
	positions, err := c.listOffsets(ctx, found, endOffset, readCommitted)
	if err != nil {
		return nil, err
	}
	timed, err := c.listOffsets(ctx, found, at, readCommitted)
	if err != nil {
		return nil, err
	}
	for i, p := range timed {
		if p.Offset >= 0 {
			positions[i] = p
		}
	}
	return positions, nil
}

func (c *Client) listOffsets(ctx context.Context, l layout, at int64, isolation int8) ([]Position, error) {
	positions := make([]Position, l.Partitions)
	byLeader := make(map[string][]kmsg.ListOffsetsRequestTopicPartition)
	for i := range positions {
		leader, err := l.leader(i)
		if err != nil {
			return nil, err
		}
		byLeader[leader] = append(byLeader[leader],
			kmsg.ListOffsetsRequestTopicPartition{Partition: int32(i), CurrentLeaderEpoch: noEpoch, Timestamp: at})
	}
	action := fmt.Sprintf("list the offsets of topic %q", l.Name)
	for leader, partitions := range byLeader {
		request := kmsg.ListOffsetsRequest{
			ReplicaID: noReplica, IsolationLevel: isolation,
			Topics: []kmsg.ListOffsetsRequestTopic{{Topic: l.Name, Partitions: partitions}},
		}
		response, err := request.RequestWith(ctx, broker{c, leader})
		if err != nil {
			return nil, err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if err := refusal(p.ErrorCode, nil, action); err != nil {
					return nil, err
				}
				if i := int(p.Partition); i >= 0 && i < len(positions) {
					positions[i] = Position{Topic: l.Name, TopicID: l.ID, Partition: i, Offset: p.Offset}
				}
			}
		}
	}
	if slices.Contains(positions, Position{}) {
		return nil, passingf("%s: Kafka left out a partition", action)
	}
	return positions, nil
}

// gapAt returns a *GapError if the log no longer holds a position, nil if it
// does, and another error if that is unknown.
func (c *Client) gapAt(ctx context.Context, l layout, p Position) error {
	gap := &GapError{Position: p, Current: l.Topic}
	if p.Partition < l.Partitions {
		firsts, err := c.listOffsets(ctx, l, firstOffset, readUncommitted)
		if err != nil {
			return err
		}
		ends, err := c.listOffsets(ctx, l, endOffset, readUncommitted)
		if err != nil {
			return err
		}
		gap.First, gap.End = firsts[p.Partition].Offset, ends[p.Partition].Offset
	}
	switch {
	case p.replacedBy(l.Topic):
		gap.Kind = Replaced
	case p.Offset < gap.First:
		gap.Kind = Expired
	case p.Offset > gap.End:
		gap.Kind = Truncated
	default:
		return nil
	}
	return gap
}

func (p Position) replacedBy(t Topic) bool { return p.TopicID != "" && t.ID != "" && p.TopicID != t.ID }

// DeleteBefore deletes a partition's records before a position.
func (c *Client) DeleteBefore(ctx context.Context, p Position) error {
	action := "delete old records of " + p.place()
	found, err := c.locate(ctx, p.Topic)
	switch {
	case err != nil:
		return err
	case p.Partition < 0 || p.Offset < 0: // to Kafka, offset -1 means everything
		return fmt.Errorf("%s: offset %d is no position", action, p.Offset)
	case p.replacedBy(found.Topic):
		return c.gapAt(ctx, found, p)
	}
	leader, err := found.leader(p.Partition)
	if err != nil {
		return err
	}
	request := kmsg.DeleteRecordsRequest{TimeoutMillis: c.timeoutMillis(), Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic:      p.Topic,
		Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: int32(p.Partition), Offset: p.Offset}},
	}}}
	response, err := request.RequestWith(ctx, broker{c, leader})
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = refusal(partition.ErrorCode, nil, action)
		}
	}
	return err
}
