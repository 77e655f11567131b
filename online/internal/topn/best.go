package topn

import (
	"math"
	"math/bits"
)

// A rank is a Hit packed so that a better one is a greater number.
type rank uint64

const signBit = 1 << 31

func rankOf(item uint32, score float32) rank {
	b := math.Float32bits(score + 0) // adding zero makes -0 tie with 0
	b ^= uint32(int32(b)>>31) | signBit
	return rank(b)<<32 | rank(^item)
}

func (r rank) hit() Hit {
	b := uint32(r >> 32)
	b ^= uint32(int32(^b)>>31) | signBit
	return Hit{Item: ^uint32(r), Score: math.Float32frombits(b)}
}

// best holds the ranks of the best hits so far, in descending order. Unfilled
// places are zero, which is below every rank.
type best []rank

// last returns the rank that a new hit must beat.
func (b best) last() rank { return b[len(b)-1] }

// shortLen is the most ranks for which one pass beats a binary search.
const shortLen = 32

// insert adds a rank above last, and drops last.
func (b best) insert(r rank) {
	// Neither way branches on the data, which would be mispredicted half the time.
	if len(b) <= shortLen {
		for i, old := range b {
			b[i], r = max(old, r), min(old, r)
		}
		return
	}
	at := 0
	for n := len(b); n > 1; n -= n / 2 {
		_, above := bits.Sub64(uint64(r), uint64(b[at+n/2-1]), 0)
		at += n / 2 & -int(above)
	}
	copy(b[at+1:], b[at:])
	b[at] = r
}
