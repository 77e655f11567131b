package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// ErrNoList means that Redis holds no such list.
var ErrNoList = errors.New("no list")

// List is a ranked list, best first.
type List struct {
	Items []Item `json:"items"`
	// Updated is when the list was written, in Unix milliseconds.
	Updated int64 `json:"updated"`
	// Fallback is true when a user had no list and got the popular one.
	Fallback bool `json:"fallback,omitempty"`
}

// Item is an entry of a list.
type Item struct {
	ID    string  `json:"id"`
	Score float32 `json:"score"`
}

// Getter is the part of any go-redis client that a Reader needs.
type Getter interface {
	Get(ctx context.Context, key string) *redis.StringCmd
}

// Reader reads lists. It is safe for concurrent use.
type Reader struct {
	redis     Getter
	namespace string
	explain   func(error) error
}

// NewReader reads a namespace through an application's own go-redis client.
func NewReader(client Getter, namespace string) *Reader {
	return &Reader{client, namespace, func(err error) error { return err }}
}

// Reader returns a reader of the client's namespace.
func (c *Client) Reader() *Reader { return &Reader{c.redis, c.namespace, c.Explain} }

// Top returns the user's list. A user without one gets the popular list, marked
// as a fallback.
func (r *Reader) Top(ctx context.Context, user string) (List, error) {
	list, err := r.read(ctx, Top, user)
	if errors.Is(err, ErrNoList) {
		list, err = r.Popular(ctx)
		list.Fallback = err == nil
	}
	return list, err
}

// Similar returns the items most like this one.
func (r *Reader) Similar(ctx context.Context, item string) (List, error) {
	return r.read(ctx, Similar, item)
}

// Popular returns what is trending.
func (r *Reader) Popular(ctx context.Context) (List, error) { return r.read(ctx, Popular, "") }

// PopularIn returns what is trending among the items with a tag.
func (r *Reader) PopularIn(ctx context.Context, tag string) (List, error) {
	return r.read(ctx, Popular, tag)
}

func (r *Reader) read(ctx context.Context, kind Kind, id string) (List, error) {
	key := string(appendKey(nil, r.namespace, kind, id))
	text, err := r.redis.Get(ctx, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return List{}, fmt.Errorf("%w at %q", ErrNoList, key)
	}
	if err != nil {
		return List{}, r.explain(err)
	}
	var list List
	if err := json.Unmarshal(text, &list); err != nil {
		return List{}, fmt.Errorf("%q does not hold a list: %w", key, err)
	}
	return list, nil
}
