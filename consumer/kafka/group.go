package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// releaseTimeout is how long the group waits for a member to release an ended generation.
	releaseTimeout = 60 * time.Second
	rejoinBackoff  = 500 * time.Millisecond
	// leaveTimeout bounds each of the two ways in which Close tries to leave.
	leaveTimeout = time.Second
)

// GroupOptions names a consumer group on the topics of the client's options.
type GroupOptions struct {
	Name string
	// Exclusive gives one member every partition while the others stand by.
	// It holds for the group as long as any member asks for it.
	Exclusive bool
}

// Group is a membership of a consumer group. It only learns which partitions
// are this member's: reading them is a Stream's job. Its methods are for one goroutine.
type Group struct {
	client   *Client
	name     string
	balancer *balancer
	members  *kafkago.ConsumerGroup // nil until the topics were first found
	current  *Generation
	pause    backoff
	life     context.Context // of its connections
	end      context.CancelFunc
	running  sync.WaitGroup
}

// NewGroup prepares a membership. The first call of Next joins.
func (c *Client) NewGroup(options GroupOptions) *Group {
	g := &Group{client: c, name: options.Name, balancer: &balancer{claim: claim{Exclusive: options.Exclusive}}}
	g.life, g.end = context.WithCancel(context.Background())
	return g
}

// Next releases the previous generation and waits for the next. It may be
// called again after any error, and then pauses by itself; that is worth doing
// after a Temporary one or ErrNoTopic.
func (g *Group) Next(ctx context.Context) (*Generation, error) {
	if g.life.Err() != nil {
		return nil, ErrClosed
	}
	if g.current != nil {
		g.current.Release()
	}
	generation, err := g.join(ctx)
	if err != nil {
		if g.pause.wait(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, err
	}
	g.current, g.pause = generation, backoff{}
	return generation, nil
}

func (g *Group) join(ctx context.Context) (*Generation, error) {
	// With a topic missing, kafka-go would assign nothing, say nothing, and ask the broker to create it.
	if _, err := g.client.Topics(ctx); err != nil {
		return nil, err
	}
	if g.members == nil {
		options := g.client.options
		members, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
			ID: g.name, Brokers: options.Brokers, Topics: options.Topics,
			Dialer:            &kafkago.Dialer{ClientID: clientID, DialFunc: g.dial},
			GroupBalancers:    []kafkago.GroupBalancer{g.balancer},
			SessionTimeout:    options.SessionTimeout,
			HeartbeatInterval: g.heartbeatInterval(),
			RebalanceTimeout:  releaseTimeout,
			JoinGroupBackoff:  rejoinBackoff,
			Timeout:           options.Timeout,
		})
		if err != nil {
			return nil, fmt.Errorf("join group %q: %w", g.name, err)
		}
		g.members = members
	}
	for began := time.Now(); ; {
		joined, err := g.members.Next(ctx)
		if err == nil {
			return g.begin(ctx, joined)
		}
		// Passing refusals are routine in a rebalance and on a new cluster. Only lasting ones are news.
		err = g.explain(err, "join")
		if _, refused := errors.AsType[codeError](err); !refused || !Temporary(err) || time.Since(began) > g.client.options.Timeout {
			return nil, err
		}
	}
}

// heartbeatInterval is also how soon a member hears of a rebalance.
func (g *Group) heartbeatInterval() time.Duration {
	return min(g.client.options.SessionTimeout/10, time.Second)
}

// dialError carries this package's own verdict through kafka-go.
type dialError struct{ error }

// dial gives kafka-go a connection that is already secured, and that Close can interrupt.
func (g *Group) dial(_ context.Context, _, address string) (net.Conn, error) {
	link, err := g.client.dial(g.life, address)
	if err != nil {
		return nil, dialError{err}
	}
	return watchedConn{link.Conn, context.AfterFunc(g.life, func() { _ = link.Close() })}, nil
}

type watchedConn struct {
	net.Conn
	unwatch func() bool
}

func (c watchedConn) Close() error {
	c.unwatch()
	return c.Conn.Close()
}

func (g *Group) explain(err error, verb string) error {
	action := fmt.Sprintf("%s group %q", verb, g.name)
	if failure, ok := errors.AsType[dialError](err); ok {
		return failure.error
	}
	if code, ok := errors.AsType[kafkago.Error](err); ok {
		return refusal(int16(code), nil, action)
	}
	return passingf("%s: %w", action, err)
}

func (g *Group) begin(ctx context.Context, joined *kafkago.Generation) (*Generation, error) {
	generation := &Generation{ID: int(joined.ID), group: g, joined: joined}
	generation.ctx, generation.end = context.WithCancel(g.life)
	generation.held, generation.release = context.WithCancel(g.life)
	for topic, assigned := range joined.Assignments {
		for _, partition := range assigned {
			generation.Partitions = append(generation.Partitions, partition.ID)
			if partition.Offset >= 0 {
				generation.Committed = append(generation.Committed, Position{Topic: topic, Partition: partition.ID, Offset: partition.Offset})
			}
		}
	}
	slices.Sort(generation.Partitions)
	generation.Partitions = slices.Compact(generation.Partitions)
	dealt := g.balancer.settle(generation.ID, generation.Partitions)
	joined.Start(generation.hold)
	g.current = generation

	var err error
	if generation.Topics, err = g.client.Topics(ctx); err != nil {
		generation.Release()
		return nil, err
	}
	generation.Members = g.countMembers(ctx)
	topics := slices.Clone(generation.Topics)
	g.running.Go(func() { generation.watchTopics(topics, dealt) })
	return generation, nil
}

// countMembers returns 0 if the coordinator does not say.
func (g *Group) countMembers(ctx context.Context) int {
	response, err := g.ask(ctx, &kmsg.DescribeGroupsRequest{Groups: []string{g.name}})
	if described, ok := response.(*kmsg.DescribeGroupsResponse); err == nil && ok && len(described.Groups) == 1 {
		return len(described.Groups[0].Members)
	}
	return 0
}

// ask sends the group's coordinator a request that kafka-go's group has no way to send.
func (g *Group) ask(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	found, err := (&kmsg.FindCoordinatorRequest{CoordinatorKey: g.name}).RequestWith(ctx, anyBroker{g.client})
	if err == nil {
		err = refusal(found.ErrorCode, found.ErrorMessage, "find the group's coordinator")
	}
	if err != nil {
		return nil, err
	}
	return broker{g.client, hostPort(found.Host, found.Port)}.Request(ctx, request)
}

// Close releases the generation and leaves the group, so that the others take
// over at once. If Kafka does not answer, it gives up within two seconds.
func (g *Group) Close() {
	defer g.running.Wait()
	defer g.end()
	if g.members == nil || g.life.Err() != nil {
		return
	}
	giveUp := time.AfterFunc(leaveTimeout, g.end)
	defer giveUp.Stop()
	// kafka-go must hear of the closing before the release, or it would join again.
	closed := make(chan struct{})
	go func() {
		_ = g.members.Close() // always nil
		close(closed)
	}()
	if g.current != nil {
		<-g.current.Done()
		g.current.Release()
	}
	<-closed
	if g.current != nil {
		// kafka-go does not leave if it was interrupted in a rebalance. If this fails too, the session times out.
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		_, _ = g.ask(ctx, &kmsg.LeaveGroupRequest{Group: g.name, MemberID: g.current.joined.MemberID})
	}
}
