package kafka

import (
	"context"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Generation is one member's share of the partitions between two rebalances.
// When Done, finish with them and call Release: the group waits up to a minute
// for that. A member that Kafka cannot reach is not waited for, so writes that
// must have one owner need a fence of their own.
type Generation struct {
	ID int
	// Partitions holds the member's partition numbers, sorted. It has these of
	// every topic that has that many. A member that stands by has none.
	Partitions []int
	// Topics describes the topics of the options. The generation ends when one grows or is replaced.
	Topics []Topic
	// Committed holds the offsets that the group has committed for those partitions, where it has any.
	Committed []Position
	// Members counts the group's members just after the rebalance, or is 0 if unknown.
	Members int

	group        *Group
	joined       *kafkago.Generation
	ctx, held    context.Context
	end, release context.CancelFunc
}

// Context ends when the generation does.
func (g *Generation) Context() context.Context { return g.ctx }

// Done is closed when the generation ends.
func (g *Generation) Done() <-chan struct{} { return g.ctx.Done() }

// Release ends the generation and lets the group move on. It may be called more than once.
func (g *Generation) Release() {
	g.end()
	g.release()
}

// CommitOffsets shows lag tools how far the member has come; no stream starts
// from them. It works until Release.
func (g *Generation) CommitOffsets(positions []Position) error {
	offsets := make(map[string]map[int]int64)
	for _, p := range positions {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = make(map[int]int64)
		}
		offsets[p.Topic][p.Partition] = p.Offset
	}
	if err := g.joined.CommitOffsets(offsets); err != nil {
		return g.group.explain(err, "commit offsets to")
	}
	return nil
}

// hold keeps kafka-go from joining again until Release. kafka-go stops its
// heartbeats when it hears of a rebalance, so hold takes them over: otherwise
// a last checkpoint could not take longer than the session timeout.
func (g *Generation) hold(live context.Context) {
	select {
	case <-live.Done():
		g.end()
	case <-g.held.Done():
	}
	heartbeats := time.NewTicker(g.group.heartbeatInterval())
	defer heartbeats.Stop()
	for {
		select {
		case <-g.held.Done():
			return
		case <-heartbeats.C:
			// No answer could change anything: the generation is over already.
			_, _ = g.group.ask(g.held, &kmsg.HeartbeatRequest{Group: g.group.name, Generation: g.joined.ID, MemberID: g.joined.MemberID})
		}
	}
}

// watchTopics ends the generation when a topic changes. The leader also compares
// with what it dealt, or a partition added during the rebalance would stay unread.
func (g *Generation) watchTopics(known []Topic, dealt map[string]int) {
	defer g.end()
	if dealt != nil && slices.ContainsFunc(known, func(t Topic) bool { return t.Partitions != dealt[t.Name] }) {
		return
	}
	checks := time.NewTicker(2 * g.group.heartbeatInterval())
	defer checks.Stop()
	for {
		select {
		case <-g.ctx.Done():
			return
		case <-checks.C:
			// A missing topic is waited out: joining again would ask the broker to create it.
			if topics, err := g.group.client.Topics(g.ctx); err == nil && !slices.Equal(topics, known) {
				return
			}
		}
	}
}
