package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	fetchBytes = 4 << 20
	// longPoll is how long a broker holds a fetch for which it has nothing. A new record ends the wait at once.
	longPoll = 500 * time.Millisecond
	// busyPoll is how often idle partitions are asked while others wait for the reader.
	busyPoll = 50 * time.Millisecond
)

// fetcher reads all of a stream's partitions that one broker leads, with one request at a time.
type fetcher struct {
	*source
	address string
	wake    signal // a partition was added, or has room again
	link    *conn
	asked   []*partition
	request kmsg.FetchRequest // reused, with its slices
}

func (f *fetcher) run(ctx context.Context) {
	defer f.hangUp()
	for ctx.Err() == nil {
		request, led := f.plan()
		if !led {
			return
		}
		if len(f.asked) > 0 && (f.fetch(ctx, request) || request.MaxWaitMillis > 0) {
			continue
		}
		var poll <-chan time.Time
		if len(f.asked) > 0 {
			poll = time.After(busyPoll)
		}
		select {
		case <-f.wake:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

func (f *fetcher) hangUp() {
	if f.link != nil {
		_ = f.link.Close()
		f.link = nil
	}
}

// plan asks for every partition that has room. If the broker leads none any more, the fetcher retires.
func (f *fetcher) plan() (request *kmsg.FetchRequest, led bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	request = &f.request
	request.Default()
	request.Topics = request.Topics[:0]
	request.MinBytes, request.MaxBytes, request.IsolationLevel = 1, fetchBytes, readCommitted
	request.MaxWaitMillis = int32(longPoll.Milliseconds())
	f.asked = f.asked[:0]
	for _, p := range f.partitions {
		if p.leader != f.address || p.finished() {
			continue
		}
		led = true
		// A partition that is left out, or not yet known to be idle, must not wait behind a long poll.
		if f.isFull(p) || !p.fetched || p.err != nil {
			request.MaxWaitMillis = 0
		}
		if !f.isFull(p) {
			f.asked = append(f.asked, p)
		}
	}
	if !led {
		delete(f.fetchers, f.address)
	}
	// The broker fills its reply in this order, and lets only the first batch exceed the limits.
	slices.SortStableFunc(f.asked, func(a, b *partition) int { return cmp.Compare(a.served, b.served) })
	for _, p := range f.asked {
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.next.Topic {
			request.Topics = slices.Grow(request.Topics, 1)[:n+1]
			request.Topics[n] = kmsg.FetchRequestTopic{Topic: p.next.Topic, TopicID: p.wireID, Partitions: request.Topics[n].Partitions[:0]}
		}
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = int32(p.next.Partition), p.next.Offset, int32(f.partitionBytes)
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, wanted)
	}
	return request, led
}

// fetch makes one request, and reports whether it changed anything.
func (f *fetcher) fetch(ctx context.Context, request *kmsg.FetchRequest) (changed bool) {
	response, err := f.ask(ctx, request)
	if ctx.Err() != nil {
		return true
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.arrived.raise()
	if err != nil {
		f.hangUp()
		for _, p := range f.partitions {
			if p.leader == f.address && !p.finished() {
				f.fail(p, err)
			}
		}
		return true
	}
	f.fetches++
	for i := range response.Topics {
		topic := &response.Topics[i]
		for j := range topic.Partitions {
			if p := f.match(topic, topic.Partitions[j].Partition); p != nil {
				changed = f.accept(p, &topic.Partitions[j]) || changed
			}
		}
	}
	for _, p := range f.asked {
		p.dry = p.dry || !changed && response.ThrottleMillis == 0 && p.next.Offset < p.end
	}
	return changed
}

func (f *fetcher) ask(ctx context.Context, request *kmsg.FetchRequest) (response *kmsg.FetchResponse, err error) {
	if f.link == nil {
		if f.link, err = f.client.dial(ctx, f.address); err != nil {
			return nil, err
		}
	}
	if response, err = request.RequestWith(ctx, f.link); err != nil {
		return nil, err
	}
	return response, refusal(response.ErrorCode, nil, "fetch records")
}

// match finds the partition that a reply is about. Old brokers name the topic, and new ones give its id.
func (f *fetcher) match(topic *kmsg.FetchResponseTopic, number int32) *partition {
	for _, p := range f.asked {
		if p.next.Partition == int(number) && (topic.Topic == p.next.Topic || topic.Topic == "" && topic.TopicID == p.wireID) {
			return p
		}
	}
	return nil
}

// accept queues one partition's share of a reply, and reports whether that changed anything.
func (f *fetcher) accept(p *partition, fetched *kmsg.FetchResponseTopicPartition) (changed bool) {
	if fetched.ErrorCode != 0 {
		err := refusal(fetched.ErrorCode, nil, fmt.Sprintf("read %s at offset %d", p.next.place(), p.next.Offset))
		if kafkago.Error(fetched.ErrorCode) == kafkago.OffsetOutOfRange {
			err = passing{err} // until route has measured the gap
		}
		f.fail(p, err)
		return true
	}
	changed = !p.fetched || p.err != nil
	if len(fetched.RecordBatches) > 0 {
		if p.pending == nil {
			p.pending = newBuffer()
		}
		next, err := keepCommitted(p.pending, fetched, p.next)
		if next > p.next.Offset {
			p.next.Offset, p.served, p.dry, changed = next, f.fetches, false, true
		}
		if err != nil {
			f.fail(p, err)
			return true
		}
	}
	p.end, p.fetched, p.err, p.failures = fetched.LastStableOffset, true, nil, 0
	return changed
}
