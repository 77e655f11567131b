package checkpoint_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

func (w *world) generations() string {
	var names []string
	for _, g := range must(w.store.Generations(ctx))(w.t) {
		names = append(names, fmt.Sprint(g.ID, map[bool]string{true: "*"}[g.Live]))
	}
	return strings.Join(names, " ")
}

func TestPromoteAndRollBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 2)
	k := w.start(0, 1)
	w.run(2, k)
	if _, err := w.store.Rollback(ctx); err == nil {
		t.Error("rolling back the only generation: got no error")
	}
	id := w.rebuild()
	w.send(online.Event{Kind: online.ItemUpdate, Item: "title during the rebuild"})
	w.run(2, k)
	wantError(t, w.store.Promote(ctx, id), nil)
	k.wantRefusal(checkpoint.ErrSuperseded)

	k = w.start(0, 1)
	wantEqual(t, "settings", k.Generation().Settings["model"], "rebuilt")
	wantEqual(t, "resume time", k.Generation().ResumeAt, 42)
	wantEqual(t, "catalogue before catching up", k.engine.catalog["title during the rebuild"], 1)
	w.run(2, k)
	w.check()

	w.rebuild()
	w.rebuild()
	wantEqual(t, "generations", w.generations(), "1 2* 4")
	wantEqual(t, "rolled back to", must(w.store.Rollback(ctx))(t), 1)
	k.wantRefusal(checkpoint.ErrSuperseded)
	w.start(0, 1).step()
	w.check()
}

func TestRebuildChangesTheCatalogueOnlyWhenPromoted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 1)
	w.run(3, w.start(0))
	id := w.rebuild(online.Event{Kind: online.ItemUpdate, Item: "title"}, online.Event{Kind: online.Forget, User: "user7"})
	must(w.store.Collect(ctx))(t)
	w.check()
	wantError(t, w.store.Promote(ctx, id), nil)
	must(w.store.Rollback(ctx))(t)
	k := w.start(0)
	wantEqual(t, "title", k.engine.catalog["title"], 1)
	wantEqual(t, "events of the forgotten user", k.engine.users["user7"], 0)
	fresh := newCounter()
	wantError(t, w.store.LoadCatalog(ctx, fresh), nil)
	wantEqual(t, "catalogue for the next rebuild", len(fresh.catalog), 2)
}

func TestDamagedGenerationIsNotPromoted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 1)
	w.run(1, w.start(0))
	id := w.rebuild()
	w.remove(w.chunksOf(checkpoint.Result{Sequence: 1}, "user")[0])
	if _, ok := errors.AsType[*checkpoint.DamageError](w.store.Promote(ctx, id)); !ok {
		t.Error("got no damage")
	}
	w.check()
}

func TestForgottenUserLeavesEveryCheckpointWithinADay(t *testing.T) {
	t.Parallel()
	for _, busy := range []bool{false, true} {
		w := newWorld(t, testrig.Redis(t), 2)
		w.send(online.Event{User: "ada", Item: "dune"})
		w.run(3, w.start(0, 1))
		wantError(t, w.store.Promote(ctx, w.rebuild()), nil)
		w.rebuild()
		a, b := w.start(0), w.start(1)
		w.run(3, a, b)
		w.send(online.Event{Kind: online.Forget, User: "ada"})
		wantEqual(t, "held at first", w.holds(`"ada"`), true)
		for range 24 {
			if busy {
				w.click(5)
			}
			a.step()
			b.step()
			must(w.store.Scrub(ctx, newEngine))(t)
			must(w.store.Collect(ctx))(t)
			w.wait(time.Hour)
		}
		wantEqual(t, "held a day later", w.holds(`"ada"`), false)
		wantEqual(t, "generations", w.generations(), "1 2* 3")
		w.wait(24 * time.Hour)
		wantEqual(t, "scrubbed again", len(must(w.store.Scrub(ctx, newEngine))(t)), 0)
		if !busy {
			wantEqual(t, "commits once clean", a.step().Sequence+b.step().Sequence, 0)
		}
		wantEqual(t, "others in the old generation", len(must(w.restored(1))(t).users), 101)
	}
}

func (w *world) restored(id int) (*counter, error) {
	engine := newCounter()
	return engine, must(w.store.View(ctx, id))(w.t).LoadAll(ctx, engine)
}

func (w *world) export() []byte { return w.exportWith(newEngine) }

func (w *world) exportWith(newEngine checkpoint.NewEngine) []byte {
	var file bytes.Buffer
	wantError(w.t, must(w.store.View(ctx, checkpoint.Live))(w.t).Export(ctx, &file, newEngine), nil)
	return file.Bytes()
}

func TestExportMovesAModelToAnotherNamespace(t *testing.T) {
	t.Parallel()
	url := testrig.Redis(t)
	from, to := newWorld(t, url, 3), newWorld(t, url, 3)
	from.send(online.Event{Kind: online.ItemUpdate, Item: "title"})
	from.run(6, from.start(0, 1, 2))
	id := must(to.store.Import(ctx, bytes.NewReader(from.export()), "import"))(t)
	wantError(t, to.store.Promote(ctx, id), nil)
	to.log = from.log
	to.check()
	to.run(1, to.start(0, 1, 2))
	to.check()
}

func TestBadExportStoresNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 1)
	w.run(1, w.start(0))
	file, chunks := w.export(), len(w.chunks())
	for at := 0; at < len(file); at += 23 {
		flipped := bytes.Clone(file)
		flipped[at] ^= 1
		for _, bad := range [][]byte{flipped, file[:at], file[:len(file)-1]} {
			if _, err := w.store.Import(ctx, bytes.NewReader(bad), "import"); err == nil {
				t.Fatalf("damage at byte %d: got no error", at)
			}
		}
	}
	file[8]++
	_, err := w.store.Import(ctx, bytes.NewReader(file), "import")
	wantError(t, err, checkpoint.ErrFutureFormat)
	wantEqual(t, "generations", w.generations(), "1*")
	wantEqual(t, "chunks", len(w.chunks()), chunks)
}

func TestSlowReaderIsToldToTryAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testrig.Redis(t), 1)
	k := w.start(0)
	w.run(3, k)
	view := must(w.store.View(ctx, checkpoint.Live))(t)
	for range 6 {
		w.wait(7 * time.Hour)
		w.run(1, k)
	}
	wantError(t, view.LoadAll(ctx, newCounter()), checkpoint.ErrSuperseded)
}
