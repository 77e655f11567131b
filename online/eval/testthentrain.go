package eval

import (
	"strings"

	"example.com/freshet/online"
)

// TestThenTrain predicts each event and then learns it.
//
// Every rating is predicted. An event's list is scored when its user has an
// earlier event and the item is one that the list may hold.
type TestThenTrain struct {
	scores
	// waiting holds the users whose next event is in the sample.
	waiting map[string]ticket
	fresh   []string
}

// ticket is drawn at a user's event, for their next one: only so can the list
// of that moment be kept for the sample alone.
type ticket struct {
	level int
	stale []string
}

// NewTestThenTrain evaluates an engine, which it trains as it goes.
func NewTestThenTrain(engine *online.Engine, opts Options) *TestThenTrain {
	return &TestThenTrain{scores: newScores(engine, opts), waiting: map[string]ticket{}}
}

// Add takes the next events, in time order.
func (t *TestThenTrain) Add(events []online.Event) {
	for i := range events {
		ev := &events[i]
		row, personal := Row{Event: ev}, isInteraction(ev) && ev.User != ""
		if ev.Kind == online.Rating && t.predicts {
			row.Predicted, row.HasPrediction = t.predict(ev), true
		}
		if personal {
			t.test(&row)
		}
		t.engine.Learn(events[i : i+1])
		if level, in := t.sample.draw(t.events); in && personal {
			stale := t.list(ev.User, make([]string, 0, t.opts.ListSize))
			t.waiting[strings.Clone(ev.User)] = ticket{level, stale}
		}
		t.count(row)
	}
}

// predict gives 0 for the log's first rating, before which there is not even a scale.
func (t *TestThenTrain) predict(ev *online.Event) float32 {
	predictions, err := t.engine.Predict(ev.User, ev.Item)
	if err != nil {
		return 0
	}
	return predictions[0].Rating
}

func (t *TestThenTrain) test(row *Row) {
	user := row.Event.User
	due := t.due(row.Event)
	drawn, ok := t.waiting[user]
	if !ok {
		return
	}
	delete(t.waiting, user)
	if due && drawn.level >= t.sample.level {
		t.fresh = t.list(user, t.fresh[:0])
		t.rank(row, drawn.level, t.fresh, drawn.stale)
	}
}

// Result returns the measures so far.
func (t *TestThenTrain) Result() Result { return t.result() }
