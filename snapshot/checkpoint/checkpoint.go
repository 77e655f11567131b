// Package checkpoint keeps a model and its Kafka offsets together in Redis.
//
// State is stored as chains of checksummed chunks: one chain for each home (the
// users of one Kafka partition number), one for items and one for the catalogue.
// One manifest names the chains, and changes only by compare-and-set. A worker
// calls [Store.Claim] and [Writer.Restore], then [Writer.Pull] and
// [Writer.Commit] in turn. docs/checkpoint-format.md describes what is stored.
package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"example.com/freshet/online"
)

// Loader is the engine that chunks are loaded into. It must not keep data. Calls
// are concurrent only for one item chunk and user chunks of different homes or disjoint shards.
type Loader interface {
	Load(data []byte, keep func(user string) bool) error
}

// Cut is a consistent view of an engine's changes.
type Cut interface {
	Encode(emit func(online.Chunk) error) error
	Commit()
	Abandon()
}

// Engine is a fresh engine in which a stored model is rewritten.
type Engine struct {
	Loader
	Cut func(online.CutOptions) Cut
}

// Of adapts an engine to Engine.
func Of(engine *online.Engine) Engine {
	return Engine{engine, func(opts online.CutOptions) Cut { return engine.Cut(opts) }}
}

// Routing fixes the function from user to home.
type Routing struct {
	Homes       int    `json:"homes"`
	Partitioner string `json:"partitioner"`
}

// maxHomes bounds what a manifest or an export can make a reader allocate.
const maxHomes = 1 << 16

func (r Routing) validate() error {
	if r.Homes < 1 || r.Homes > maxHomes {
		return fmt.Errorf("%d homes: there must be 1 to %d", r.Homes, maxHomes)
	}
	return nil
}

// Partitioner gives a user's home under a routing.
type Partitioner func(routing Routing, user string) int

// Position is where to go on reading a partition.
type Position struct {
	// Offset is that of the next record to read.
	Offset int64 `json:"offset"`
	// TopicID tells a topic from a later one of the same name.
	TopicID string `json:"topic_id,omitempty"`
}

// Home is what a worker commits with a home's users. Home h owns partition h of
// every topic.
type Home struct {
	// Offsets are by topic.
	Offsets map[string]Position `json:"offsets,omitempty"`
	// State is the worker's own, and small: it is part of the manifest.
	State []byte `json:"state,omitempty"`
	// Rejected is the home's whole tally of rejected records. It is written only
	// when it has changed.
	Rejected json.RawMessage `json:"rejected,omitempty"`
}

// Progress describes the moment of a cut.
type Progress struct {
	// Homes are by number. One that is left out stays as it was.
	Homes map[int]Home
	// Counts are the engine's, which cover all workers.
	Counts online.Counts
	// Users and Items are how many this engine holds.
	Users, Items int
	// Changed asks for a commit although no home and no number of users differs
	// from the last one.
	Changed bool
}

// Outcomes that a worker acts on. Match them with errors.Is. A full Redis is
// snapshot.ErrFull, and snapshot.IsPassing tells other failures apart.
var (
	// ErrBehind means that another worker has to go first. Keep the engine and
	// call again shortly.
	ErrBehind = errors.New("waiting for another worker")
	// ErrFenced means that another worker has claimed one of the homes. Discard
	// the engine.
	ErrFenced = errors.New("another worker has taken over")
	// ErrSuperseded means that the checkpoint was replaced, as by a promotion, a
	// rollback or a fall back. Start again with a fresh engine.
	ErrSuperseded = errors.New("the checkpoint was replaced")
	// ErrStateLost means that Redis has lost data that this worker still holds.
	// Keep the engine and rewrite the lists; the next commits write it again.
	ErrStateLost = errors.New("checkpoint data is gone from Redis (flushed, evicting or failed over)")
	// ErrRouting means that the live model is stored under another routing. See
	// Store.Reroute.
	ErrRouting = errors.New("the checkpoint is stored under another routing")
	// ErrNoCheckpoint means that the namespace holds no model.
	ErrNoCheckpoint = errors.New("no checkpoint: start `freshet run` or `freshet replay`, or check --redis and --namespace")
	// ErrFutureFormat means that a later version wrote the data. Nothing was changed.
	ErrFutureFormat = errors.New("written by a later version of Freshet: upgrade this one")
)

// DamageError says where a checkpoint is damaged.
type DamageError struct {
	// Chain is "items", "catalogue", "home N" or "manifest".
	Chain string
	// Key is the Redis key.
	Key string
	// Problem says what is wrong with it.
	Problem string
	// FellBackTo is the sequence number of the earlier checkpoint that is now
	// the current one, or 0. When it is set the error matches ErrSuperseded.
	FellBackTo uint64

	chainID string
	segment int
}

func (e *DamageError) Error() string {
	text := fmt.Sprintf("damaged checkpoint (%s): %s %s", e.Chain, e.Key, e.Problem)
	switch {
	case e.FellBackTo != 0:
		return fmt.Sprintf("%s; fell back to checkpoint %d, and the events since will be read again", text, e.FellBackTo)
	case e.Chain == manifestName || e.Chain == catalogName:
		return text + "; if no worker repairs it, run `freshet snapshot import` or `freshet replay` with a new --namespace"
	default:
		return text + "; if no worker repairs it, run `freshet snapshot rollback`, `freshet snapshot import` or `freshet replay`"
	}
}

// Is matches ErrSuperseded after a fall back.
func (e *DamageError) Is(target error) bool { return target == ErrSuperseded && e.FellBackTo != 0 }

func (h Home) clone() Home {
	return Home{maps.Clone(h.Offsets), bytes.Clone(h.State), bytes.Clone(h.Rejected)}
}

func (h Home) equal(other Home) bool {
	return maps.Equal(h.Offsets, other.Offsets) && bytes.Equal(h.State, other.State) && bytes.Equal(h.Rejected, other.Rejected)
}
