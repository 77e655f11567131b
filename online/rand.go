package online

import (
	"math/bits"

	"example.com/freshet/online/table"
)

// Rand is a random source (SplitMix64) that costs nothing to seed, so that each
// event and each new row has its own and no generator state needs saving.
type Rand uint64

// NewRand returns the source for one key under one seed.
func NewRand(seed, key uint64) Rand { return Rand(table.Mix(seed ^ table.Mix(key))) }

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	*r += 0x9e3779b97f4a7c15
	return table.Mix(uint64(*r))
}

// IntN returns a number from 0 to n-1.
func (r *Rand) IntN(n int) int {
	high, _ := bits.Mul64(r.Uint64(), uint64(n))
	return int(high)
}

// Float32 returns a number in [0, 1).
func (r *Rand) Float32() float32 { return float32(r.Uint64()>>40) / (1 << 24) }

// Fill writes uniform values with mean 0 and the given standard deviation.
func (r *Rand) Fill(values []float32, deviation float32) {
	const sqrt12 = 3.4641016
	for i := range values {
		values[i] = (r.Float32() - 0.5) * sqrt12 * deviation
	}
}
