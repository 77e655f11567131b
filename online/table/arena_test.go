package table

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRunsOfAnArenaNeitherOverlapNorMove(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	sizes := []int{0, 1, 7, 200, blockSize / 3, blockSize - 1, blockSize, blockSize + 1, 3 * blockSize}
	var arena Arena[int]
	for round := range 10 {
		arena.Reset()
		runs, first := make([]Run, 40), make([][]int, 40)
		for i := range runs {
			n := sizes[random.IntN(len(sizes))]
			runs[i] = arena.Take(n)
			first[i] = arena.From(runs[i])[:n]
			for j := range n {
				first[i][j] = i
			}
		}
		for i, run := range runs {
			if len(first[i]) > 0 && &arena.From(run)[0] != &first[i][0] {
				t.Fatalf("round %d: run %d has moved", round, i)
			}
			if slices.ContainsFunc(first[i], func(value int) bool { return value != i }) {
				t.Fatalf("round %d: run %d has been written over", round, i)
			}
		}
	}
}

func TestAnArenaReusesItsMemory(t *testing.T) {
	var arena Arena[float32]
	if got := testing.AllocsPerRun(3, func() {
		arena.Reset()
		for range 1000 {
			arena.Take(200)
		}
	}); got != 0 {
		t.Errorf("got %v allocations, want none", got)
	}
}
