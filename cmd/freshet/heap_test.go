package main

import "testing"

func TestRoomForGarbageShrinksAsTheModelGrows(t *testing.T) {
	for live, want := range map[uint64]int{0: 1600, 64 << 20: 100, 256 << 20: 25, 64 << 30: 10} {
		if got := gcPercent(live, workerPercent); got != want {
			t.Errorf("%d bytes live: got %d%%, want %d%%", live, got, want)
		}
	}
}
