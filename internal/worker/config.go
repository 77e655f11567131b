package worker

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/publish"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot"
)

// Options are the worker's own settings.
type Options struct {
	// CheckpointEvery (--checkpoint-every) bounds what a restart has to read again.
	CheckpointEvery time.Duration
	// AcceptGaps (--accept-gaps) goes on past records that Kafka no longer has.
	// Without it the worker stops, because the model would lack them for good.
	AcceptGaps bool
	// DeadLetterTopic (--dead-letter-topic) gets a copy of each rejected record.
	DeadLetterTopic string
}

// DefaultOptions checkpoints every five seconds and stops at a gap.
func DefaultOptions() Options { return Options{CheckpointEvery: 5 * time.Second} }

// Validate reports the first option that cannot work.
func (o Options) Validate() error {
	if o.CheckpointEvery < 10*time.Millisecond || o.CheckpointEvery > time.Hour {
		return fmt.Errorf("--checkpoint-every is %v; use 10ms to 1h", o.CheckpointEvery)
	}
	return nil
}

// Config is all that a worker needs.
type Config struct {
	Options
	Lists    publish.Options
	Engine   online.Options
	Decoding consumer.Options
	Kafka    kafka.Options
	Redis    snapshot.Options
	// Catalog holds item events to apply at the start, beside those of the stream.
	Catalog []online.Event
	// Address is where other workers reach this one's HTTP server, if it has one.
	Address string
	Log     *zap.Logger
}

// DefaultConfig has every package's defaults, and logs nothing.
func DefaultConfig() Config {
	return Config{
		Options: DefaultOptions(), Lists: publish.DefaultOptions(), Engine: online.DefaultOptions(),
		Decoding: consumer.DefaultOptions(), Kafka: kafka.DefaultOptions(), Redis: snapshot.DefaultOptions(), Log: zap.NewNop(),
	}
}

func (c Config) validate() error {
	_, unknown := models.Lookup(c.Engine.Model)
	err := errors.Join(unknown, c.Validate(), c.Lists.Validate(), c.Engine.Validate(),
		c.Decoding.Validate(), c.Kafka.Validate(), c.Redis.Validate())
	if slices.Contains(c.Kafka.Topics, c.DeadLetterTopic) {
		err = errors.Join(err, fmt.Errorf("--dead-letter-topic %s is one of --topics, so its records would go round for ever", c.DeadLetterTopic))
	}
	return err
}
