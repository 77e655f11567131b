package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	families["rows"] = func() {
		kernel("highest", "func(at []uint32) uint32", highestIndex)
		kernel("dots", "func(table []float32, at []uint32, v, out []float32)", dots)
		kernel("addMixed", "func(values []float32, m *[4][16]float32, at []uint32, sums [][16]float32)", addMixed)
		kernel("countAbove", "func(values []float32, above []uint32)", countAbove)
	}
}

func highestIndex(s isa) {
	at, most := base("at"), s.zero()
	s.each(length("at"), func(t step) { build.VPMAXUD(t.load(at), most, most) })
	build.VMOVSS(s.fold(most, build.VPMAXUD), result())
}

// eachRow emits body for every element of the parameter at, which is not empty.
func (s isa) eachRow(body func(i, row reg.GPVirtual)) {
	at, i, row, loop := base("at"), build.GP64(), build.GP64(), s.label("row")
	build.XORQ(i, i)
	mark(loop)
	build.MOVL(operand.Mem{Base: at, Index: i, Scale: 4}, row.As32())
	body(i, row)
	repeat(loop, i, "at")
}

func dots(s isa) {
	table, v, n, out := base("table"), base("v"), length("v"), base("out")
	s.eachRow(func(i, row reg.GPVirtual) {
		build.IMULQ(n, row)
		build.LEAQ(operand.Mem{Base: table, Index: row, Scale: 4}, row)
		build.VMOVSS(s.dot(v, row, n), operand.Mem{Base: out, Index: i, Scale: 4})
	})
}

func addMixed(s isa) {
	const in, out = 4, 16
	values, m, sums := base("values"), build.Load(build.Param("m"), build.GP64()), base("sums")
	mixing := make([][in]reg.VecVirtual, out/s.lanes)
	for part := range mixing {
		for j := range in {
			mixing[part][j] = s.vec()
			build.VMOVUPS(operand.Mem{Base: m, Disp: 4 * (j*out + part*s.lanes)}, mixing[part][j])
		}
	}
	s.eachRow(func(_, row reg.GPVirtual) {
		build.IMUL3Q(operand.U32(4*out), row, row)
		for part := range mixing {
			sum, place := s.vec(), operand.Mem{Base: sums, Index: row, Scale: 1, Disp: 4 * part * s.lanes}
			build.VMOVUPS(place, sum)
			for j := range in {
				build.VFMADD231PS(s.broadcast(operand.Mem{Base: values, Disp: 4 * j}), mixing[part][j], sum)
			}
			build.VMOVUPS(sum, place)
		}
		build.ADDQ(operand.U8(4*in), values)
	})
}

func countAbove(s isa) {
	const greater = operand.U8(0x1e)
	values, above, minusOne := base("values"), base("above"), s.bits(1<<32-1)
	s.each(length("values"), func(t step) {
		own, count, j, loop := t.load(values), s.zero(), build.GP64(), s.label("other")
		build.XORQ(j, j)
		mark(loop)
		other := s.broadcast(operand.Mem{Base: values, Index: j, Scale: 4})
		if s == avx512 {
			k := build.K()
			build.VCMPPS(greater, own, other, k)
			build.VPSUBD(minusOne, count, k, count)
		} else {
			build.VCMPPS(greater, own, other, other)
			build.VPSUBD(other, count, count)
		}
		repeat(loop, j, "values")
		t.store(count, above)
	})
}
