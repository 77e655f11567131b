package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"example.com/freshet/consumer/logfile"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/online"
)

func (a *app) openLog(paths []string) (*logfile.Log, error) {
	return logfile.Open(paths, a.Decoding, a.Files)
}

// openUnsorted opens a log whose events are wanted as they are written.
func (a *app) openUnsorted(paths []string) (*logfile.Log, error) {
	opts := a.Files
	opts.KeepOrder = true
	return logfile.Open(paths, a.Decoding, opts)
}

// readItems returns the events of --items, if it is given.
func (a *app) readItems(ctx context.Context) ([]online.Event, error) {
	if a.Items == "" {
		return nil, nil
	}
	items, summary, err := logfile.ReadItems(ctx, a.Items, a.Decoding, a.Files)
	if err != nil {
		return nil, fmt.Errorf("--items: %w", err)
	}
	a.warn(summary.Warnings()...)
	return items, nil
}

// recipe says how the settings train a model.
func (a *app) recipe(ctx context.Context) (rebuild.Recipe, error) {
	items, err := a.readItems(ctx)
	return rebuild.Recipe{Options: a.Model, Epochs: a.Epochs, Items: items}, err
}

func (a *app) train(ctx context.Context, recipe rebuild.Recipe, source rebuild.Source) (*rebuild.Trained, error) {
	stop := a.showProgress("training "+recipe.Options.Model, source.Progress)
	trained, err := recipe.Train(ctx, source)
	stop()
	if err == nil {
		a.warn(trained.Log.Warnings()...)
	}
	return trained, err
}

// dateItems gives the catalogue file's time to its untimed events, before they
// meet a stored catalogue: an old file must not undo the item events since,
// nor a date in the future those to come.
func (a *app) dateItems(items []online.Event) {
	now := time.Now()
	written := now
	if info, err := os.Stat(a.Items); err == nil && info.ModTime().Before(written) {
		written = info.ModTime()
	}
	for i := range items {
		items[i].Time = min(cmp.Or(items[i].Time, max(written.UnixMilli(), 1)), now.UnixMilli())
	}
}

// openChecked reads a log through once, if it can be read twice, because what is
// sent cannot be taken back. A log that is in order is then not sorted.
func (a *app) openChecked(ctx context.Context, paths []string) (*logfile.Log, error) {
	log, err := a.openUnsorted(paths)
	if err != nil || !log.Rereadable() {
		return log, err
	}
	defer a.showProgress("checking", log.Progress)()
	ordered, latest := true, int64(0)
	_, err = log.Read(ctx, func(events []online.Event) error {
		for i := range events {
			if at := events[i].Time; at != 0 {
				ordered, latest = ordered && at >= latest, at
			}
		}
		return nil
	}, nil)
	if err != nil || ordered {
		return log, err
	}
	return a.openLog(paths)
}
