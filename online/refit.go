package online

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/freshet/online/table"
)

// Refit is what a Refitter works on. Nothing else runs meanwhile, so it needs
// no locks but those that its own goroutines need between themselves.
type Refit struct {
	// Context ends when the refit should stop early. The model must stay usable.
	Context context.Context
	// Users and Items are ordered by key, the same in every process.
	Users []User
	Items []Item
	// Slots is above every Item, those in histories included.
	Slots int
	// Epochs is the number of further passes, or 0 to stop when a validation slice stops improving.
	Epochs int
	Scale  Scale
	// Passes is set by the model to the number of passes that it made.
	Passes int
}

// ExpectRefit says that [Engine.Refit] will be called with these epochs before
// the engine is next read or cut. The result is the same without it, but a
// model can skip the online work that its refit would throw away.
func (e *Engine) ExpectRefit(epochs int) {
	if model, ok := e.model.(Deferrer); ok && epochs != 1 {
		e.writer.Lock()
		defer e.writer.Unlock()
		model.Defer()
	}
}

// Refit makes further passes over the histories, if the model gains from them,
// and returns their number. Epochs counts the online pass too: 1 does nothing,
// and 0 leaves the number to the model. No cut may be open.
func (e *Engine) Refit(ctx context.Context, epochs int) (passes int, err error) {
	model, ok := e.model.(Refitter)
	if !ok || epochs == 1 {
		return 0, nil
	}
	e.beginChange()
	defer e.endChange()
	if e.cut != nil {
		return 0, errors.New("refit: a cut is open")
	}
	e.slots.Lock()
	defer e.slots.Unlock()
	at := e.moment()
	r := &Refit{Context: ctx, Slots: int(e.items.slots.Load()), Epochs: max(epochs-1, 0), Scale: at.scale}
	r.Users = make([]User, 0, e.UserCount())
	for i := range e.shards {
		s := &e.shards[i]
		s.mu.Lock()
		start := len(r.Users)
		for slot := range s.all {
			s.touch(slot, e.items.epoch)
			u := User{Now: at.now, Scale: at.scale}
			u.point(s, slot, table.Key(s.ids.Name(slot)))
			r.Users = append(r.Users, u)
		}
		s.mu.Unlock()
		slices.SortFunc(r.Users[start:], func(a, b User) int { return cmp.Compare(a.key, b.key) })
	}
	r.Items = slices.SortedFunc(e.items.all, func(a, b Item) int { return cmp.Compare(e.items.Key(a), e.items.Key(b)) })
	model.Refit(r)
	if e.crowd != nil {
		for i := range r.Users {
			e.crowd.renew(r.Users[i].state, r.Users[i].key) // for the notes
		}
	}
	return r.Passes, ctx.Err()
}
