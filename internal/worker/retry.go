package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/snapshot"
	"example.com/freshet/snapshot/checkpoint"
)

// passing reports whether an error may go away without a change of settings.
func passing(err error) bool {
	return kafka.Temporary(err) || snapshot.IsPassing(err) || errors.Is(err, snapshot.ErrFull) ||
		errors.Is(err, kafka.ErrNoTopic) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, checkpoint.ErrBehind) || errors.Is(err, checkpoint.ErrRouting)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// backoff spaces out tries, with jitter so that workers do not move in step.
type backoff time.Duration

const shortestBackoff, longestBackoff = 50 * time.Millisecond, 2 * time.Second

func newBackoff() *backoff { return new(backoff(shortestBackoff)) }

func (b *backoff) reset() { *b = backoff(shortestBackoff) }

func (b *backoff) wait(ctx context.Context) {
	d := time.Duration(*b)
	*b = backoff(min(2*d, longestBackoff))
	sleep(ctx, d/2+rand.N(d/2))
}

// persist calls try until it succeeds, fails for good or the context ends.
func persist(ctx context.Context, try func() error) error {
	for retry := newBackoff(); ctx.Err() == nil; retry.wait(ctx) {
		if err := try(); !passing(err) {
			return err
		}
	}
	return ctx.Err()
}

// outlive returns a context that ends a while after its parent, for work that is better finished than cut short.
func outlive(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		sleep(ctx, grace)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}
