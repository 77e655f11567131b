package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"

	kafkago "github.com/segmentio/kafka-go"
)

const (
	unknownEnd = -1
	// readAheadBytes is shared among a stream's partitions, within the two bounds below.
	readAheadBytes    = 8 << 20
	minPartitionBytes = 32 << 10
	maxPartitionBytes = 1 << 20
	// failuresToOvertake is how often in a row a partition may fail, which takes about
	// half a second, before the merge stops waiting for it.
	failuresToOvertake = 7
)

// partition is what the fetchers and the merger share, under source.mu.
type partition struct {
	next      Position // where the next fetch starts
	wireID    [16]byte
	until     int64
	end       int64
	delivered int64
	pending   *bytes.Buffer // checked batches that the merger has yet to take, or nil
	leader    string        // "" while it waits for route
	err       error         // why its latest fetch failed
	failures  int           // in a row
	fetched   bool          // a fetch has succeeded
	dry       bool          // the broker had nothing for it, though its end lies ahead
	served    int           // the fetch that last brought it data
}

func (p *partition) finished() bool { return p.next.Offset >= p.until }

// source keeps a stream's partitions supplied with raw batches.
type source struct {
	client         *Client
	partitions     []*partition
	bounded        bool
	partitionBytes int
	arrived        signal // to the merger
	unrouted       signal // to run

	mu       sync.Mutex
	fetchers map[string]*fetcher // by broker address
	fetches  int
	err      error // what ended the stream
}

func newSource(client *Client, partitions []*partition, bounded bool) *source {
	return &source{
		client: client, partitions: partitions, bounded: bounded,
		partitionBytes: min(max(readAheadBytes/max(len(partitions), 1), minPartitionBytes), maxPartitionBytes),
		arrived:        newSignal(),
		unrouted:       newSignal(),
		fetchers:       make(map[string]*fetcher),
	}
}

// run hands partitions to their leaders' fetchers, at first and after each failure.
func (s *source) run(ctx context.Context) {
	var fetching sync.WaitGroup
	defer fetching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var pause backoff
	for {
		for topic, partitions := range s.leaderless() {
			s.route(ctx, topic, partitions, &fetching)
		}
		select {
		case <-s.unrouted:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		over, recovered := s.err != nil, true
		for _, p := range s.partitions {
			recovered = recovered && p.failures <= 1
		}
		s.mu.Unlock()
		if recovered {
			pause = backoff{}
		}
		if over || !pause.wait(ctx) {
			return
		}
	}
}

func (s *source) leaderless() map[string][]*partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	byTopic := make(map[string][]*partition)
	for _, p := range s.partitions {
		if p.leader == "" && !p.finished() {
			byTopic[p.next.Topic] = append(byTopic[p.next.Topic], p)
		}
	}
	return byTopic
}

// route finds the leaders of partitions of one topic. No fetcher holds them, so only route changes them.
func (s *source) route(ctx context.Context, topic string, partitions []*partition, fetching *sync.WaitGroup) {
	found, failure := s.client.locate(ctx, topic)
	if errors.Is(failure, ErrNoTopic) {
		failure = passing{failure} // if it comes back, its id tells
	}
	failures := make([]error, len(partitions))
	for i, p := range partitions {
		failures[i] = failure
		if failure == nil && (p.next.replacedBy(found.Topic) || errors.Is(p.err, kafkago.OffsetOutOfRange)) {
			failures[i] = s.client.gapAt(ctx, found, p.next)
		}
	}
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, p := range partitions {
		leader, err := found.leader(p.next.Partition)
		if err = cmp.Or(failures[i], err); err != nil {
			s.fail(p, err)
			continue
		}
		p.leader, p.wireID, p.next.TopicID = leader, found.wireID, cmp.Or(found.ID, p.next.TopicID)
		if s.fetchers[leader] == nil {
			f := &fetcher{source: s, address: leader, wake: newSignal()}
			s.fetchers[leader] = f
			fetching.Go(func() { f.run(ctx) })
		}
		s.fetchers[leader].wake.raise()
	}
}

// fail takes a partition from its fetcher, and ends the stream unless the failure may pass. The caller holds mu.
func (s *source) fail(p *partition, err error) {
	p.leader, p.err = "", err
	p.failures++
	if !Temporary(err) && s.err == nil {
		s.err = err
	}
	s.unrouted.raise()
	s.arrived.raise()
}

// supply is what a partition has for the merger.
type supply struct {
	batches *bytes.Buffer // may be nil
	next    Position      // what follows them
	coming  bool          // more is known to be on its way
}

// take empties a partition's queue, which lets its fetcher go on.
func (s *source) take(p *partition) supply {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := supply{batches: p.pending, next: p.next}
	taken.next.Offset = min(p.next.Offset, p.until)
	if f := s.fetchers[p.leader]; f != nil && s.isFull(p) {
		f.wake.raise()
	}
	p.pending = nil
	switch {
	case s.err != nil || p.finished():
	case s.bounded:
		taken.coming = true
	default: // a partition that is down must not hold up the others
		taken.coming = p.failures < failuresToOvertake && !p.dry && (!p.fetched || p.next.Offset < p.end)
	}
	return taken
}

func (s *source) isFull(p *partition) bool {
	return p.pending != nil && p.pending.Len() >= s.partitionBytes/2
}

func (s *source) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// deliver notes how far the reader has come, and returns its lag.
func (s *source) deliver(positions []Position) (lag int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, p := range s.partitions {
		p.delivered = positions[i].Offset
		lag += p.lag()
	}
	return lag
}

func (p *partition) lag() int64 { return max(min(p.end, p.until)-p.delivered, 0) }

func (s *source) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Ready: true, Err: s.err}
	for _, p := range s.partitions {
		status.Ready = status.Ready && (p.fetched || p.finished())
		status.Err = cmp.Or(status.Err, p.err)
		status.Lag += p.lag()
	}
	status.Ready = status.Ready && status.Err == nil
	return status
}
