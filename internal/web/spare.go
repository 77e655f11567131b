package web

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot/checkpoint"
)

const (
	// A copy lasts copyLife, or copyWorth times as long as it took to load if that is longer.
	copyLife  = 2 * time.Second
	copyWorth = 10
	// loadTimeout is longer than a request lasts, so that a large model is there for the next one.
	loadTimeout = 2 * time.Minute
)

// spare answers from the checkpoint when no live model can. It keeps one copy
// of the items for a short while, and adds the users who are asked about. One
// load runs at a time, however many requests wait.
type spare struct {
	directory *directory
	options   online.Options
	turn      chan struct{}
	kept      atomic.Pointer[modelCopy]
}

// modelCopy is a part of one checkpoint.
type modelCopy struct {
	engine *online.Engine
	view   *checkpoint.View
	// users have been looked for. It is nil when the engine holds every user.
	users map[string]bool
}

func newSpare(d *directory, options online.Options) *spare {
	return &spare{directory: d, options: options, turn: make(chan struct{}, 1)}
}

var errSlowLoad = errors.New("the user's worker is away, and the checkpoint is still loading; try again")

// engineFor returns an engine with the checkpoint's items and, unless it is empty, a user.
func (s *spare) engineFor(ctx context.Context, user string) (*online.Engine, error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, errSlowLoad
	}
	var engine *online.Engine
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		loading, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
		defer cancel()
		var err error
		if engine, err = s.load(loading, user); errors.Is(err, checkpoint.ErrSuperseded) {
			engine, err = s.load(loading, user)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("no live model can answer, nor can the checkpoint: %w", err)
		}
		return engine, nil
	case <-ctx.Done():
		return nil, errSlowLoad
	}
}

func (s *spare) load(ctx context.Context, user string) (_ *online.Engine, err error) {
	c := s.kept.Load()
	if c == nil {
		if c, err = s.renew(ctx); err != nil {
			return nil, err
		}
	}
	if user != "" && c.users != nil && !c.users[user] {
		if err := c.view.AddUser(ctx, c.engine, user, worker.Partitioner); err != nil {
			s.kept.Store(nil) // It may hold an old state of the user.
			return nil, err
		}
		c.users[user] = true
	}
	return c.engine, nil
}

func (s *spare) renew(ctx context.Context) (*modelCopy, error) {
	ns, err := s.directory.open(ctx)
	if err != nil {
		return nil, err
	}
	c, started := new(modelCopy), time.Now()
	c.engine, err = ns.Load(ctx, checkpoint.Live, s.options, func(view *checkpoint.View, ctx context.Context, engine checkpoint.Loader) error {
		c.view, c.users = view, nil
		if info, _ := models.Lookup(view.Settings["model"]); info.Solo {
			return rebuild.Everything(view, ctx, engine)
		}
		c.users = map[string]bool{}
		return rebuild.OnlyItems(view, ctx, engine)
	})
	if err != nil {
		return nil, err
	}
	s.kept.Store(c)
	time.AfterFunc(max(copyLife, copyWorth*time.Since(started)), func() { s.kept.CompareAndSwap(c, nil) })
	return c, nil
}
