package kernel

// The generator reads this file on its own, for sizes and offsets, so it
// imports nothing.

// BlockLen is the number of vectors in a block.
const BlockLen = 128

// A Bound limits the biases and the norms of some vectors.
type Bound struct{ Bias, Norm float32 }

// A Probe is a query prepared for Scan.
type Probe struct {
	// Floor is the lowest score of interest.
	Floor float32

	norm   float32 // at least the query's
	step   float32 // what one unit of a code is worth
	margin float32 // covers the rounding of both sides, in units of a vector's step
	// Sums start here to cancel codeOffset: as one 32-bit sum for VNNI, and as
	// two 16-bit sums for AVX2.
	start       int32
	startHalves [2]int16
	codes       []int8
}

// A Match names the vectors of one block that may reach one probe's floor.
type Match struct {
	Block, Probe uint32
	Lanes        [BlockLen / 64]uint64 // a bit for each vector
}
