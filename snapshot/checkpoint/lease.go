package checkpoint

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"
)

// leaseTime is how long a silent holder keeps the turn. Each chunk renews it.
const leaseTime = 5 * time.Second

// leaseScript gives the turn to ARGV[1] for ARGV[2] seconds unless another
// worker has it. The lease only saves wasted cuts: safety comes from the swap,
// which also ends the lease.
var leaseScript = redis.NewScript(`
local held = redis.call('HMGET', KEYS[1], 'token', 'lease', 'lease_end')
if not held[1] then return 1 end
local now = tonumber(redis.call('TIME')[1])
if held[2] and held[2] ~= ARGV[1] and tonumber(held[3]) > now then return 0 end
redis.call('HDEL', KEYS[1], 'lease')
redis.call('HSET', KEYS[1], 'lease', ARGV[1], 'lease_end', tostring(now + tonumber(ARGV[2])))
return 1`)

// lease takes or renews the turn for d; a d of 0 gives it up.
func (w *Writer) lease(ctx context.Context, d time.Duration) (bool, error) {
	if w.ownsAll() {
		return true, nil
	}
	held, err := leaseScript.Run(ctx, w.store.redis, []string{w.store.key}, w.owner, int(d.Seconds())).Bool()
	return held, w.store.client.Explain(err)
}

func (w *Writer) awaitTurn(ctx context.Context) error {
	for deadline := time.Now().Add(2 * leaseTime); time.Now().Before(deadline); {
		if held, err := w.lease(ctx, leaseTime); held || err != nil {
			return err
		}
		select {
		case <-time.After(5*time.Millisecond + rand.N(20*time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return fmt.Errorf("%w to finish its commit", ErrBehind)
}
