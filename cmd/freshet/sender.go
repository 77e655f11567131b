package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
)

// sendPatience is how long Kafka may refuse writes before sending ends.
const sendPatience = 30 * time.Second

// sender produces events to one topic, each keyed by its user or else its item.
type sender struct {
	*kafka.Producer
	pace    pace
	sent    int64
	message kafka.Message
}

func newSender(ctx context.Context, client *kafka.Client, topic string) (*sender, error) {
	producer, err := client.NewProducer(ctx, kafka.ProducerOptions{Topic: topic, GiveUpAfter: sendPatience})
	return &sender{Producer: producer}, err
}

func (s *sender) send(ctx context.Context, events []online.Event) error {
	for i := range events {
		ev, m := &events[i], &s.message
		if err := s.pace.wait(ctx, ev.Time); err != nil {
			return err
		}
		m.Key, m.Value = append(m.Key[:0], cmp.Or(ev.User, ev.Item)...), consumer.AppendJSON(m.Value[:0], ev)
		if err := s.Send(ctx, *m); err != nil {
			return err
		}
		s.sent++
	}
	return nil
}

// finish waits for Kafka's acknowledgements, even after a failure, so that the error can say where to go on.
func (s *sender) finish(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*sendPatience)
	defer cancel()
	if err := s.Flush(ctx); err != nil {
		return fmt.Errorf("some of the first %s events may not have reached Kafka: %w", count(s.sent), err)
	}
	if failure != nil {
		return fmt.Errorf("stopped after sending %s events: %w", count(s.sent), failure)
	}
	return nil
}

// pace holds events back to a multiple of real time, and to a number a second. 0 is no limit.
type pace struct {
	speed, rate float64

	due    time.Time // of the latest event
	latest int64     // event time
}

// catchUp is the most lost time that a burst makes good.
const catchUp = time.Second

func (p *pace) wait(ctx context.Context, at int64) error {
	if p.speed == 0 && p.rate == 0 {
		return nil
	}
	now := time.Now()
	if p.due.IsZero() {
		p.due = now
	} else {
		var seconds float64
		if p.rate > 0 {
			seconds = 1 / p.rate
		}
		if p.speed > 0 && p.latest != 0 {
			seconds = max(seconds, float64(at-p.latest)/1000/p.speed)
		}
		p.due = now.Add(max(p.due.Sub(now)+time.Duration(seconds*float64(time.Second)), -catchUp))
	}
	p.latest = max(p.latest, at)
	return sleep(ctx, p.due.Sub(now))
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}
