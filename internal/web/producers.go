package web

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/worker"
	"example.com/freshet/snapshot/checkpoint"
)

// producers writes to the worker's topics. It connects on first use.
type producers struct {
	client *kafka.Client
	topics map[string]*topic
}

type topic struct {
	name     string
	client   *kafka.Client
	decoders sync.Pool

	mu       sync.Mutex
	producer *kafka.Producer // nil before the first post and after a failure
	routing  checkpoint.Routing
}

func newProducers(config worker.Config) (*producers, error) {
	if err := config.Decoding.Validate(); err != nil {
		return nil, err
	}
	client, err := kafka.NewClient(config.Kafka)
	if err != nil {
		return nil, err
	}
	p := &producers{client: client, topics: map[string]*topic{}}
	for _, name := range config.Kafka.Topics {
		p.topics[name] = &topic{name: name, client: client, decoders: sync.Pool{New: func() any {
			decoder, _ := consumer.NewDecoder(config.Decoding, name) // The options are valid.
			return decoder
		}}}
	}
	return p, nil
}

func (p *producers) close() {
	for _, t := range p.topics {
		t.mu.Lock()
		if t.producer != nil {
			t.producer.Close()
		}
		t.mu.Unlock()
	}
	p.client.Close()
}

// produce returns once Kafka has acknowledged the messages. A client that hangs up does not stop it halfway.
func (t *topic) produce(ctx context.Context, routing checkpoint.Routing, messages []kafka.Message) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	producer, err := t.open(ctx, routing)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	for i := 0; i < len(messages) && err == nil; i++ {
		err = producer.Send(ctx, messages[i])
	}
	if err == nil {
		err = producer.Flush(ctx)
	}
	if err != nil {
		t.drop(producer)
		return fmt.Errorf("some of the events may have been written, but Kafka did not acknowledge all; "+
			"send them again, with an event_id in each to mark repeats: %w", err)
	}
	return nil
}

// open returns a producer that puts users where the workers look for them.
func (t *topic) open(ctx context.Context, routing checkpoint.Routing) (*kafka.Producer, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.producer != nil && t.routing == routing {
		return t.producer, nil
	}
	producer, err := t.client.NewProducer(ctx, kafka.ProducerOptions{Topic: t.name, Partitioner: kafka.Partitioners[routing.Partitioner]})
	if err != nil {
		return nil, err
	}
	if t.producer != nil {
		time.AfterFunc(answerTimeout, t.producer.Close) // Posts under way still use it.
	}
	t.producer, t.routing = producer, routing
	return producer, nil
}

// drop ends a producer that has failed, so that what a client was told to send again does not arrive long after.
func (t *topic) drop(producer *kafka.Producer) {
	t.mu.Lock()
	if t.producer == producer {
		t.producer = nil
	}
	t.mu.Unlock()
	producer.Close()
}
