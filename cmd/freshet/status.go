package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/freshet/config"
	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/worker"
	"example.com/freshet/snapshot/checkpoint"
)

// status is what the command of that name prints.
type status struct {
	Namespace  string           `json:"namespace"`
	Checkpoint checkpointStatus `json:"checkpoint"`
	// Lag counts the offsets in Kafka that the checkpoint does not cover. It is nil when unknown.
	Lag        *int64               `json:"lag"`
	Workers    []worker.Stats       `json:"workers"`
	Warnings   []string             `json:"warnings"`
	Rejections []consumer.Rejection `json:"rejections,omitempty"`
}

type checkpointStatus struct {
	Events   int64                     `json:"events"`
	Rejected int64                     `json:"rejected"`
	Ignored  int64                     `json:"ignored"`
	Reasons  map[consumer.Reason]int64 `json:"reasons,omitempty"`
	checkpoint.Generation
	// StoredBytes covers all generations.
	StoredBytes int64 `json:"stored_bytes"`
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the checkpoint, the lag, the workers and what was rejected",
		Example: `  freshet status
  freshet status --rejected
  freshet status --json | jq .checkpoint.events`,
		Args: arguments(0, 0),
	}
	rejected := cmd.Flags().Bool("rejected", false, "list the latest rejected records, with their places and reasons")
	a.jsonFlag(cmd)
	return a.command(cmd, a.withRedis(func(ctx context.Context, ns *rebuild.Namespace, _ []string) error {
		s, err := a.status(ctx, ns)
		if err != nil {
			return err
		}
		if !*rejected {
			s.Rejections = nil
		}
		return a.print(s, s.describe)
	}), config.Redis, config.Kafka)
}

func (a *app) status(ctx context.Context, ns *rebuild.Namespace) (*status, error) {
	s := &status{Namespace: a.Redis.Namespace, Workers: []worker.Stats{}, Warnings: []string{}}
	view, err := ns.View(ctx, checkpoint.Live)
	if errors.Is(err, checkpoint.ErrNoCheckpoint) {
		view, s.Warnings = new(checkpoint.View), append(s.Warnings, err.Error())
	} else if err != nil {
		return nil, err
	}
	var tally consumer.Tally
	for _, number := range slices.Sorted(maps.Keys(view.Homes)) {
		if data := view.Homes[number].Rejected; len(data) > 0 {
			var home consumer.Tally
			if err := json.Unmarshal(data, &home); err != nil {
				return nil, fmt.Errorf("the rejected records of partition %d: %w", number, err)
			}
			tally.Merge(&home)
		}
	}
	s.Checkpoint = checkpointStatus{view.Counts.Events, tally.Rejected, tally.Ignored, tally.Reasons, view.Generation, view.StoredBytes}
	s.Rejections, s.Warnings = tally.Latest, append(s.Warnings, tally.Warnings()...)
	if opts, err := a.Model.WithSettings(view.Settings); err == nil && tally.Interactions > 0 && view.Counts.Ratings == 0 {
		if err := rebuild.WithoutRatings(opts); err != nil {
			s.Warnings = append(s.Warnings, err.Error())
		}
	}

	workers, err := runningWorkers(ctx, ns)
	if err != nil {
		return nil, err
	}
	for _, w := range workers {
		s.Workers = append(s.Workers, w)
		for _, warning := range w.Warnings {
			s.Warnings = append(s.Warnings, "worker "+w.ID+": "+warning)
		}
	}
	if lag, err := a.lag(ctx, view); err != nil {
		s.Warnings = append(s.Warnings, "the lag is unknown: "+err.Error())
	} else {
		s.Lag = &lag
	}
	return s, nil
}

// lag compares a checkpoint with the ends of the topics that it has read, or else of --topics.
func (a *app) lag(ctx context.Context, view *checkpoint.View) (lag int64, err error) {
	opts, forwarded := a.Kafka, worker.Forwarded(a.Redis.Namespace)
	read := slices.Sorted(maps.Keys(view.Homes[0].Offsets))
	others := slices.DeleteFunc(slices.Clone(read), func(topic string) bool { return topic == forwarded })
	if len(others) > 0 && slices.Equal(opts.Topics, kafka.DefaultOptions().Topics) && !a.Flags(config.Kafka).Changed("topics") {
		opts.Topics = others
	}
	if len(others) < len(read) {
		opts.Topics = append(slices.Clip(opts.Topics), forwarded)
	}
	client, err := a.reachKafka(ctx, opts)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	for _, topic := range opts.Topics {
		starts, err := client.FirstOffsets(ctx, topic)
		if view.ResumeAt > 0 {
			starts, err = client.OffsetsAt(ctx, topic, time.UnixMilli(view.ResumeAt))
		}
		if err != nil {
			return 0, err
		}
		ends, err := client.EndOffsets(ctx, topic)
		if err != nil {
			return 0, err
		}
		for i, start := range starts[:min(len(starts), len(ends))] {
			if at, ok := view.Homes[i].Offsets[topic]; ok && cmp.Or(at.TopicID, start.TopicID) == start.TopicID {
				start.Offset = at.Offset
			}
			lag += max(ends[i].Offset-start.Offset, 0)
		}
	}
	return lag, nil
}

func (s *status) describe(p page) {
	p.line("namespace\t%s", s.Namespace)
	if c := s.Checkpoint; c.Sequence != 0 {
		p.line("model\t%s, generation %d", shown(c.Settings["model"]), c.ID)
		p.line("checkpoint\t%s (%s), %s; %s with the other generations",
			moment(c.Time), humanize.Time(c.Time), size(c.UserBytes+c.ItemBytes+c.CatalogBytes), size(c.StoredBytes))
		p.line("events\t%s", describeCounts(c.Counts))
		p.line("users\t%s (%s expired)", count(c.Users), count(c.Counts.ExpiredUsers))
		p.line("items\t%s (%s expired)", count(c.Items), count(c.Counts.ExpiredItems))
		p.line("ignored\t%s\nrejected\t%s", count(c.Ignored), count(c.Rejected))
		for _, reason := range slices.Sorted(maps.Keys(c.Reasons)) {
			p.line("\t%s %s", count(c.Reasons[reason]), reason)
		}
		if c.Rejected > 0 && s.Rejections == nil {
			p.line("\t--rejected lists the latest")
		}
	}
	if s.Lag != nil {
		p.line("lag\t%s", count(*s.Lag))
	}
	if len(s.Workers) == 0 {
		p.line("workers\tnone running")
	}
	for _, w := range s.Workers {
		state, sign := string(w.State), "+"
		if w.Problem != "" {
			state += ", not ready: " + shown(w.Problem)
		}
		if w.MemoryGrowth < 0 {
			sign = "-"
		}
		p.line("worker %s\t%s; partitions %v, %s users, lag %s, memory %s (%s%s an hour)", w.ID, state,
			w.Homes, count(w.Users), count(w.Lag), size(w.MemoryBytes), sign, size(max(w.MemoryGrowth, -w.MemoryGrowth)))
	}
	for _, warning := range s.Warnings {
		p.line("warning\t%s", shown(warning))
	}
	if len(s.Rejections) > 0 {
		p.line("")
	}
	for _, r := range s.Rejections {
		p.line("%s\t%s\t%s\t%s", shown(r.Place.String()), r.Reason, shown(r.Message), shown(r.Excerpt))
	}
}
