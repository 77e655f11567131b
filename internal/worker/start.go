package worker

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/snapshot/checkpoint"
)

// startSources gives a starting point to each partition that the checkpoint has
// none for, and reports whether there was any. read is how far Kafka says that the group has come.
func (w *Worker) startSources(ctx context.Context, sh *share, read []kafka.Position) (started bool, err error) {
	for i, topic := range sh.topics {
		var fresh []*source
		for _, s := range sh.ledger.of(i, i+1) {
			if !s.started {
				fresh = append(fresh, s)
			} else if s.position.TopicID == "" {
				s.position.TopicID = topic.ID
			}
		}
		if len(fresh) == 0 {
			continue
		}
		if err := w.startTopic(ctx, topic, fresh); err != nil {
			return false, err
		}
		if sh.writer.Generation().Source == checkpoint.SourceRun {
			if err := w.checkAmnesia(topic.Name, fresh, read); err != nil {
				return false, err
			}
		}
		started = true
	}
	return started, nil
}

// checkAmnesia notices partitions that the group has read although Redis knows nothing of them.
// Starting afresh is safe if all that was read can be read again.
func (w *Worker) checkAmnesia(topic string, fresh []*source, read []kafka.Position) error {
	var learned, gone int64
	for _, s := range fresh {
		for _, at := range read {
			if at.Topic == topic && at.Partition == s.position.Partition {
				learned, gone = learned+at.Offset, gone+min(at.Offset, s.position.Offset)
			}
		}
	}
	if learned == 0 {
		return nil
	}
	problem := fmt.Sprintf("workers of this namespace have read topic %s before, but Redis has no checkpoint of that", topic)
	if gone > 0 {
		problem += fmt.Sprintf(", and up to %d records would not be read again", gone)
		if !w.config.AcceptGaps {
			return fmt.Errorf("%s; check --redis, restore the model with `freshet snapshot import` or `freshet replay`, "+
				"or start with --accept-gaps to go on without them", problem)
		}
	}
	w.monitor.warn(problem + "; learning the topic afresh")
	return nil
}

func (w *Worker) startTopic(ctx context.Context, topic kafka.Topic, fresh []*source) error {
	stored, err := w.stored(ctx)
	if err != nil {
		return err
	}
	width, err := firstWidth(stored, topic)
	if err != nil {
		return err
	}
	var starts []kafka.Position
	if stored.ResumeAt > 0 {
		starts, err = w.resume(ctx, topic, fresh, stored.ResumeAt)
	} else {
		starts, err = w.kafka.StartOffsets(ctx, topic.Name)
	}
	if err != nil {
		return err
	}
	for _, s := range fresh {
		s.position, s.started, s.Width = starts[s.position.Partition], true, width
		if s.position.Partition >= width {
			// A partition that was added since: all of it is new, whatever --start says.
			s.position.Offset, s.SkipUntil = 0, 0
		}
	}
	return nil
}

// firstWidth returns the number of partitions that a topic had when the live model first read it.
func firstWidth(stored *checkpoint.View, topic kafka.Topic) (int, error) {
	width := 0
	for number, home := range stored.Homes {
		h, err := readHome(home)
		if err != nil {
			return 0, fmt.Errorf("checkpoint of home %d: %w", number, err)
		}
		if s := h.Sources[topic.Name]; s != nil && s.started {
			// A rebuild from Kafka records no width, but has every partition that there was.
			width = max(width, s.Width, number+1)
			if s.Width > 0 {
				return s.Width, nil
			}
		}
	}
	if width == 0 {
		return topic.Partitions, nil
	}
	return width, nil
}

// resume finds where to go on after a rebuild from files, which held the events before a time.
//
// A record is stamped at about the time of its event or later, so those stamped
// a day before that time are passed over unread. Of the others that are in the
// topic now, the intake skips each whose event is older. Whatever comes later is learned.
func (w *Worker) resume(ctx context.Context, topic kafka.Topic, fresh []*source, at int64) ([]kafka.Position, error) {
	firsts, err := w.kafka.FirstOffsets(ctx, topic.Name)
	if err != nil {
		return nil, err
	}
	starts, err := w.kafka.OffsetsAt(ctx, topic.Name, time.UnixMilli(min(at, time.Now().UnixMilli())).Add(-24*time.Hour))
	if err != nil {
		return nil, err
	}
	reach, err := w.kafka.OffsetsAt(ctx, topic.Name, time.UnixMilli(at))
	if err != nil {
		return nil, err
	}
	ends, err := w.kafka.EndOffsets(ctx, topic.Name)
	if err != nil {
		return nil, err
	}
	var skipped, missing int64
	for _, s := range fresh {
		p := s.position.Partition
		s.SkipUntil, s.SkipBefore = ends[p].Offset, at
		skipped += starts[p].Offset - firsts[p].Offset
		if reach[p].Offset == firsts[p].Offset {
			missing += firsts[p].Offset
		}
	}
	cut := time.UnixMilli(at).UTC().Format(time.RFC3339Nano)
	w.log.Info("resuming after a rebuild", zap.String("topic", topic.Name), zap.String("from", cut), zap.Int64("records skipped", skipped))
	if missing > 0 {
		w.monitor.warn(fmt.Sprintf("topic %s no longer reaches back to %s, where the rebuilt model ends: "+
			"up to %d deleted records are missing from it", topic.Name, cut, missing))
	}
	return starts, nil
}

// acceptGap moves a source past records that are gone, or explains how to.
func (w *Worker) acceptGap(sh *share, gap *kafka.GapError) error {
	if !w.config.AcceptGaps {
		return fmt.Errorf("%w; to go on without them, start with --accept-gaps, or rebuild from your own logs with `freshet replay`", gap)
	}
	w.monitor.warn(gap.Error() + "; going on, as --accept-gaps says")
	sh.mu.Lock()
	defer sh.mu.Unlock()
	s := sh.ledger.find(gap.Topic, gap.Partition)
	s.position.Offset, s.position.TopicID = gap.First, gap.Current.ID
	if gap.Kind == kafka.Truncated {
		s.position.Offset = gap.End
	}
	if gap.Kind != kafka.Expired {
		s.Restarts++
		s.SkipUntil = 0
	}
	return nil
}
