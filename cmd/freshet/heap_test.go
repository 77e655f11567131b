package main

import "testing"

func TestHeadroomShrinksAsTheModelGrows(t *testing.T) {
	for live, want := range map[uint64]int{0: 100, 64 << 20: 100, 512 << 20: 25, 64 << 30: 10} {
		if got := headroomPercent(live); got != want {
			t.Errorf("%d bytes live: got %d%%, want %d%%", live, got, want)
		}
	}
}
