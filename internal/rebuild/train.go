// Package rebuild trains a model from a whole log, and makes it the live one
// beside running workers.
package rebuild

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
)

// Source is a log of events: files, or a stretch of Kafka.
type Source interface {
	// Read delivers the events in time order. After startOver it delivers them all again.
	Read(ctx context.Context, deliver func([]online.Event) error, startOver func() error) (logfile.Summary, error)
	// Progress may be called during Read. The total is 0 when it is unknown.
	Progress() (done, total int64)
}

// Recipe says how to train.
type Recipe struct {
	Options online.Options
	// Epochs is as for [online.Engine.Refit].
	Epochs int
	// Prepare, if not nil, loads what a new engine holds before the log: the
	// catalogue and the forgotten users.
	Prepare func(*online.Engine) error
	// Items are the events of a catalogue file. They apply before the log, and are not counted.
	Items []online.Event
	// ItemsSuffice accepts a catalogue with no click or rating, from which similar items can be told.
	ItemsSuffice bool
}

// Trained is an engine that has learned a log.
type Trained struct {
	Engine *online.Engine
	Log    logfile.Summary
	// Passes counts those after the online one.
	Passes int

	end logEnd
}

// NewEngine returns an engine that is ready for the log.
func (r Recipe) NewEngine() (*online.Engine, error) {
	engine, err := models.New(r.Options)
	if err != nil {
		return nil, err
	}
	if r.Prepare != nil {
		if err := r.Prepare(engine); err != nil {
			return nil, err
		}
	}
	engine.ExpectRefit(r.Epochs)
	engine.Describe(r.Items)
	return engine, nil
}

// Train learns a log in one online pass, and then refits.
func (r Recipe) Train(ctx context.Context, source Source) (*Trained, error) {
	t := new(Trained)
	start := func() (err error) {
		t.end = logEnd{horizon: time.Now().Add(clockSkew).UnixMilli()}
		t.Engine, err = r.NewEngine()
		return err
	}
	err := start()
	if err != nil {
		return nil, err
	}
	t.Log, err = source.Read(ctx, func(events []online.Event) error {
		t.end.see(events)
		bringToPresent(events)
		t.Engine.Learn(events)
		if done, total := source.Progress(); done > 0 && total > done {
			// Half the estimate, since later rows may be longer.
			t.Engine.ExpectEvents(uint64(float64(t.Engine.Counts().Events) * float64(total) / float64(done) / 2))
		}
		return nil
	}, start)
	if err != nil {
		return nil, err
	}
	if r.ItemsSuffice && t.Log.Interactions == 0 && t.Engine.ItemCount() > 0 {
		_, err = t.Engine.Refit(ctx, r.Epochs) // which the engine was told to expect
		return t, err
	}
	if err := Check(t.Engine, &t.Log); err != nil {
		return nil, err
	}
	if t.Passes, err = t.Engine.Refit(ctx, r.Epochs); err != nil {
		return nil, err
	}
	return t, nil
}

// bringToPresent keeps item events and forgets that are dated ahead from
// overruling the live stream: what they record outlasts every generation.
func bringToPresent(events []online.Event) {
	now := time.Now().UnixMilli()
	for i := range events {
		if events[i].Time > now {
			consumer.Restamp(&events[i], now)
		}
	}
}

// ErrEmpty says that a log held no click and no rating.
var ErrEmpty = errors.New("the log has no clicks or ratings")

// Check says why an engine could learn nothing from its log, if that is so.
func Check(engine *online.Engine, log *logfile.Summary) error {
	if log.Interactions == 0 {
		if diagnosis := log.Diagnosis(); diagnosis != "" {
			return fmt.Errorf("%w: %s", ErrEmpty, diagnosis)
		}
		return ErrEmpty
	}
	if engine.Counts().Ratings == 0 {
		return WithoutRatings(engine.Options())
	}
	return nil
}

// WithoutRatings says what to do if the model learns nothing from clicks alone. Otherwise it is nil.
func WithoutRatings(opts online.Options) error {
	if !models.NeedsRatings(opts) {
		return nil
	}
	fix := "--model " + online.DefaultOptions().Model
	if info, _ := models.Lookup(opts.Model); info.Jaccard {
		fix += " or --similarity jaccard"
	}
	return fmt.Errorf("model %s needs ratings, and the events are only clicks; use %s, or say where the ratings are with --field value=NAME", opts.Model, fix)
}
