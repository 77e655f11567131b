package worker

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/publish"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot/checkpoint"
)

const (
	// With a lag of more than this many records, learning comes before publishing.
	farBehind = 20_000
	// lastCommitTime bounds the last checkpoint, and lastListsTime the lists after it.
	lastCommitTime = 20 * time.Second
	lastListsTime  = 5 * time.Second
	// ratingsExpected is the number of clicks after which a model of ratings says that it has had none.
	ratingsExpected = 100
)

// session is a share at work, from a rebalance or a reload to the next.
type session struct {
	worker     *Worker
	share      *share
	gen        *kafka.Generation
	publisher  *publish.Publisher
	stream     atomic.Pointer[stream]
	mayReroute bool
}

func newSession(w *Worker, sh *share, gen *kafka.Generation, mayReroute bool) *session {
	publisher := publish.New(publish.Config{
		Options: w.config.Lists, Client: w.redis, Engine: sh.engine, Owns: sh.owns, Leader: sh.leader(), Log: w.log,
	}, sh.served) // A rebalance may mean that a paused worker has woken and written old lists.
	return &session{worker: w, share: sh, gen: gen, publisher: publisher, mayReroute: mayReroute}
}

// open checks that the share is still current, and returns where the topics end.
func (s *session) open(ctx context.Context) (ends []kafka.Position, err error) {
	// A share that was kept through a rebalance may have been another worker's meanwhile.
	if err := s.pull(ctx); errors.Is(err, checkpoint.ErrFenced) {
		return nil, errors.Join(checkpoint.ErrSuperseded, err)
	} else if err != nil {
		return nil, err
	}
	return s.ends(ctx)
}

// run works until assigned ends or something fails. ctx is the worker's own life.
func (s *session) run(ctx, assigned context.Context, ends []kafka.Position) (err error) {
	w, sh := s.worker, s.share
	sh.served = true
	w.session.Store(s)
	defer w.session.Store(nil)
	w.monitor.enter(Running)

	group, working := errgroup.WithContext(assigned)
	group.Go(func() error { return s.learn(working, sh.own(ends)) })
	group.Go(func() error { return s.keep(working) })
	group.Go(func() error { s.publisher.Run(working); return nil })
	if !sh.lone() {
		group.Go(func() error { return s.awaitOthers(working, ends) })
	}
	if sh.leader() {
		group.Go(func() error { w.tidy(working); return nil })
	}
	if err = group.Wait(); errors.Is(err, context.Canceled) {
		err = nil
	}
	if errors.Is(err, checkpoint.ErrFenced) || errors.Is(err, checkpoint.ErrSuperseded) {
		return err
	}
	return errors.Join(err, s.finish(ctx.Err() != nil || err != nil && !errors.Is(err, errMisrouted)))
}

// ends returns where the topics' partitions end now.
func (s *session) ends(ctx context.Context) (ends []kafka.Position, err error) {
	for _, topic := range s.share.topics {
		all, err := s.worker.kafka.EndOffsets(ctx, topic.Name)
		if err != nil {
			return nil, err
		}
		ends = append(ends, all...)
	}
	return ends, nil
}

// own returns the positions that are in the share's partitions.
func (s *share) own(all []kafka.Position) []kafka.Position {
	return slices.DeleteFunc(slices.Clone(all), func(at kafka.Position) bool { return s.ledger.find(at.Topic, at.Partition) == nil })
}

// learn is the path of every event: take a batch, learn it, tell the publisher.
func (s *session) learn(ctx context.Context, ends []kafka.Position) error {
	in, l := newIntake(s.worker, s.share), s.share.ledger
	in.pull = func(ctx context.Context) error { return persist(ctx, func() error { return s.pull(ctx) }) }
	reached := func(end kafka.Position) bool { return l.find(end.Topic, end.Partition).position.Offset >= end.Offset }
	caughtUp := false
	checkCaughtUp := func() {
		if ends = slices.DeleteFunc(ends, reached); len(ends) == 0 && !caughtUp {
			caughtUp = true
			s.caughtUp(in.skipped)
		}
	}
	checkCaughtUp()
	needsRatings := models.NeedsRatings(s.share.engine.Options())
	return in.read(ctx, l.of(0, len(l.topics)), nil, s.stream.Store, func(b *batch) error {
		s.publisher.SetBehind(b.Lag > farBehind)
		if len(in.events) > 0 {
			s.publisher.Learned(time.UnixMilli(b.Records[0].Time))
		}
		checkCaughtUp()
		s.publisher.Throttle(ctx)
		if needsRatings {
			needsRatings = s.awaitRatings()
		}
		if present := s.share.routing.Partitioner; s.mayReroute && s.share.leader() && in.poll.records == pollSize && in.poll.winner(present) != present {
			return errMisrouted
		}
		return nil
	})
}

func (s *session) caughtUp(skipped int64) {
	if skipped > 0 {
		s.worker.log.Info("skipped events that the rebuild had learned", zap.Int64("records skipped", skipped))
	}
	if s.share.lone() {
		s.publisher.Complete()
	}
	s.publisher.CaughtUp()
}

// awaitOthers tells the publisher when all that other workers had to read at
// the start has arrived. Until then, a list of nobody may be of a user who is on their way.
func (s *session) awaitOthers(ctx context.Context, ends []kafka.Position) error {
	s.awaitCommitted(ctx, ends)
	err := persist(ctx, func() (err error) {
		ends, err = s.worker.kafka.EndOffsets(ctx, s.worker.forwardedTopic())
		return err
	})
	if s.awaitCommitted(ctx, s.share.own(ends)); err == nil && ctx.Err() == nil {
		s.publisher.Complete()
	}
	return err
}

func (s *session) awaitCommitted(ctx context.Context, ends []kafka.Position) {
	for _, end := range ends {
		for ctx.Err() == nil && s.share.peek(end.Partition).Offsets[end.Topic].Offset < end.Offset {
			sleep(ctx, pullEvery)
		}
	}
}

// awaitRatings says so if a model of ratings gets only clicks, and reports whether it is still waiting.
func (s *session) awaitRatings() bool {
	counts, advice := s.share.engine.Counts(), ""
	if counts.Ratings == 0 && counts.Events-counts.ItemUpdates-counts.Forgets >= ratingsExpected {
		advice = "it learns from ratings, and there have been only clicks; the default model learns from both"
	}
	s.worker.monitor.diagnose("model "+s.share.engine.Options().Model, advice)
	return counts.Ratings == 0
}

// finish takes the last checkpoint, and if the worker is stopping writes the last lists.
func (s *session) finish(stopping bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), lastCommitTime)
	defer cancel()
	commit := s.share.writer.CommitChanges
	err := s.checkpoint(ctx, commit)
	// Only waiting for other workers is worth it: what is not committed is simply read again.
	for retry := newBackoff(); errors.Is(err, checkpoint.ErrBehind) && ctx.Err() == nil; err = s.checkpoint(ctx, commit) {
		retry.wait(ctx)
	}
	if err != nil {
		s.worker.log.Warn("no last checkpoint; the events since the one before will be read again", zap.Error(err))
		if !stopping && !passing(err) {
			return err
		}
		return nil
	}
	if stopping {
		s.worker.log.Info("last checkpoint taken", zap.Int64("events", s.share.engine.Counts().Events))
		ctx, cancel := context.WithTimeout(context.Background(), lastListsTime)
		defer cancel()
		if err := s.publisher.Finish(ctx); err != nil {
			s.worker.log.Warn("some lists are left for the next start", zap.Error(err))
		}
	}
	return nil
}
