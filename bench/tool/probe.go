package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	json "github.com/goccy/go-json"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/snapshot"
)

const (
	probeUsers = 2000 // they follow the stream's users, and get no other events
	probeRate  = 100  // a second
	patience   = 20 * time.Second
)

// prober measures freshness under load. Neither the load nor the probes wait for answers,
// so a stall is counted by every probe that falls into it.
type prober struct {
	*servers
	*stream
	producer *kafka.Producer
	client   *redis.Client
}

// click is a probe whose item has not left its list yet.
type click struct {
	key, item string
	at        time.Time
}

func probe() func(context.Context) error {
	p := &prober{servers: serverFlags(), stream: streamFlags()}
	rate := flag.Float64("rate", 5000, "events a second")
	length := flag.Duration("for", time.Minute, "how long to measure")
	return func(ctx context.Context) (err error) {
		opts := kafka.DefaultOptions()
		opts.Brokers = []string{p.broker}
		client, err := kafka.NewClient(opts)
		if err := errors.Join(err, p.check()); err != nil {
			return err
		}
		if p.producer, err = client.NewProducer(ctx, kafka.ProducerOptions{Topic: p.topic, GiveUpAfter: patience}); err != nil {
			return err
		}
		if p.client, err = p.openRedis(); err != nil {
			return err
		}
		if err := p.prime(ctx); err != nil {
			return err
		}
		var delays []float64
		group, loading := errgroup.WithContext(ctx)
		group.Go(func() error { return p.load(loading, *rate, *length) })
		group.Go(func() (err error) {
			delays, err = p.measure(loading, *length)
			return err
		})
		if err := errors.Join(group.Wait(), p.producer.Flush(ctx)); err != nil {
			return err
		}
		slices.Sort(delays)
		quantile := func(q float64) float64 { return stat.Quantile(q, stat.Empirical, delays, nil) }
		return result{"probes": len(delays), "p50": quantile(0.5), "p99": quantile(0.99), "max": quantile(1)}.print()
	}
}

func (p *prober) send(ctx context.Context, user, item string) error {
	return p.producer.Send(ctx, kafka.Message{Key: []byte(user), Value: fmt.Appendf(nil, `{"user":%q,"item":%q,"type":"click"}`, user, item)})
}

func (p *prober) probeUser(n int) string { return userID(p.users + n%probeUsers) }

// prime makes sure that every probe user has a list.
func (p *prober) prime(ctx context.Context) error {
	var keys []string
	for n := range probeUsers {
		keys = append(keys, p.topKey(p.probeUser(n)))
		if err := p.send(ctx, p.probeUser(n), itemID(n%p.items)); err != nil {
			return err
		}
	}
	for start := time.Now(); time.Since(start) < patience; {
		time.Sleep(500 * time.Millisecond)
		if found, err := p.client.Exists(ctx, keys...).Result(); err != nil || found == probeUsers {
			return err
		}
	}
	return errors.New("the probe users got no lists")
}

// load sends clicks of uniformly chosen users at a fixed rate.
func (p *prober) load(ctx context.Context, rate float64, length time.Duration) error {
	r, sent := rand.New(rand.NewPCG(p.seed, 1)), 0
	for start := time.Now(); time.Since(start) < length && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for due := int(time.Since(start).Seconds() * rate); sent < due; sent++ {
			user := r.IntN(p.users)
			if err := p.send(ctx, userID(user), itemID(p.choose(r, user))); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure returns the seconds from each probe's click until its item had left the list, to about a millisecond.
func (p *prober) measure(ctx context.Context, length time.Duration) (delays []float64, err error) {
	var open []click
	total, started := int(length.Seconds()*probeRate), 0
	for start := time.Now(); len(delays) < total; time.Sleep(500 * time.Microsecond) {
		for ; started < min(total, int(time.Since(start).Seconds()*probeRate)); started++ {
			user := p.probeUser(started)
			items, err := listed(p.client.Get(ctx, p.topKey(user)))
			if err != nil {
				return nil, err
			}
			open = append(open, click{p.topKey(user), items[0].ID, time.Now()})
			if err := p.send(ctx, user, items[0].ID); err != nil {
				return nil, err
			}
		}
		pipe, waiting := p.client.Pipeline(), open[:0]
		for _, c := range open {
			pipe.Get(ctx, c.key)
		}
		replies, err := pipe.Exec(ctx)
		if err != nil {
			return nil, err
		}
		for i, c := range open {
			switch items, err := listed(replies[i].(*redis.StringCmd)); {
			case err != nil:
				return nil, err
			case time.Since(c.at) > patience:
				return nil, fmt.Errorf("%s still held %s after %v", c.key, c.item, patience)
			case slices.ContainsFunc(items, func(item snapshot.Item) bool { return item.ID == c.item }):
				waiting = append(waiting, c)
			default:
				delays = append(delays, time.Since(c.at).Seconds())
			}
		}
		open = waiting
	}
	return delays, nil
}

func listed(reply *redis.StringCmd) ([]snapshot.Item, error) {
	text, err := reply.Bytes()
	if err != nil {
		return nil, fmt.Errorf("%v: %w", reply.Args(), err)
	}
	var list snapshot.List
	if err = json.Unmarshal(text, &list); err == nil && len(list.Items) == 0 {
		err = fmt.Errorf("%v: the list is empty", reply.Args())
	}
	return list.Items, err
}
