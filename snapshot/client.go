// Package snapshot keeps Freshet's lists in Redis: the connection, the keys,
// the writer that workers use and the [Reader] that Go applications use.
package snapshot

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Client is a connection to one namespace. It is safe for concurrent use.
type Client struct {
	redis     redis.UniversalClient
	namespace string
	address   string
}

// Open connects to a single Redis, a Sentinel's master or a cluster, and checks
// that it answers.
func Open(ctx context.Context, opts Options) (*Client, error) {
	config, err := opts.clientOptions()
	if err != nil {
		return nil, err
	}
	c := &Client{redis: redis.NewUniversalClient(config), namespace: opts.Namespace, address: opts.Redacted()}
	// Only a cluster refuses keys of two slots in one command. Unlike INFO, this
	// question needs no permission beyond the namespace.
	err = c.redis.Exists(ctx, c.Key("{a}"), c.Key("{b}")).Err()
	if _, moved := redis.IsMovedError(err); moved || redis.HasErrorPrefix(err, "CROSSSLOT") {
		_ = c.Close()
		c.redis = redis.NewClusterClient(config.Cluster())
		err = c.redis.Exists(ctx, c.Key("{a}")).Err()
	}
	if err != nil {
		_ = c.Close()
		return nil, c.Explain(err)
	}
	return c, nil
}

// Close releases the connections.
func (c *Client) Close() error { return c.redis.Close() }

// Redis returns the underlying client.
func (c *Client) Redis() redis.UniversalClient { return c.redis }

// Namespace returns the namespace of every key.
func (c *Client) Namespace() string { return c.namespace }

// Key returns the key of a name in the namespace.
func (c *Client) Key(name string) string { return c.namespace + ":" + name }

// Ping checks that Redis answers.
func (c *Client) Ping(ctx context.Context) error { return c.Explain(c.redis.Ping(ctx).Err()) }

// ScanLists calls visit with the ids that have a list of this kind, a page at a
// time. An id may come twice. For Popular, the ids are the tags.
func (c *Client) ScanLists(ctx context.Context, kind Kind, visit func(ids []string) error) error {
	return c.Scan(ctx, string(kind)+":", visit)
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// Scan finds the names in the namespace that start with prefix, and calls visit
// with what follows the prefix, a page at a time and never concurrently.
func (c *Client) Scan(ctx context.Context, prefix string, visit func(rests []string) error) error {
	nodes, err := c.masters(ctx)
	if err != nil {
		return c.Explain(err)
	}
	prefix = c.Key(prefix)
	for _, node := range nodes {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var keys []string
			if keys, cursor, err = node.Scan(ctx, cursor, globEscaper.Replace(prefix)+"*", 1000).Result(); err != nil {
				return c.Explain(fmt.Errorf("scan: %w", err))
			}
			if len(keys) == 0 {
				continue
			}
			for i, key := range keys {
				keys[i] = strings.TrimPrefix(key, prefix)
			}
			if err := visit(keys); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Client) masters(ctx context.Context) ([]redis.Cmdable, error) {
	cluster, ok := c.redis.(*redis.ClusterClient)
	if !ok {
		return []redis.Cmdable{c.redis}, nil
	}
	var (
		mu    sync.Mutex
		nodes []redis.Cmdable
	)
	err := cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		nodes = append(nodes, node)
		return nil
	})
	return nodes, err
}
