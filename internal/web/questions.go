package web

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

	"example.com/freshet/online"
)

const (
	// With explain, a list has at most maxExplained items, each with its listReasons best reasons.
	maxExplained = 100
	listReasons  = 3
	usualHistory = 100
)

// source says which model gave an answer.
type source string

const (
	live   source = "live"
	stored source = "checkpoint"
)

// question is what a request asks of a model that holds its user, if it has one.
type question struct {
	user   string
	answer func(*online.Engine, source) (any, error)
}

// ask makes a handler that puts a question to the best model that it can reach.
func (s *Server) ask(read func(*params) question) handler {
	return func(w http.ResponseWriter, r *http.Request, p *params) error {
		q := read(p)
		if p.err != nil {
			return p.err
		}
		engine, owns := s.worker.Engine()
		held, from := engine != nil && (q.user == "" || owns(q.user)), live
		if meant := r.Header.Get(workerHeader); meant != "" {
			// A forwarded request goes no further, so there can be no loop.
			if meant != s.workerID || !held {
				return refuse(http.StatusMisdirectedRequest, "this worker does not hold the user")
			}
			w.Header().Set(workerHeader, s.workerID)
		}
		if !held {
			ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
			defer cancel()
			if owner, ok := s.directory.current(ctx).owner(q.user, s.workerID); ok && s.peers.forward(ctx, w, r, owner) {
				return nil
			}
			var err error
			if engine, err = s.spare.engineFor(ctx, q.user); err != nil {
				return err
			}
			from = stored
		}
		answer, err := q.answer(engine, from)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, answer)
	}
}

// listedItem is an item of a stored list, with what the catalogue says of it.
type listedItem struct {
	online.Scored
	Title   string          `json:"title,omitempty"`
	Tags    []string        `json:"tags,omitempty"`
	Reasons []online.Reason `json:"reasons,omitempty"`
}

type listAnswer struct {
	Items    []listedItem `json:"items"`
	Fallback bool         `json:"fallback"`
	Source   source       `json:"source"`
}

func describe(e *online.Engine, items []online.Scored) []listedItem {
	listed := make([]listedItem, len(items))
	for i, item := range items {
		info, _ := e.Item(item.ID)
		listed[i] = listedItem{Scored: item, Title: info.Title, Tags: info.Tags}
	}
	return listed
}

func window[T any](all []T, offset, count int) []T {
	return all[min(offset, len(all)):min(offset+count, len(all))]
}

func (s *Server) recommendations(p *params) question {
	req := online.Request{User: p.optional("user"), Session: p.list("session"), Tags: p.list("tag"), Exclude: p.list("exclude")}
	size := s.config.Worker.Lists.Size
	count, offset, explain := p.number("count", size, 1, maxValues), p.number("offset", 0, 0, maxValues-1), p.flag("explain")
	if offset+count > maxValues {
		p.fail("offset and count reach item %d; a list ends at %d", offset+count, maxValues)
	}
	if explain && (count > maxExplained || req.User == "") {
		p.fail("explain needs a user, and a count of at most %d", maxExplained)
	}
	return question{req.User, func(e *online.Engine, from source) (any, error) {
		list := rankInStages(e, req, size, offset+count)
		items := describe(e, window(list.Items, offset, count))
		for i := 0; explain && i < len(items); i++ {
			x, _ := e.Explain(req.User, items[i].ID) // A model that cannot explain gives no reasons.
			items[i].Reasons = window(x.Reasons, 0, listReasons)
		}
		return listAnswer{items, list.Fallback, from}, nil
	}}
}

// rankInStages ranks at least n items, if there are so many. A model weighs more
// candidates for a longer list, so lists of two lengths need not start alike.
// Ranking in fixed stages makes pages fit together, and the first the stored list.
func rankInStages(e *online.Engine, req online.Request, first, n int) online.List {
	req.N, req.Exclude = first, slices.Clip(req.Exclude)
	list := e.Recommend(req)
	for stage := list.Items; len(list.Items) < n && len(stage) == req.N; list.Items = append(list.Items, stage...) {
		floor := float32(math.Inf(1))
		for _, item := range stage {
			req.Exclude, floor = append(req.Exclude, item.ID), min(floor, item.Score)
		}
		req.N = min(4*len(list.Items), maxValues-len(list.Items))
		stage = e.Recommend(req).Items
		for i := range stage {
			stage[i].Score = min(stage[i].Score, floor)
		}
	}
	return list
}

func unknownItem(id string) error {
	return refuse(http.StatusNotFound, "item %q has had no event and is not in the catalogue", id)
}

func (s *Server) similar(p *params) question {
	item, count := p.required("item"), p.number("count", s.config.Worker.Lists.Size, 1, maxValues)
	return question{"", func(e *online.Engine, from source) (any, error) {
		items, known := e.Similar(item, count)
		if !known {
			return nil, unknownItem(item)
		}
		return listAnswer{Items: describe(e, items), Source: from}, nil
	}}
}

func predictions(p *params) question {
	user, items := p.required("user"), p.values["item"]
	if len(items) == 0 {
		p.fail("item is missing")
	}
	return question{user, func(e *online.Engine, from source) (any, error) {
		predicted, err := e.Predict(user, items...)
		if err != nil {
			return nil, refuse(http.StatusConflict, "%v", err)
		}
		return struct {
			Predictions []online.Prediction `json:"predictions"`
			Fallback    bool                `json:"fallback"`
			Source      source              `json:"source"`
		}{predicted, !predicted[0].KnownUser, from}, nil
	}}
}

func explanation(p *params) question {
	user, item := p.required("user"), p.required("item")
	return question{user, func(e *online.Engine, from source) (any, error) {
		x, err := e.Explain(user, item)
		if errors.Is(err, online.ErrUnknownItem) {
			return nil, unknownItem(item)
		} else if err != nil {
			return nil, refuse(http.StatusConflict, "%v", err)
		}
		return struct {
			online.Explanation
			Source source `json:"source"`
		}{x, from}, nil
	}}
}

func history(p *params) question {
	user := p.required("user")
	count, offset := p.number("count", usualHistory, 1, maxValues), p.number("offset", 0, 0, math.MaxInt32-maxValues)
	return question{user, func(e *online.Engine, from source) (any, error) {
		items, known := e.History(user)
		return struct {
			Items  []online.Interaction `json:"items"`
			Total  int                  `json:"total"`
			Known  bool                 `json:"known"`
			Source source               `json:"source"`
		}{window(items, offset, count), len(items), known, from}, nil
	}}
}
