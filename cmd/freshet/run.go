package main

import (
	"context"

	"example.com/freshet/internal/heap"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"example.com/freshet/config"
	"example.com/freshet/internal/web"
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

	f = a.Flags(httpGroup)
	f.StringVar(&a.http.Address, "http", a.http.Address, "`ADDRESS` of the API, the dashboard and metrics: HOST:PORT, off, or auto for 127.0.0.1:8080 or else a free port")
	a.Secret(httpGroup, &a.http.Token, "http-token", "`TOKEN` for all but health and metrics; any address other than loopback needs one")
	f.BoolVar(&a.http.HealthOnly, "http-health-only", a.http.HealthOnly, "without --http-token, start on any address but serve only health and metrics")
	f.StringVar(&a.http.Advertise, "http-advertise", a.http.Advertise, "`HOST[:PORT]` at which other workers reach this one (default: its own address)")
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
	w, server, err := a.newWorker(ctx, web.Config{})
	if err != nil {
		return err
	}
	a.log.Info("starting", zap.String("version", buildVersion()), zap.Strings("brokers", a.Kafka.Brokers), zap.Strings("topics", a.Kafka.Topics),
		zap.String("redis", a.Redis.Redacted()), zap.String("namespace", a.Redis.Namespace), zap.String("model", a.Model.Model))
	heap.Pace(heap.Worker)
	return serve(ctx, w, server)
}

// newWorker returns a worker and its HTTP server, to be passed to serve.
func (a *app) newWorker(ctx context.Context, site web.Config) (*worker.Worker, *web.Server, error) {
	items, err := a.readItems(ctx)
	if err != nil {
		return nil, nil, err
	}
	a.dateItems(items)
	site.Options, site.Worker = a.http, worker.Config{
		Options: a.worker, Lists: a.listOptions(), Engine: a.Model, Decoding: a.Decoding,
		Kafka: a.Kafka, Redis: a.Redis, Catalog: items, Log: a.log,
	}
	server, err := web.Listen(ctx, site)
	if err != nil {
		return nil, nil, err
	}
	site.Worker.Address = server.Advertised()
	w, err := worker.New(site.Worker)
	if err != nil {
		server.Close()
	}
	return w, server, err
}

// serve runs a worker and its server until the context ends or one of them fails.
func serve(ctx context.Context, w *worker.Worker, server *web.Server) error {
	defer server.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.Run(ctx) })
	group.Go(func() error { return server.Serve(ctx, w) })
	return group.Wait()
}
