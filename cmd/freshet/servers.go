package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/publish"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/worker"
)

// withRedis makes an action that needs the namespace.
func (a *app) withRedis(run func(ctx context.Context, ns *rebuild.Namespace, args []string) error) action {
	return func(ctx context.Context, args []string) error {
		ns, err := rebuild.Open(ctx, a.Redis)
		if err != nil {
			return err
		}
		defer closeQuietly(ns)
		return run(ctx, ns, args)
	}
}

// reachKafka is for commands that can do without Kafka: it soon gives up unless the topics are there.
func (a *app) reachKafka(ctx context.Context, opts kafka.Options) (*kafka.Client, error) {
	client, err := kafka.NewClient(opts)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err := client.Topics(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// runningWorkers returns what the workers last said of themselves, in the order of their names.
func runningWorkers(ctx context.Context, ns *rebuild.Namespace) ([]worker.Stats, error) {
	reports, err := ns.Workers(ctx)
	if err != nil {
		return nil, err
	}
	workers := make([]worker.Stats, len(reports))
	for i, name := range slices.Sorted(maps.Keys(reports)) {
		if err := json.Unmarshal(reports[name].Data, &workers[i]); err != nil {
			return nil, fmt.Errorf("the report of worker %s: %w", name, err)
		}
	}
	return workers, nil
}

func (a *app) listOptions() publish.Options {
	opts := a.lists
	opts.Size = a.ListSize
	return opts
}
