package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/heap"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

// defaultPartitioner is that of `freshet send` and of Java producers.
const defaultPartitioner = "murmur2"

// Partitioner is the [checkpoint.Partitioner] of every model that a worker stores.
func Partitioner(routing checkpoint.Routing, user string) int {
	if routing.Homes == 1 {
		return 0
	}
	partitioner := kafka.Partitioners[routing.Partitioner]
	if partitioner == nil {
		partitioner = kafka.Partitioners[defaultPartitioner]
	}
	return partitioner(user, routing.Homes)
}

// errMisrouted ends a session whose producers turn out to key by user with
// another partitioner. Taking theirs makes forwarding needless.
var errMisrouted = errors.New("the stream is keyed for another partitioner")

// poll counts the records that each partitioner would have put where they are.
type poll struct {
	records int
	votes   map[string]int
}

func (p *poll) add(user string, partition, partitions int) {
	if p.votes == nil {
		p.votes = map[string]int{}
	}
	p.records++
	for name, partitioner := range kafka.Partitioners {
		if partitioner(user, partitions) == partition {
			p.votes[name]++
		}
	}
}

// winner returns the partitioner that nearly all records follow, or else the present one.
func (p *poll) winner(present string) string {
	const enough = 20
	for name, votes := range p.votes {
		if p.records >= enough && votes*10 >= p.records*9 && p.votes[present]*10 < p.records*8 {
			return name
		}
	}
	return present
}

// rerouteWait is how long a worker waits for the leader to take the partitioner
// that it would. Going on sooner would end a regrouping under way, every time.
func rerouteWait(userBytes int64) time.Duration {
	const slowestBytesASecond = 10 << 20
	return time.Duration(20+userBytes/slowestBytesASecond) * time.Second
}

// agreeRouting returns the routing under which to claim. There is a home for
// each partition of the widest topic, and the leader alone changes the routing.
func (w *Worker) agreeRouting(ctx context.Context, gen *kafka.Generation) (checkpoint.Routing, error) {
	widest := slices.MaxFunc(gen.Topics, func(a, b kafka.Topic) int { return a.Partitions - b.Partitions })
	stored, err := w.stored(ctx)
	if err != nil {
		return checkpoint.Routing{}, err
	}
	want := checkpoint.Routing{Homes: widest.Partitions, Partitioner: defaultPartitioner}
	fits := stored.Routing.Homes == want.Homes
	if fits && (want.Homes == 1 || len(gen.Partitions) == want.Homes) {
		return stored.Routing, nil
	}
	if kafka.Partitioners[stored.Routing.Partitioner] != nil {
		want.Partitioner = stored.Routing.Partitioner
	}
	votes, err := w.sample(ctx, widest)
	if err != nil {
		return want, err
	}
	if want.Partitioner = votes.winner(want.Partitioner); want == stored.Routing {
		return want, nil
	}
	if gen.Partitions[0] == 0 {
		if stored.Sequence == 0 {
			return want, nil
		}
		return want, w.reroute(ctx, stored.Routing, want, gen)
	}
	for before, start := stored.Routing, time.Now(); ctx.Err() == nil; sleep(ctx, 100*time.Millisecond) {
		if stored, err = w.stored(ctx); err != nil {
			return want, err
		}
		if stored.Routing.Homes == want.Homes && (stored.Routing != before || time.Since(start) > rerouteWait(stored.UserBytes)) {
			return stored.Routing, nil
		}
	}
	return want, ctx.Err()
}

// sample polls the latest records of a topic.
func (w *Worker) sample(ctx context.Context, topic kafka.Topic) (votes poll, err error) {
	const depth = 200
	if topic.Partitions == 1 {
		return votes, nil
	}
	from, err := w.kafka.FirstOffsets(ctx, topic.Name)
	if err != nil {
		return votes, err
	}
	until, err := w.kafka.EndOffsets(ctx, topic.Name)
	if err != nil {
		return votes, err
	}
	from, until = from[:topic.Partitions], until[:topic.Partitions]
	for i := range from {
		from[i].Offset = max(from[i].Offset, until[i].Offset-depth)
	}
	decoder, err := consumer.NewDecoder(w.config.Decoding, topic.Name)
	if err != nil {
		return votes, err
	}
	stream, err := kafka.NewStream(w.kafka, kafka.StreamOptions[struct{}]{From: from, Until: until})
	if err != nil {
		return votes, err
	}
	defer stream.Close()
	for {
		batch, err := stream.Next(ctx)
		if _, gap := errors.AsType[*kafka.GapError](err); gap || errors.Is(err, io.EOF) {
			return votes, nil
		}
		if err != nil {
			return votes, err
		}
		for _, record := range batch.Records {
			var ev online.Event
			if decoder.Decode(record.Value, 0, &ev) == nil && ev.User != "" {
				votes.add(ev.User, record.Partition, topic.Partitions)
			}
		}
	}
}

// reroute stores the model under a new routing.
func (w *Worker) reroute(ctx context.Context, from, to checkpoint.Routing, gen *kafka.Generation) error {
	w.log.Info("regrouping users", zap.Int("partitions", to.Homes), zap.String("partitioner", to.Partitioner))
	defer heap.Free() // Regrouping loads the whole model.
	if from.Homes > 1 {
		if err := w.settle(ctx, from, gen); err != nil {
			return fmt.Errorf("settle forwarded records: %w", err)
		}
	}
	return w.store.Reroute(ctx, to, Partitioner, ScratchEngine)
}

// settle leaves nothing in flight between homes, since marks mean nothing once
// users have moved. Alone with all homes, it learns what was forwarded, and
// reads each partition as far as any home has been given it.
func (w *Worker) settle(ctx context.Context, routing checkpoint.Routing, gen *kafka.Generation) error {
	if _, err := w.kafka.Topic(ctx, w.forwardedTopic()); err != nil {
		if errors.Is(err, kafka.ErrNoTopic) {
			return nil
		}
		return err
	}
	homes := make([]int, routing.Homes)
	for i := range homes {
		homes[i] = i
	}
	sh, err := w.open(ctx, routing, homes, gen)
	if err != nil {
		return err
	}
	defer sh.close()
	var sources []*source
	var until []kafka.Position
	for _, s := range sh.ledger.events() {
		if end := s.position; s.ahead > s.place(end.Offset) {
			end.Offset = int64(s.ahead - s.place(0))
			sources, until = append(sources, s), append(until, end)
		}
	}
	if err := newIntake(w, sh).readUntil(ctx, sources, until); err != nil {
		return err
	}
	_, err = sh.commit(ctx, sh.writer.CommitChanges)
	return err
}
