package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"example.com/freshet/config"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/embedded"
	"example.com/freshet/internal/sample"
	"example.com/freshet/internal/web"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

const (
	sampleEvents = 12_000
	// After the sample, events go on at this rate, from all users but the first few, who are left to the visitor.
	trafficRate = 20
	quietUsers  = 25
	// featuredUsers of those are offered in the dashboard.
	featuredUsers = 8
)

type demo struct {
	*app
	once   bool
	worker *worker.Worker
	site   *web.Server
	sender *sender
	reader *snapshot.Reader
	sample *sample.Generator // nil with a log
	// user is the one whose list is shown.
	user string
}

func (a *app) demoCommand() *cobra.Command {
	d := &demo{app: a}
	cmd := &cobra.Command{
		Use:   "demo [LOG...]",
		Short: "See it work, with nothing installed",
		Long: `Start throwaway Kafka and Redis servers inside this process, stream a log or a generated sample
through the real worker, show a click changing a list, and keep serving. Nothing is kept.`,
		Example: `  freshet demo
  freshet demo events.csv --items catalogue.csv --once`,
	}
	cmd.Flags().BoolVar(&d.once, "once", false, "exit when done, instead of serving on")
	return a.command(cmd, d.run, httpGroup, config.Model, config.Events, config.Files)
}

func (d *demo) run(ctx context.Context, paths []string) error {
	broker, err := embedded.StartKafka()
	if err != nil {
		return err
	}
	defer broker.Close()
	server, err := embedded.StartRedis()
	if err != nil {
		return err
	}
	defer server.Close()
	// Whatever the variables and the file say of real servers does not apply.
	d.Kafka, d.Redis, d.app.worker = kafka.DefaultOptions(), snapshot.DefaultOptions(), worker.DefaultOptions()
	d.Kafka.Brokers, d.Redis.URL, d.app.worker.CheckpointEvery = broker.Brokers(), server.URL(), time.Second
	if d.LogLevel == "info" {
		d.log = d.log.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	}

	client, err := kafka.NewClient(d.Kafka)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := client.CreateTopic(ctx, d.Kafka.Topics[0], 1, nil); err != nil {
		return err
	}
	if d.sender, err = newSender(ctx, client, d.Kafka.Topics[0]); err != nil {
		return err
	}
	defer d.sender.Close()
	redis, err := snapshot.Open(ctx, d.Redis)
	if err != nil {
		return err
	}
	defer closeQuietly(redis)
	d.reader = redis.Reader()
	site := web.Config{Demo: true}
	if len(paths) == 0 {
		d.sample = sample.New(d.Model.Seed)
		for i := range featuredUsers {
			user, _ := d.sample.User(i)
			site.Featured = append(site.Featured, user)
		}
	}
	if d.worker, d.site, err = d.newWorker(ctx, site); err != nil {
		return err
	}

	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	group.Go(func() error { return serve(running, d.worker, d.site) })
	group.Go(func() error {
		defer stop()
		return d.play(running, paths, server.Addr())
	})
	if err := group.Wait(); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

func (d *demo) play(ctx context.Context, paths []string, redisAddress string) error {
	d.say("Embedded Kafka is at %s and embedded Redis at %s.", d.Kafka.Brokers[0], d.Redis.URL)
	if err := d.stream(ctx, paths); err != nil {
		return err
	}
	if err := d.tour(ctx); err != nil || d.once {
		return err
	}
	host, port, _ := strings.Cut(redisAddress, ":")
	servers := fmt.Sprintf("--brokers %s --redis %s", d.Kafka.Brokers[0], d.Redis.URL)
	user := d.user
	if url.QueryEscape(user) != user { // it would need quoting in a shell
		user = "USER"
	}
	if address := d.site.URL(); address != "" {
		d.say("\nOpen the dashboard, and click items yourself: %s", address)
	}
	d.say("\nStill serving; Ctrl-C ends it. In another terminal, try:")
	d.say("  redis-cli -h %s -p %s GET %s:top:%s", host, port, d.Redis.Namespace, user)
	d.say("  freshet recommend %s --redis %s", user, d.Redis.URL)
	d.say("  freshet status %s", servers)
	if d.sample == nil {
		<-ctx.Done()
		return ctx.Err()
	}
	for d.sender.pace.rate = trafficRate; ; {
		if err := d.sender.send(ctx, []online.Event{d.sample.Next(time.Now().UnixMilli(), quietUsers)}); err != nil {
			return err
		}
	}
}

// stream sends the log or the sample, and waits until the worker has learned it and written every list.
func (d *demo) stream(ctx context.Context, paths []string) error {
	started := time.Now()
	if d.sample != nil {
		d.user, _ = d.sample.User(0)
		if err := d.sender.send(ctx, d.sample.Log(sampleEvents, started.UnixMilli())); err != nil {
			return err
		}
	} else if err := d.sendLog(ctx, paths); err != nil {
		return err
	}
	if err := d.sender.Flush(ctx); err != nil {
		return err
	}
	stop := d.showProgress("learning", d.records)
	defer stop()
	err := await(ctx, 10*time.Millisecond, func() (bool, error) {
		done, total := d.records()
		engine, _ := d.worker.Engine()
		if done < total || engine == nil {
			return false, nil
		}
		_, waiting := engine.Backlog()
		return waiting == 0, nil
	})
	if err == nil {
		stats := d.worker.Stats()
		d.say("The worker learned %s events, of %s users and %s items, in %.1f s.",
			count(d.sender.sent), count(stats.Users), count(stats.Items), time.Since(started).Seconds())
	}
	return err
}

func (d *demo) sendLog(ctx context.Context, paths []string) error {
	log, err := d.openChecked(ctx, paths)
	if err != nil {
		return err
	}
	defer d.showProgress("sending", log.Progress)()
	summary, err := log.Read(ctx, func(events []online.Event) error {
		for i := range events {
			if ev := &events[i]; ev.User != "" && ev.Kind <= online.Rating {
				d.user = ev.User
			}
		}
		return d.sender.send(ctx, events)
	}, nil)
	if err != nil {
		return err
	}
	d.warn(summary.Warnings()...)
	if d.user == "" {
		return errors.New("the log has no event with a user, so there is no list to show; --field user=NAME says where users are")
	}
	return nil
}

// await polls until done says so.
func await(ctx context.Context, every time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, every); err != nil {
			return err
		}
	}
}

// records returns how many the worker has taken, of how many were sent.
func (d *demo) records() (taken, sent int64) {
	r := d.worker.Stats().Records
	return r.Accepted + r.Ignored + r.Rejected, d.sender.sent
}
