package checkpoint

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"example.com/freshet/snapshot"
)

// Store is the checkpoints of one namespace. It is safe for concurrent use.
type Store struct {
	client *snapshot.Client
	redis  redis.UniversalClient
	key    string
	clock  func() time.Time
}

// New returns the store of the client's namespace. clock is usually time.Now.
func New(client *snapshot.Client, clock func() time.Time) *Store {
	return &Store{client: client, redis: client.Redis(), key: client.Key(manifestName), clock: clock}
}

func (s *Store) now() int64 { return s.clock().UnixMilli() }

func (s *Store) elapsed(since int64, d time.Duration) bool { return s.now()-since >= d.Milliseconds() }

func randomID() string { return rand.Text()[:12] }

func checksum(data []byte) string { return fmt.Sprintf("%016x", xxh3.Hash(data)) }

// read returns the manifest, or nil when there is none.
func (s *Store) read(ctx context.Context) (*manifest, error) {
	values, err := s.redis.HMGet(ctx, s.key, "root", "sum", "token").Result()
	if err != nil {
		return nil, s.client.Explain(err)
	}
	text, found := values[0].(string)
	if !found && values[2] == nil {
		return nil, nil
	}
	m, err := decodeManifest(s.key, []byte(text))
	if err == nil && (values[1] != checksum([]byte(text)) || values[2] != m.token()) {
		return nil, &DamageError{Chain: manifestName, Key: s.key, Problem: "has the wrong checksum"}
	}
	return m, err
}

// reread is read, but costs next to nothing while known is still the manifest.
func (s *Store) reread(ctx context.Context, known *manifest) (*manifest, error) {
	token, err := s.redis.HGet(ctx, s.key, "token").Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, s.client.Explain(err)
	}
	if token == known.token() {
		return known, nil
	}
	return s.read(ctx)
}

// fields are values to store beside the manifest's root, by name.
type fields map[string][]byte

// change is a replacement of the manifest, ready to send any number of times.
type change struct {
	next *manifest
	args []any
	// expired chains are to be deleted once the change has landed.
	expired []chain
}

// swapScript replaces the manifest if it still has the token that the writer
// started from. Its arguments are that token, the new one, a number of fields to
// delete, their names, and then names and values to set. Deleting first also lets
// the script run on a full Redis, which checks its memory only at the first write.
var swapScript = redis.NewScript(`
local token = redis.call('HGET', KEYS[1], 'token') or ''
if token == ARGV[2] then return 1 end
if token ~= ARGV[1] then return 0 end
redis.call('HDEL', KEYS[1], 'lease', 'lease_end')
local last = 3 + tonumber(ARGV[3])
for i = 4, last do redis.call('HDEL', KEYS[1], ARGV[i]) end
for i = last + 1, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
redis.call('HSET', KEYS[1], 'token', ARGV[2])
return 1`)

// prepare makes next the successor of old, which may be nil.
func (s *Store) prepare(old, next *manifest, set fields) (*change, error) {
	c := &change{next: next, args: []any{old.token(), randomID(), 0}}
	if old != nil {
		next.Sequence = max(next.Sequence, old.Sequence)
		c.expired = s.retire(old, next)
		kept := next.tallies()
		for name := range old.tallies() {
			if !kept[name] {
				c.args = append(c.args, name)
			}
		}
		c.args[2] = len(c.args) - 3
	}
	next.Sequence++
	next.History = append(next.History[max(0, len(next.History)+1-historyLength):], c.args[1].(string))
	root, err := json.Marshal(next)
	if err != nil {
		return nil, fmt.Errorf("encode the manifest: %w", err)
	}
	c.args = append(c.args, "root", root, "sum", checksum(root))
	for name, value := range set {
		c.args = append(c.args, name, value)
	}
	return c, nil
}

// swap sends a change. False means that the manifest is now another one; after a
// lost reply, that one may descend from this change.
func (s *Store) swap(ctx context.Context, c *change) (bool, error) {
	landed, err := swapScript.Run(ctx, s.redis, []string{s.key}, c.args...).Bool()
	if landed {
		s.purge(ctx, c.expired)
	}
	return landed, s.client.Explain(err)
}

// errUnchanged is how an edit says that the manifest is already as it should be.
var errUnchanged = errors.New("unchanged")

// update applies edit to a copy of the manifest until the result lands.
func (s *Store) update(ctx context.Context, edit func(m *manifest, set fields) error) (*manifest, error) {
	var sent *manifest
	for {
		old, err := s.read(ctx)
		if err != nil {
			return nil, err
		}
		if sent != nil && old != nil && slices.Contains(old.History, sent.token()) {
			return sent, nil
		}
		next, set := old.clone(), fields{}
		if err := edit(next, set); errors.Is(err, errUnchanged) {
			return old, nil
		} else if err != nil {
			return nil, err
		}
		c, err := s.prepare(old, next, set)
		if err != nil {
			return nil, err
		}
		if landed, err := s.swap(ctx, c); err != nil {
			return nil, err
		} else if landed {
			return next, nil
		}
		sent = next
	}
}

// set records a home's progress. stored names the tallies that Redis has.
func (h *home) set(to Home, set fields, stored map[string]bool) {
	h.Offsets, h.State, h.Rejected = to.Offsets, to.State, ""
	if len(to.Rejected) > 0 {
		h.Rejected = tallyField(to.Rejected)
		if !stored[h.Rejected] {
			set[h.Rejected] = to.Rejected
		}
	}
}

func tallyField(tally []byte) string { return "rejected:" + checksum(tally) }

// readHomes returns the progress of some homes of a checkpoint.
func (s *Store) readHomes(ctx context.Context, st *state, numbers []int) (map[int]Home, error) {
	homes := map[int]Home{}
	for _, number := range numbers {
		h := st.Homes[number]
		out := Home{Offsets: h.Offsets, State: h.State}
		if h.Rejected != "" {
			tally, err := s.redis.HGet(ctx, s.key, h.Rejected).Bytes()
			if err != nil && !errors.Is(err, redis.Nil) {
				return nil, s.client.Explain(err)
			}
			if tallyField(tally) != h.Rejected {
				return nil, &DamageError{Chain: homeName(number), Key: s.key, Problem: "lacks field " + h.Rejected, chainID: h.Rejected}
			}
			out.Rejected = tally
		}
		homes[number] = out.clone()
	}
	return homes, nil
}
