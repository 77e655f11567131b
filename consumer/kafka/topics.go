package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic describes a topic at one moment.
type Topic struct {
	Name string
	// ID changes when a topic is deleted and made again. It is empty before Kafka 2.8.
	ID         string
	Partitions int
}

// layout is a topic and where its partitions are served.
type layout struct {
	Topic
	wireID     [16]byte
	leaders    []string // an address for each partition, or "" if it has no leader
	controller string
}

func (l layout) leader(partition int) (string, error) {
	if partition >= len(l.leaders) { // this broker may not have heard of it yet
		return "", passingf("topic %q has no partition %d", l.Name, partition)
	}
	if l.leaders[partition] == "" {
		return "", passingf("topic %q, partition %d has no leader: check the cluster's brokers", l.Name, partition)
	}
	return l.leaders[partition], nil
}

// locate asks for a topic's present layout. It never creates the topic.
func (c *Client) locate(ctx context.Context, name string) (layout, error) {
	request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
	response, err := request.RequestWith(ctx, anyBroker{c})
	if err != nil {
		return layout{}, err
	}
	if len(response.Topics) != 1 {
		return layout{}, passingf("look up topic %q: Kafka described %d topics", name, len(response.Topics))
	}
	addresses := make(map[int32]string)
	for _, b := range response.Brokers {
		addresses[b.NodeID] = hostPort(b.Host, b.Port)
	}
	topic := response.Topics[0]
	found := layout{
		Topic:      Topic{Name: name, Partitions: len(topic.Partitions)},
		wireID:     topic.TopicID,
		leaders:    make([]string, len(topic.Partitions)),
		controller: addresses[response.ControllerID],
	}
	if kafkago.Error(topic.ErrorCode) == kafkago.UnknownTopicOrPartition {
		return found, fmt.Errorf("%w %q: create it, or check --topics", ErrNoTopic, name)
	}
	if topic.TopicID != [16]byte{} {
		found.ID = base64.RawURLEncoding.EncodeToString(topic.TopicID[:])
	}
	for _, p := range topic.Partitions {
		if p.Partition >= 0 && int(p.Partition) < len(found.leaders) {
			found.leaders[p.Partition] = addresses[p.Leader]
		}
	}
	if topic.ErrorCode == 0 && found.Partitions == 0 {
		return found, passingf("topic %q has no partitions yet", name)
	}
	return found, refusal(topic.ErrorCode, nil, fmt.Sprintf("look up topic %q", name))
}

// Topic describes a topic, or fails with ErrNoTopic.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	found, err := c.locate(ctx, name)
	return found.Topic, err
}

// Topics describes the topics of the options, in their order.
func (c *Client) Topics(ctx context.Context) ([]Topic, error) {
	topics := make([]Topic, len(c.options.Topics))
	for i, name := range c.options.Topics {
		var err error
		if topics[i], err = c.Topic(ctx, name); err != nil {
			return nil, err
		}
	}
	return topics, nil
}

// CreateTopic makes a topic with the cluster's default replication and the given
// settings, such as retention.ms. One that exists is returned as it is.
func (c *Client) CreateTopic(ctx context.Context, name string, partitions int, settings map[string]string) (Topic, error) {
	found, err := c.locate(ctx, name)
	if !errors.Is(err, ErrNoTopic) {
		return found.Topic, err
	}
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: -1}
	for key, value := range settings {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: c.timeoutMillis()}
	response, err := request.RequestWith(ctx, c.controller(found))
	if err != nil {
		return Topic{}, err
	}
	for _, t := range response.Topics {
		if t.ErrorCode != 0 && kafkago.Error(t.ErrorCode) != kafkago.TopicAlreadyExists {
			return Topic{}, refusal(t.ErrorCode, t.ErrorMessage, fmt.Sprintf("create topic %q", name))
		}
	}
	return c.awaitTopic(ctx, name, 1)
}

// GrowTopic adds partitions until the topic has at least that many.
func (c *Client) GrowTopic(ctx context.Context, name string, partitions int) (Topic, error) {
	found, err := c.locate(ctx, name)
	if err != nil || found.Partitions >= partitions {
		return found.Topic, err
	}
	request := kmsg.CreatePartitionsRequest{
		Topics:        []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: int32(partitions)}},
		TimeoutMillis: c.timeoutMillis(),
	}
	response, err := request.RequestWith(ctx, c.controller(found))
	if err != nil {
		return Topic{}, err
	}
	for _, t := range response.Topics {
		// InvalidPartitionNumber means that someone else was quicker.
		if t.ErrorCode != 0 && kafkago.Error(t.ErrorCode) != kafkago.InvalidPartitionNumber {
			return Topic{}, refusal(t.ErrorCode, t.ErrorMessage, fmt.Sprintf("add partitions to topic %q", name))
		}
	}
	return c.awaitTopic(ctx, name, partitions)
}

// awaitTopic waits until a change has spread and every leader serves its partitions.
func (c *Client) awaitTopic(ctx context.Context, name string, partitions int) (topic Topic, err error) {
	err = c.settle(ctx, func() error {
		found, err := c.locate(ctx, name)
		if errors.Is(err, ErrNoTopic) || err == nil && found.Partitions < partitions {
			return passingf("the change to topic %q has not reached every broker", name)
		}
		if err == nil {
			topic = found.Topic
			_, err = c.listOffsets(ctx, found, firstOffset, readCommitted)
		}
		return err
	})
	return topic, err
}

// settle repeats an attempt while it fails in passing, for about one timeout.
func (c *Client) settle(ctx context.Context, attempt func() error) error {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	var pause backoff
	for {
		if err := attempt(); !Temporary(err) || !pause.wait(ctx) {
			return err
		}
	}
}

func (c *Client) controller(l layout) kmsg.Requestor {
	if l.controller == "" {
		return anyBroker{c}
	}
	return broker{c, l.controller}
}

func (c *Client) timeoutMillis() int32 { return int32(c.options.Timeout.Milliseconds()) }
