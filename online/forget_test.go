package online_test

import (
	"bytes"
	"slices"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

func catalogChunks(t *testing.T, e *online.Engine) (chunks [][]byte) {
	t.Helper()
	cut := e.Cut(online.Whole)
	defer cut.Commit()
	if err := cut.Encode(func(c online.Chunk) error {
		if bytes.Contains(c.Data, []byte("private-person")) {
			t.Errorf("a chunk of kind %d holds the forgotten id", c.Kind)
		}
		if c.Kind == online.CatalogChunk {
			chunks = append(chunks, bytes.Clone(c.Data))
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return chunks
}

func TestNothingBringsAForgottenUserBack(t *testing.T) {
	const user = "private-person"
	old := []online.Event{click("other", "a", start), click(user, "a", start+1), click(user, "b", start+5)}
	live := toyEngine(t)
	live.Learn(old)
	checkpoint := modeltest.Commit(t, live, online.Whole)
	learn(live, forget(user, start+5))
	record := catalogChunks(t, live)

	for name, bringBack := range map[string]func(*online.Engine){
		"a rollback":   func(e *online.Engine) { modeltest.Load(t, e, slices.Concat(record, checkpoint), nil) },
		"an import":    func(e *online.Engine) { modeltest.Load(t, e, slices.Concat(checkpoint, record), nil) },
		"a replay":     func(e *online.Engine) { modeltest.Load(t, e, record, nil); e.Learn(old) },
		"a rebuild":    func(e *online.Engine) { e.Learn(old); modeltest.Load(t, e, record, nil) },
		"a late event": func(e *online.Engine) { learn(e, old[0], forget(user, start+5), old[1]) },
		"an untimed log": func(e *online.Engine) {
			modeltest.Load(t, e, record, nil)
			learn(e, click("other", "a", 0), click(user, "a", 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := toyEngine(t)
			bringBack(e)
			if e.HasUser(user) || !e.HasUser("other") {
				t.Fatalf("got the forgotten user %v and the other %v", e.HasUser(user), e.HasUser("other"))
			}
			learn(e, click(user, "c", start+6))
			restored := toyEngine(t)
			modeltest.Load(t, restored, slices.Concat(modeltest.Commit(t, e, online.Whole), record), nil)
			if got := historyItems(restored, user); !slices.Equal(got, []string{"c"}) {
				t.Errorf("after a later event: got %v, want only c", got)
			}
		})
	}
}

func TestAUserWhoCameBackOutlastsRestarts(t *testing.T) {
	e := toyEngine(t)
	learn(e, click("u", "a", start))
	chunks := modeltest.Commit(t, e, online.Whole)
	learn(e, forget("u", start+1), click("u", "b", start+2))
	chunks = append(chunks, modeltest.Commit(t, e, online.CutOptions{})...)
	catalog := catalogChunks(t, e)
	for restart := range 3 {
		e = toyEngine(t)
		modeltest.Load(t, e, slices.Concat(catalog, chunks), nil)
		if got := historyItems(e, "u"); !slices.Equal(got, []string{"b"}) {
			t.Fatalf("at restart %d: got %v, want only b", restart, got)
		}
		chunks = append(chunks, modeltest.Commit(t, e, online.CutOptions{})...)
	}
}

func TestTheSameForgetAgainSparesAUserWhoCameBack(t *testing.T) {
	e := toyEngine(t)
	learn(e, click("u", "a", start), forget("u", start+1), click("u", "b", start+2), forget("u", start+1))
	if got := historyItems(e, "u"); !slices.Equal(got, []string{"b"}) {
		t.Errorf("got %v, want only b", got)
	}
	if learn(e, forget("u", start+3)); e.HasUser("u") {
		t.Error("a later forget left the user")
	}
}

func TestForgetInAnUntimedLogGoesByOrder(t *testing.T) {
	e := toyEngine(t)
	learn(e, click("u", "a", 0), forget("u", 0), click("u", "b", 0))
	if got := historyItems(e, "u"); !slices.Equal(got, []string{"b"}) {
		t.Errorf("got %v, want only b", got)
	}
}
