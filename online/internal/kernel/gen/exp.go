package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These follow Exp2 and Log in package kernel step by step.
func init() {
	families["exp"] = func() {
		kernel("exp2Scaled", "func(factor, least, most float32, x, out []float32)", exp2Scaled)
		kernel("logEach", "func(x []float32)", logEach)
	}
}

const mantissaBits = operand.U8(23)

func exp2Scaled(s isa) {
	x, out, factor := base("x"), base("out"), s.broadcast(address("factor"))
	least, most := s.broadcast(address("least")), s.broadcast(address("most"))
	s.each(length("x"), func(t step) {
		v, whole, rounded := t.load(x), s.vec(), s.vec()
		build.VMULPS(factor, v, v)
		build.VMAXPS(v, least, v) // in this order a NaN survives
		build.VMINPS(v, most, v)
		build.VCVTPS2DQ(v, whole)
		build.VCVTDQ2PS(whole, rounded)
		build.VSUBPS(rounded, v, v)
		series := []float64{1}
		for i := 1.0; i <= 6; i++ {
			series = append(series, series[len(series)-1]*math.Ln2/i)
		}
		v = s.polynomial(v, series...)
		build.VPADDD(s.bits(127), whole, whole)
		build.VPSLLD(mantissaBits, whole, whole)
		build.VMULPS(whole, v, v)
		t.store(v, out)
	})
}

func logEach(s isa) {
	x, one := base("x"), s.constant(1)
	s.each(length("x"), func(t step) {
		v, exponent, u := t.load(x), s.vec(), s.vec()
		build.VPSUBD(s.constant(math.Sqrt2/2), v, exponent)
		build.VPSRAD(mantissaBits, exponent, exponent)
		build.VPSLLD(mantissaBits, exponent, u)
		build.VPSUBD(u, v, v)
		build.VADDPS(one, v, u)
		build.VSUBPS(one, v, v)
		build.VDIVPS(u, v, v)
		build.VMULPS(v, v, u)
		build.VMULPS(s.polynomial(u, 2, 2.0/3, 2.0/5, 2.0/7), v, v)
		build.VCVTDQ2PS(exponent, exponent)
		build.VFMADD231PS(s.constant(math.Ln2), exponent, v)
		t.store(v, x)
	})
}

// polynomial returns c[0] + c[1]·x + c[2]·x² + ...
func (s isa) polynomial(x reg.VecVirtual, c ...float64) reg.VecVirtual {
	p := s.constant(float32(c[len(c)-1]))
	for i := len(c) - 2; i >= 0; i-- {
		build.VFMADD213PS(s.constant(float32(c[i])), x, p)
	}
	return p
}
