package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"example.com/freshet/config"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
)

type send struct {
	*app
	topic, items string
	partitions   int
	pace         pace
}

func (a *app) sendCommand() *cobra.Command {
	s := &send{app: a}
	cmd := &cobra.Command{
		Use:   "send LOG...",
		Short: "Produce a log to Kafka, keyed by user",
		Long: `Produce files, folders or standard input (-) as standard JSON events. Files are checked first, so
a bad row stops it before anything is sent, and go in time order. A pipe goes as it arrives.`,
		Example: `  freshet send events.csv
  freshet send clicks.csv.gz --speed 100
  echo '{"user":"ada","item":"dune"}' | freshet send -`,
		Args: arguments(1, -1),
	}
	f := cmd.Flags()
	f.StringVar(&s.topic, "topic", "", "the `TOPIC` to write to (default: the one of --topics)")
	f.IntVar(&s.partitions, "partitions", 12, "create a missing topic with `N` partitions")
	f.Float64Var(&s.pace.speed, "speed", 0, "follow the events' times, `N` times as fast as they happened")
	f.Float64Var(&s.pace.rate, "rate", 0, "send at most `N` events a second")
	f.StringVar(&s.items, "items", "", "send this catalogue `FILE` first")
	a.jsonFlag(cmd)
	return a.command(cmd, s.run, config.Kafka, config.Events, config.Files)
}

func (s *send) check() error {
	switch {
	case s.topic == "" && len(s.Kafka.Topics) > 1:
		return fmt.Errorf("--topics names %s; choose one with --topic", strings.Join(s.Kafka.Topics, " and "))
	case s.partitions < 1:
		return fmt.Errorf("--partitions is %d; use 1 or more", s.partitions)
	case !(s.pace.speed >= 0 && s.pace.rate >= 0):
		return errors.New("--speed and --rate must be above 0, or 0 for no limit")
	case s.topic != "":
		s.Kafka.Topics = []string{s.topic}
	}
	s.topic, s.Items = s.Kafka.Topics[0], s.items
	return nil
}

func (s *send) run(ctx context.Context, paths []string) error {
	if err := s.check(); err != nil {
		return err
	}
	client, err := kafka.NewClient(s.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Topic(ctx, s.topic)
	missing := errors.Is(err, kafka.ErrNoTopic)
	if err != nil && !missing {
		return err
	}
	items, err := s.readItems(ctx)
	if err != nil {
		return err
	}
	log, err := s.openChecked(ctx, paths)
	if err != nil {
		return err
	}
	if missing {
		if _, err := client.CreateTopic(ctx, s.topic, s.partitions, nil); err != nil {
			return err
		}
		s.log.Info("created the topic", zap.String("topic", s.topic), zap.Int("partitions", s.partitions))
	}
	out, err := newSender(ctx, client, s.topic)
	if err != nil {
		return err
	}
	defer out.Close()

	started, stop := time.Now(), s.showProgress("sending", log.Progress)
	var summary logfile.Summary
	if err = out.send(ctx, items); err == nil {
		out.pace = s.pace
		summary, err = log.Read(ctx, func(events []online.Event) error { return out.send(ctx, events) }, nil)
	}
	err = out.finish(ctx, err)
	stop()
	if err != nil {
		return err
	}
	s.warn(summary.Warnings()...)
	took := time.Since(started).Seconds()
	return s.print(map[string]any{"topic": s.topic, "events": out.sent, "rejected": summary.Rejected, "ignored": summary.Ignored, "seconds": took},
		func(p page) { p.line("Sent %s events to topic %s in %.1f s.", count(out.sent), s.topic, took) })
}
