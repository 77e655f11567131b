package kafka_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/freshet/consumer/kafka"
)

// member follows a group as a worker does.
type member struct {
	*rig
	latest atomic.Pointer[kafka.Generation]
	leave  func()
}

func (r *rig) join(options kafka.GroupOptions) *member {
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	m := &member{rig: r, leave: func() { cancel(); running.Wait() }}
	r.t.Cleanup(m.leave)
	running.Go(func() {
		group := r.client.NewGroup(options)
		defer group.Close()
		for ctx.Err() == nil {
			if generation, err := group.Next(ctx); err == nil {
				m.latest.Store(generation)
				select {
				case <-generation.Done():
				case <-ctx.Done():
				}
			} else if !kafka.Temporary(err) && ctx.Err() == nil {
				r.t.Errorf("join: %v", err)
			}
		}
	})
	return m
}

// await returns the member's generation once the group has that many members.
func (m *member) await(members int) (generation *kafka.Generation) {
	m.t.Helper()
	m.eventually("a settled group", func() bool {
		generation = m.latest.Load()
		return generation != nil && generation.Members == members && generation.Context().Err() == nil
	})
	return generation
}

func (r *rig) awaitEnd(generation *kafka.Generation) {
	r.t.Helper()
	select {
	case <-generation.Done():
	case <-r.ctx.Done():
	}
	r.check(r.ctx.Err())
}

// shares waits until the members are in one generation, which deals out so many numbers, each once.
func (r *rig) shares(numbers int, members ...*member) (shares [][]int) {
	r.t.Helper()
	r.eventually("one generation with every partition", func() bool {
		shares = nil
		id := members[0].await(len(members)).ID
		for _, m := range members {
			if generation := m.await(len(members)); generation.ID == id {
				shares = append(shares, generation.Partitions)
			}
		}
		return len(shares) == len(members) && len(slices.Concat(shares...)) >= numbers
	})
	all := slices.Sorted(slices.Values(slices.Concat(shares...)))
	if len(all) != numbers || len(slices.Compact(slices.Clone(all))) != numbers || all[numbers-1] != numbers-1 {
		r.t.Fatalf("got shares %v, want each of %d numbers once", shares, numbers)
	}
	return shares
}

func sizes(shares [][]int) (sizes []int) {
	for _, share := range shares {
		sizes = append(sizes, len(share))
	}
	return slices.Sorted(slices.Values(sizes))
}

func wantSubset(t *testing.T, part, whole []int) {
	t.Helper()
	if slices.ContainsFunc(part, func(number int) bool { return !slices.Contains(whole, number) }) {
		t.Errorf("got %v, want only numbers of %v: partitions moved without need", part, whole)
	}
}

func TestGroupDealsNumbersEvenlyAndStickily(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	wide := rigOn(t, r.options.Brokers, 7, nil)
	r = r.with(func(o *kafka.Options) { o.Topics = []string{r.topic, wide.topic} })
	options := kafka.GroupOptions{Name: r.topic}

	a, b := r.join(options), r.join(options)
	two := r.shares(7, a, b)
	wantEqual(t, "sizes", sizes(two), []int{3, 4})

	c := r.join(options)
	three := r.shares(7, a, b, c)
	wantEqual(t, "sizes", sizes(three), []int{2, 2, 3})
	wantSubset(t, three[0], two[0])
	wantSubset(t, three[1], two[1])

	a.leave()
	rest := r.shares(7, b, c)
	wantSubset(t, three[1], rest[0])
	wantSubset(t, three[2], rest[1])

	must(r.client.GrowTopic(r.ctx, r.topic, 10))
	wantEqual(t, "sizes", sizes(r.shares(10, b, c)), []int{5, 5})
	wantEqual(t, "topics", b.await(2).Topics, must(r.client.Topics(r.ctx)))
}

func TestStandbyTakesOverOnlyWhenTheActiveMemberLeaves(t *testing.T) {
	t.Parallel()
	r := newRig(t, 4)
	options := kafka.GroupOptions{Name: r.topic, Exclusive: true}
	active := r.join(options)
	active.await(1)
	b, c := r.join(options), r.join(kafka.GroupOptions{Name: r.topic})
	wantEqual(t, "the first member's share", r.shares(4, active, b, c)[0], []int{0, 1, 2, 3})
	active.leave()
	wantEqual(t, "sizes", sizes(r.shares(4, b, c)), []int{0, 4})
}

func TestGroupWaitsForReleaseBeyondTheSessionTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	group := r.client.NewGroup(kafka.GroupOptions{Name: r.topic})
	defer group.Close()
	first := must(group.Next(r.ctx))
	newcomer := r.join(kafka.GroupOptions{Name: r.topic})
	r.awaitEnd(first)
	time.Sleep(r.options.SessionTimeout + 500*time.Millisecond)
	if got := newcomer.latest.Load(); got != nil {
		t.Fatalf("the newcomer got partitions %v before the release", got.Partitions)
	}
	r.write(1, "a", "b")
	r.check(first.CommitOffsets(r.ends()))
	first.Release()
	wantEqual(t, "the newcomer's share", newcomer.await(2).Partitions, []int{1})

	request := kmsg.OffsetFetchRequest{Group: r.topic, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: r.topic, Partitions: []int32{1}}}}
	if got := must(request.RequestWith(r.ctx, r.peer())).Topics[0].Partitions[0].Offset; got != 2 {
		t.Errorf("got committed offset %d, want 2", got)
	}
}

func TestCloseLeavesTheGroup(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1).with(func(o *kafka.Options) { o.SessionTimeout = 5 * time.Minute })
	group := r.client.NewGroup(kafka.GroupOptions{Name: r.topic})
	generation := must(group.Next(r.ctx))
	group.Close()
	r.awaitEnd(generation)
	described := must((&kmsg.DescribeGroupsRequest{Groups: []string{r.topic}}).RequestWith(r.ctx, r.peer()))
	if got := len(described.Groups[0].Members); got != 0 {
		t.Errorf("got %d members after Close, want 0", got)
	}
	if _, err := group.Next(r.ctx); !errors.Is(err, kafka.ErrClosed) {
		t.Errorf("got %v after Close, want ErrClosed", err)
	}
}

func TestCutOffMemberLosesItsShareAndComesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	far, proxy := r.proxied()
	a, b := r.join(kafka.GroupOptions{Name: r.topic}), far.join(kafka.GroupOptions{Name: r.topic})
	r.shares(2, a, b)
	before := b.await(2)
	proxy.Cut()
	r.awaitEnd(before)
	r.shares(2, a)
	proxy.Heal()
	r.shares(2, a, b)
	proxy.Stall()
	b.leave() // must return without an answer
}

func TestGroupNamesAMissingTopicAndDoesNotCreateIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	late := r.topic + "-late"
	r = r.with(func(o *kafka.Options) { o.Topics = []string{r.topic, late} })
	group := r.client.NewGroup(kafka.GroupOptions{Name: r.topic})
	defer group.Close()
	_, err := group.Next(r.ctx)
	wantError(t, err, false, `no such topic "`+late)
	must(r.client.CreateTopic(r.ctx, late, 3, nil))
	wantEqual(t, "partitions", must(group.Next(r.ctx)).Partitions, []int{0, 1, 2})
}

func TestRefusedSessionTimeoutNamesTheFlag(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1).with(func(o *kafka.Options) { o.SessionTimeout = time.Hour })
	group := r.client.NewGroup(kafka.GroupOptions{Name: r.topic})
	defer group.Close()
	_, err := group.Next(r.ctx)
	wantError(t, err, false, "--session-timeout")
}
