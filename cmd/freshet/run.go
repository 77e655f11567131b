package main

import (
	"context"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"example.com/freshet/config"
	"example.com/freshet/internal/worker"
)

// The groups of settings that only a worker has.
const (
	workerGroup config.Group = "Worker"
	httpGroup   config.Group = "HTTP"
)

func (a *app) bindWorker() {
	f := a.Flags(workerGroup)
	f.StringVar(&a.Kafka.Start, "start", a.Kafka.Start, "`WHERE` to begin without a checkpoint: earliest, latest or an RFC 3339 time")
	f.Var((*config.Duration)(&a.worker.CheckpointEvery), "checkpoint-every", "time between checkpoints, which bounds what a restart reads again")
	f.Var((*config.Duration)(&a.Kafka.SessionTimeout), "session-timeout", "how long a silent worker keeps its partitions")
	f.Float64Var(&a.lists.RefreshBudget, "refresh-budget", a.lists.RefreshBudget, "`SHARE` of one core that keeps idle users' lists and similar items up with trends")
	f.StringVar(&a.worker.DeadLetterTopic, "dead-letter-topic", a.worker.DeadLetterTopic, "copy rejected records to this `TOPIC`")
	f.BoolVar(&a.worker.AcceptGaps, "accept-gaps", a.worker.AcceptGaps, "go on when Kafka no longer has records that were never learned")

	a.Flags(httpGroup).StringVar(&a.http, "http", a.http, "serve the API, the dashboard and metrics on this `ADDRESS`")
}

func (a *app) runCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "run",
		Short: "Learn from Kafka and keep the lists in Redis fresh",
		Long: `Run a worker. It goes on from the checkpoint in Redis, and takes a last one on SIGTERM or Ctrl-C.
To scale out, start more with the same settings.`,
		Example: `  freshet run --brokers kafka:9092 --topics clicks,ratings --redis redis://cache:6379
  freshet run --config freshet.toml --items catalogue.csv`,
		Args: arguments(0, 0),
	}, a.run, config.Kafka, config.Redis, workerGroup, httpGroup, config.Model, config.Events, config.Files)
}

func (a *app) run(ctx context.Context, _ []string) error {
	w, err := a.newWorker(ctx)
	if err != nil {
		return err
	}
	a.log.Info("starting", zap.String("version", buildVersion()), zap.Strings("brokers", a.Kafka.Brokers), zap.Strings("topics", a.Kafka.Topics),
		zap.String("redis", a.Redis.Redacted()), zap.String("namespace", a.Redis.Namespace), zap.String("model", a.Model.Model))
	return a.serve(ctx, w)
}

func (a *app) newWorker(ctx context.Context) (*worker.Worker, error) {
	items, err := a.readItems(ctx)
	if err != nil {
		return nil, err
	}
	a.dateItems(items)
	return worker.New(worker.Config{
		Options: a.worker, Lists: a.listOptions(), Engine: a.Model, Decoding: a.Decoding,
		Kafka: a.Kafka, Redis: a.Redis, Catalog: items, Address: a.http, Log: a.log,
	})
}

// serve runs a worker until the context ends.
func (a *app) serve(ctx context.Context, w *worker.Worker) error {
	return w.Run(ctx)
}
