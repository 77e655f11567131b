package kernel

//go:generate go run -C gen . -family scan -pkg kernel -out ../scan_amd64.s -stubs ../scan_amd64.go

import (
	"math"
	"slices"
)

// Scan compares every probe with the blocks from first on, one for each bound,
// and passes over a block whose bound a probe cannot reach. It returns, in
// buffer's memory if that is enough, every vector whose bias + vector·query
// reaches the probe's floor, and a few that fall just short. Match.Block counts
// from first, and a block may have two matches for a probe.
func (c *Codes) Scan(first int, bounds []Bound, probes []Probe, buffer []Match) []Match {
	if len(bounds) == 0 || len(probes) == 0 {
		return buffer[:0]
	}
	if len(probes[0].codes) != c.groups*wordCodes {
		panic("kernel: the probes and the vectors differ in length")
	}
	words := c.words[first*c.blockWords() : (first+len(bounds))*c.blockWords() : len(c.words)]
	buffer = slices.Grow(buffer[:0], 2*len(bounds)*len(probes))
	return buffer[:scan(words, c.groups, bounds, probes, buffer[:cap(buffer)])]
}

func scanPortable(words []uint32, groups int, bounds []Bound, probes []Probe, out []Match) int {
	n := 0
	for b, bound := range bounds {
		for i := range probes {
			if p := &probes[i]; p.Reaches(bound) {
				match := Match{Block: uint32(b), Probe: uint32(i)}
				if p.compare(words[b*(groups+2)*BlockLen:], &match) {
					out[n] = match
					n++
				}
			}
		}
	}
	return n
}

// compare marks the vectors of a block that may reach the floor, and reports
// whether there are any.
func (p *Probe) compare(block []uint32, match *Match) (found bool) {
	var sums [BlockLen]int32
	for q := p.codes; len(q) >= wordCodes; q, block = q[wordCodes:], block[BlockLen:] {
		q0, q1, q2, q3 := int32(q[0]), int32(q[1]), int32(q[2]), int32(q[3])
		for i, w := range (*[BlockLen]uint32)(block) {
			sums[i] += q0*int32(w&0xff) + q1*int32(w>>8&0xff) + q2*int32(w>>16&0xff) + q3*int32(w>>24)
		}
	}
	for i, sum := range &sums {
		step, bias := math.Float32frombits(block[i]), math.Float32frombits(block[BlockLen+i])
		if fma(fma(float32(sum+p.start), p.step, p.margin), step, bias) >= p.Floor {
			match.Lanes[i/64] |= 1 << (i % 64)
			found = true
		}
	}
	return found
}
