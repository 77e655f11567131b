package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	families["scan"] = func() {
		kernel("scan", "func(words []uint32, groups int, bounds []Bound, probes []Probe, out []Match) int", scan)
	}
}

const (
	accumulators   = 8 // enough independent sums to hide the multiplier's latency
	greaterOrEqual = operand.U8(0x1d)
)

var (
	blockLen = valueOf("BlockLen")
	rowBytes = 4 * blockLen
)

// A scanner holds the registers that live through a scan.
type scanner struct {
	isa
	block, codeBytes              reg.Register
	blockIndex, probeIndex, count reg.GPVirtual
	probe                         pointer
}

// scan takes the probes in its inner loop, so a block is fetched once and then
// read from the first-level cache.
func scan(s isa) {
	c := scanner{
		isa: s, block: base("words"), codeBytes: build.Load(build.Param("groups"), build.GP64()),
		blockIndex: build.GP64(), probeIndex: build.GP64(), count: build.GP64(),
		probe: pointer{build.GP64(), "Probe"},
	}
	bound := pointer{base("bounds"), "Bound"}
	build.IMUL3Q(operand.U32(rowBytes), c.codeBytes, c.codeBytes)
	build.XORQ(c.blockIndex, c.blockIndex)
	build.XORQ(c.count, c.count)

	eachBlock, eachProbe, pass := s.label("block"), s.label("probe"), s.label("pass")
	mark(eachBlock)
	build.Load(build.Param("probes").Base(), c.probe.Register)
	build.XORQ(c.probeIndex, c.probeIndex)

	mark(eachProbe)
	best, norm := build.XMM(), build.XMM()
	build.VMOVSS(bound.field("Bias"), best)
	build.VMOVSS(bound.field("Norm"), norm)
	build.VFMADD231SS(c.probe.field("norm"), norm, best)
	build.VUCOMISS(c.probe.field("Floor"), best)
	build.JCS(pass) // below, or not a number
	for lane := 0; lane < blockLen; lane += accumulators * s.lanes {
		c.report(lane, c.ceilings(lane))
	}

	mark(pass)
	build.ADDQ(sizeOf("Probe"), c.probe.Register)
	repeat(eachProbe, c.probeIndex, "probes")
	build.LEAQ(operand.Mem{Base: c.block, Index: c.codeBytes, Scale: 1, Disp: 2 * rowBytes}, c.block)
	build.ADDQ(sizeOf("Bound"), bound.Register)
	repeat(eachBlock, c.blockIndex, "bounds")
	build.MOVQ(c.count, result())
}

// repeat advances index and goes back to loop until it is a slice's length.
func repeat(loop operand.LabelRef, index reg.Register, param string) {
	build.INCQ(index)
	build.CMPQ(index, resolve(build.Param(param).Len()))
	build.JL(loop)
}

// ceilings returns upper bounds on the scores of the vectors from lane on.
func (c scanner) ceilings(lane int) []reg.VecVirtual {
	row, end, codes := build.GP64(), build.GP64(), build.GP64()
	at := func(rows, i int) operand.Mem {
		return operand.Mem{Base: row, Disp: rows*rowBytes + 4*(lane+i*c.lanes)}
	}
	build.MOVQ(c.block, row)
	build.LEAQ(operand.Mem{Base: row, Index: c.codeBytes, Scale: 1}, end)
	build.MOVQ(c.probe.field("codes"), codes)
	start := c.broadcast(c.probe.field(map[isa]string{avx2: "startHalves", avx512: "start"}[c.isa]))
	sums := make([]reg.VecVirtual, accumulators)
	for i := range sums {
		sums[i] = c.vec()
		build.VMOVAPS(start, sums[i])
	}

	eachRow := c.label("row")
	mark(eachRow)
	query := c.broadcast(operand.Mem{Base: codes})
	for i, sum := range sums {
		v := c.vec()
		build.VMOVUPS(at(0, i), v)
		if c.isa == avx512 {
			build.VPDPBUSD(query, v, sum)
		} else {
			build.VPMADDUBSW(query, v, v)
			build.VPADDW(v, sum, sum) // may wrap on the way, but ends in range
		}
	}
	build.ADDQ(operand.U8(4), codes)
	build.ADDQ(operand.U32(rowBytes), row)
	build.CMPQ(row, end)
	build.JNE(eachRow)

	if c.isa == avx2 {
		ones := c.bits(0x00010001)
		for _, sum := range sums {
			build.VPMADDWD(ones, sum, sum)
		}
	}
	step, margin := c.broadcast(c.probe.field("step")), c.broadcast(c.probe.field("margin"))
	for i, sum := range sums {
		bias := c.vec()
		build.VCVTDQ2PS(sum, sum)
		build.VFMADD213PS(margin, step, sum)
		build.VMOVUPS(at(1, i), bias)
		build.VFMADD132PS(at(0, i), bias, sum)
	}
	return sums
}

// report adds a Match if any ceiling reaches the floor, which is rare.
func (c scanner) report(lane int, ceilings []reg.VecVirtual) {
	floor, none := c.broadcast(c.probe.field("Floor")), c.label("none")
	reached := c.atLeast(c.highest(ceilings), floor)
	build.TESTL(reached.As32(), reached.As32())
	build.JE(none)

	match := pointer{build.GP64(), "Match"}
	build.IMUL3Q(sizeOf("Match"), c.count, match.Register)
	build.ADDQ(base("out"), match.Register)
	build.INCQ(c.count)
	build.MOVL(c.blockIndex.As32(), match.field("Block"))
	build.MOVL(c.probeIndex.As32(), match.field("Probe"))
	var words [2]reg.GPVirtual
	for w := range words {
		words[w] = build.GP64()
		build.XORQ(words[w], words[w])
	}
	for i, ceiling := range ceilings {
		bits, first := c.atLeast(ceiling, floor), lane+i*c.lanes
		build.SHLQ(operand.U8(first%64), bits)
		build.ORQ(bits, words[first/64])
	}
	for w, word := range words {
		build.MOVQ(word, match.field("Lanes").Offset(8*w))
	}
	mark(none)
}

// highest returns the lanewise maximum.
func (s isa) highest(vs []reg.VecVirtual) reg.VecVirtual {
	if len(vs) == 1 {
		return vs[0]
	}
	v := s.vec()
	build.VMAXPS(s.highest(vs[:len(vs)/2]), s.highest(vs[len(vs)/2:]), v)
	return v
}

// atLeast returns a bit for each lane in which v >= floor.
func (s isa) atLeast(v, floor reg.VecVirtual) reg.GPVirtual {
	bits := build.GP64()
	if s == avx512 {
		k := build.K()
		build.VCMPPS(greaterOrEqual, floor, v, k)
		build.KMOVW(k, bits.As32())
	} else {
		mask := s.vec()
		build.VCMPPS(greaterOrEqual, floor, v, mask)
		build.VMOVMSKPS(mask, bits.As32())
	}
	return bits
}
