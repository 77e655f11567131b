package heap

import (
	"runtime/metrics"
	"testing"
	"weak"

	"example.com/freshet/online"
	"example.com/freshet/online/models"
)

func TestRoomForGarbageShrinksAsTheModelGrows(t *testing.T) {
	for live, want := range map[uint64]int{0: 3200, 128 << 20: 100, 512 << 20: 25, 64 << 30: 10} {
		if got := gcPercent(live, live, Worker); got != want {
			t.Errorf("%d bytes live: got %d%%, want %d%%", live, got, want)
		}
	}
}

func TestWhatWasLoadedCountsAsLive(t *testing.T) {
	if got, want := gcPercent(100<<20, 2000<<20, Worker), 2100; got != want {
		t.Errorf("got %d%%, want %d%%, which is a goal of 2,200 MiB", got, want)
	}
}

func TestCollectionsResumeAfterTheLastLoad(t *testing.T) {
	t.Setenv("GOGC", "")
	collecting := func() bool {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64()) > 0
	}
	Pace(Worker)
	first, second := Loading(), Loading()
	if first(); collecting() {
		t.Error("collecting while a load is under way")
	}
	if second(); !collecting() {
		t.Error("not collecting after the loads")
	}
}

func TestFreeCollectsAnEngineThatHasRanked(t *testing.T) {
	engine, err := models.New(online.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	engine.Popular(1)
	gone := weak.Make(engine)
	if Free(); gone.Value() != nil {
		t.Error("the engine is still in memory")
	}
}
