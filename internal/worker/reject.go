package worker

import (
	"context"
	"errors"
	"fmt"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
)

func placeOf(record *kafka.Record) consumer.Place {
	return consumer.Place{Source: record.Topic, Partition: record.Partition, Offset: record.Offset}
}

// reject counts a record that gave no event, and keeps it with its place and reason.
func (in *intake) reject(ctx context.Context, record *kafka.Record, r *consumer.Rejection) error {
	at := placeOf(record)
	if letters := in.share.deadLetters; letters != nil && !r.Ignored() {
		message := kafka.Message{Key: record.Key, Value: record.Value, Headers: []kafka.Header{
			{Key: "freshet-reason", Value: []byte(r.Reason)},
			{Key: "freshet-message", Value: []byte(r.Message)},
			{Key: "freshet-place", Value: []byte(at.String())},
		}}
		err := letters.Send(ctx, message)
		if errors.Is(err, kafka.ErrTooLarge) {
			// The headers say where to find the rest.
			message.Key, message.Value = nil, []byte(r.Excerpt)
			err = letters.Send(ctx, message)
		}
		if err != nil {
			return fmt.Errorf("--dead-letter-topic: %w", err)
		}
	}
	in.share.ledger.homes[record.Partition].tally.Reject(r, at)
	in.worker.monitor.reject(r, at)
	return nil
}

func (w *Worker) openDeadLetters(ctx context.Context, sh *share) (err error) {
	name := w.config.DeadLetterTopic
	if name == "" {
		return nil
	}
	if _, err = w.kafka.Topic(ctx, name); errors.Is(err, kafka.ErrNoTopic) {
		_, err = w.kafka.CreateTopic(ctx, name, 1, nil)
	}
	if err == nil {
		sh.deadLetters, err = w.kafka.NewProducer(ctx, kafka.ProducerOptions{Topic: name})
	}
	if err != nil {
		return fmt.Errorf("--dead-letter-topic: %w", err)
	}
	return nil
}

// topicWatch looks out for a topic that is wrong as a whole, until it has given one event with a user.
type topicWatch struct {
	sound    bool
	judgedAt int64
	tally    consumer.Tally
}

// diagnoseAfter is the number of records on which a topic is first judged.
const diagnoseAfter = 10

func (in *intake) watch(d *decoded, record *kafka.Record) {
	t := &in.topics[d.topic]
	if t.sound {
		return
	}
	if d.rejection != nil {
		t.tally.Reject(d.rejection, placeOf(record))
	} else {
		t.tally.Accept([]online.Event{d.event})
		t.sound = d.event.User != ""
	}
	if seen := t.tally.Accepted + t.tally.Rejected; t.sound || seen >= max(diagnoseAfter, 2*t.judgedAt) {
		t.judgedAt = seen
		in.worker.monitor.diagnose(record.Topic, t.tally.Diagnosis())
	}
}
