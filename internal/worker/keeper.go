package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

const (
	// pullEvery is how often a worker looks for others' commits, and for a promotion.
	pullEvery = 250 * time.Millisecond
	flushTime = 10 * time.Second
	tidyEvery = 2 * time.Minute
)

// keep checkpoints the share, and takes in what other workers commit.
func (s *session) keep(ctx context.Context) error {
	w, sh := s.worker, s.share
	// A commit that is cut short has to be done again by finish.
	lasting, cancel := outlive(ctx, lastCommitTime)
	defer cancel()
	every := sh.interval(w.config.CheckpointEvery)
	plan, listed, retry := firstSchedule(time.Now(), every), sh.listed(), newBackoff()
	keepsUp := false
	for sleep(ctx, min(every, pullEvery)); ctx.Err() == nil; sleep(ctx, min(pullEvery, time.Until(plan.due(keepsUp)))) {
		if stream := s.stream.Load(); stream != nil {
			status := stream.Status()
			w.monitor.note(streamHealth, status.Err)
			keepsUp = status.Ready && status.Lag <= farBehind
		}
		var err error
		// Other workers have lists to strip of an item that is withdrawn here.
		if now, listing := time.Now(), sh.listed(); now.After(plan.due(keepsUp)) || !sh.lone() && listing != listed {
			commit := committer(sh.writer.Commit)
			if sh.lone() { // Other workers would be waiting for their turn.
				commit = commit.givingWay(ctx, s.publisher.Pressed, now.Add(every/2))
			}
			if err = s.checkpoint(lasting, commit); err == nil {
				every = sh.interval(w.config.CheckpointEvery)
				plan, listed = scheduleAfter(now, time.Since(now), every, sh.lone()), sh.listed()
				w.monitor.note(storeHealth, nil)
			}
		} else {
			err = s.pull(lasting)
		}
		switch {
		case err == nil:
			retry.reset()
		case passing(err):
			if !errors.Is(err, checkpoint.ErrBehind) {
				s.publisher.Lost()
			}
			w.monitor.note(storeHealth, err)
			retry.wait(ctx)
			plan = schedule{} // at once
		default:
			return err
		}
	}
	return nil
}

// interval is the time until the next checkpoint. Checkpoints are how several
// workers share what they learn of items, so they come sooner while that is
// cheap. Each worker loads what all the others write, and a longer wait saves
// writing the same rows again.
func (s *share) interval(longest time.Duration) time.Duration {
	const soonest, latest, cheapBytesASecond = 2 * time.Second, 5 * time.Second, 1 << 20
	if s.lone() {
		return longest
	}
	allBytes := float64(s.itemBytes) * float64(s.routing.Homes) / float64(len(s.homes))
	return min(longest, latest, max(soonest, time.Duration(allBytes/cheapBytesASecond*float64(time.Second))))
}

// listed changes whenever an item is withdrawn or returns.
func (s *share) listed() uint64 {
	withdrawals, returns := s.engine.CatalogMoves()
	return withdrawals + returns
}

func (s *session) pull(ctx context.Context) error { return s.repairLoss(s.share.pull(ctx)) }

func (s *session) repairLoss(err error) error {
	if errors.Is(err, checkpoint.ErrStateLost) {
		s.publisher.Lost()
	}
	return err
}

// committer is one of the writer's two ways to commit.
type committer func(context.Context, checkpoint.Take) (checkpoint.Result, error)

func (s *session) checkpoint(ctx context.Context, commit committer) error {
	at, err := s.share.commit(ctx, commit)
	if err != nil {
		return s.repairLoss(err)
	}
	if len(at) > 0 {
		if err := s.gen.CommitOffsets(at); err != nil {
			s.worker.log.Debug("Kafka did not take the offsets, which are only for lag tools", zap.Error(err))
		}
	}
	return nil
}

// pull takes in what other workers have committed.
func (s *share) pull(ctx context.Context) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.writer.Pull(ctx)
	return s.reportLoss(err)
}

// peek returns what is committed of any home, as far as this share has heard.
func (s *share) peek(home int) checkpoint.Home {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.writer.Peek(home)
}

// reportLoss turns the news that Redis has lost data into a reason to commit again.
func (s *share) reportLoss(err error) error {
	if !errors.Is(err, checkpoint.ErrStateLost) {
		return err
	}
	s.monitor.warn(err.Error() + "; writing the model and the lists again")
	return fmt.Errorf("%w; %w", err, checkpoint.ErrBehind)
}

// commit stores the model and the ledger together. It returns the event
// topics' positions, or nothing if nothing had changed.
func (s *share) commit(ctx context.Context, commit committer) (at []kafka.Position, err error) {
	// Waiting for Kafka here, before the turn, keeps the wait within it short.
	if err := s.flush(ctx); err != nil {
		return nil, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	start := time.Now()
	result, err := commit(ctx, func(opts online.CutOptions) (checkpoint.Cut, checkpoint.Progress) {
		progress := checkpoint.Progress{Items: s.engine.ItemCount()}
		s.mu.Lock()
		defer s.mu.Unlock()
		defer s.monitor.pausedSince(time.Now())
		progress.Changed, progress.Users = s.engine.Changed(), s.engine.UserCount()
		progress.Homes, at = s.ledger.store(s.routing.Homes > 1), positions(s.ledger.events())
		cut := s.engine.Cut(opts)
		progress.Counts = cut.Counts()
		return flushedCut{cut, s, func() error { return s.flush(ctx) }}, progress
	})
	if err != nil {
		return nil, s.reportLoss(err)
	}
	s.itemBytes = result.ItemBytes
	s.monitor.committed(result, s.writer.Generation(), time.Since(start))
	if result.Sequence == 0 {
		return nil, nil
	}
	return at, nil
}

// flush waits until Kafka has all that was forwarded or dead-lettered.
func (s *share) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushTime)
	defer cancel()
	for _, p := range s.producers() {
		if err := p.Flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

// flushedCut is a cut that cannot be stored before what was sent on from its records has arrived.
type flushedCut struct {
	*online.Cut
	share *share
	flush func() error
}

// Commit counts the time for which ending the cut holds up learning.
func (c flushedCut) Commit() {
	c.share.mu.Lock()
	defer c.share.mu.Unlock()
	defer c.share.monitor.pausedSince(time.Now())
	c.Cut.Commit()
}

func (c flushedCut) Encode(emit func(online.Chunk) error) error {
	if err := c.Cut.Encode(emit); err != nil {
		return err
	}
	return c.flush()
}

// tidy deletes orphaned chunks, and clears old generations of forgotten users.
func (w *Worker) tidy(ctx context.Context) {
	for sleep(ctx, time.Second); ctx.Err() == nil; sleep(ctx, tidyEvery) {
		_, err := w.store.Collect(ctx)
		if err == nil {
			_, err = w.store.Scrub(ctx, ScratchEngine)
		}
		if err != nil && ctx.Err() == nil {
			w.log.Warn("cannot tidy old checkpoints; trying again later", zap.Error(err))
		}
	}
}
