// Package embedded runs throwaway Kafka and Redis servers inside the process,
// on loopback, for the demo and for tests. They keep nothing on disk.
package embedded

import (
	"fmt"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
)

// Kafka is an in-memory broker.
type Kafka struct{ *kfake.Cluster }

// StartKafka starts one broker on a free port. The options override that.
func StartKafka(options ...kfake.Opt) (*Kafka, error) {
	defaults := []kfake.Opt{kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(100 * time.Millisecond)}
	cluster, err := kfake.NewCluster(append(defaults, options...)...)
	if err != nil {
		return nil, fmt.Errorf("start the embedded Kafka: %w", err)
	}
	return &Kafka{cluster}, nil
}

// Brokers returns the value for --brokers.
func (k *Kafka) Brokers() []string { return k.ListenAddrs() }

// Redis is an in-memory Redis. Its keys expire only through FastForward.
type Redis struct{ *miniredis.Miniredis }

// StartRedis starts a server on a free port.
func StartRedis() (*Redis, error) {
	server, err := miniredis.Run()
	if err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	return &Redis{server}, nil
}

// URL returns the value for --redis.
func (r *Redis) URL() string { return "redis://" + r.Addr() }
