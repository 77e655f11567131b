package eval

import (
	"slices"
	"strings"
	"sync"

	"example.com/freshet/online"
)

// HeldOut tests a trained engine, and teaches it nothing: each user has one
// list, and no event's score depends on another test event.
type HeldOut struct {
	scores
	// RatingsOnly scores no list for a rating, which saves most of the time.
	RatingsOnly bool

	lists map[string][]string
	rows  []Row
}

// NewHeldOut evaluates an engine that has been trained.
func NewHeldOut(engine *online.Engine, opts Options) *HeldOut {
	return &HeldOut{scores: newScores(engine, opts), lists: map[string][]string{}}
}

// Add takes test events, in any order.
func (h *HeldOut) Add(events []online.Event) {
	h.rows = h.rows[:0]
	for i := range events {
		h.rows = append(h.rows, Row{Event: &events[i]})
	}
	if h.predicts {
		var group sync.WaitGroup
		for share := range slices.Chunk(h.rows, len(h.rows)/h.engine.Options().Threads+1) {
			group.Go(func() { h.predict(share) })
		}
		group.Wait()
	}
	for _, row := range h.rows {
		if ev := row.Event; isInteraction(ev) && ev.User != "" && (ev.Kind == online.Click || !h.RatingsOnly) {
			h.test(&row)
		}
		h.count(row)
	}
}

// predict asks once for each run of one user's ratings.
func (h *HeldOut) predict(rows []Row) {
	var items []string
	for len(rows) > 0 {
		user := rows[0].Event.User
		items = items[:0]
		for _, row := range rows {
			if row.Event.Kind != online.Rating || row.Event.User != user {
				break
			}
			items = append(items, row.Event.Item)
		}
		if len(items) > 0 {
			predictions, err := h.engine.Predict(user, items...)
			if err != nil {
				return // training had no ratings
			}
			for i, p := range predictions {
				rows[i].Predicted, rows[i].HasPrediction = p.Rating, true
			}
		}
		rows = rows[max(len(items), 1):]
	}
}

func (h *HeldOut) test(row *Row) {
	user := row.Event.User
	due := h.due(row.Event)
	level, in := h.sample.draw(h.events)
	if !due || !in {
		return
	}
	list, ok := h.lists[user]
	if !ok {
		list = h.list(user, nil)
		h.lists[strings.Clone(user)] = list
	}
	h.rank(row, level, list, nil)
}

// Result returns the measures so far. Lists do not age here, so there is no StaleHitRate.
func (h *HeldOut) Result() Result {
	r := h.result()
	r.StaleHitRate = nil
	return r
}
