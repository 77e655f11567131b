package snapshot

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Updated returns when each of some lists was written, in Unix milliseconds; 0 for one that is missing.
func (c *Client) Updated(ctx context.Context, kind Kind, ids []string) ([]int64, error) {
	pipe := c.redis.Pipeline()
	gets := make([]*redis.StringCmd, len(ids))
	for i, id := range ids {
		gets[i] = pipe.Get(ctx, string(appendKey(nil, c.namespace, kind, id)))
	}
	_, _ = pipe.Exec(ctx) // A missing list would hide later errors, so each command's is read below.
	times := make([]int64, len(ids))
	for i, get := range gets {
		list, err := get.Result()
		if err != nil && !errors.Is(err, redis.Nil) {
			return nil, c.Explain(err)
		}
		// AppendList puts the time last. Anything else in the key counts as missing.
		times[i], _ = strconv.ParseInt(strings.TrimSuffix(list[strings.LastIndexByte(list, ':')+1:], "}"), 10, 64)
	}
	return times, nil
}
