package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An isa emits code for one instruction set, so that a kernel is written once
// for both.
type isa struct {
	name  string
	path  uint8 // the value of kernel.Path
	lanes int   // 32-bit values in a register
}

var (
	avx2   = isa{name: "avx2", path: 1, lanes: 8}
	avx512 = isa{name: "avx512", path: 2, lanes: 16}
)

// kernel emits a function that runs body for the path in use, or else jumps to
// the Go function <name>Portable. Choosing here, not in Go, keeps the exported
// wrappers small enough to inline. The jump needs an empty frame, so body must
// not use locals or more than 13 general registers at a time.
func kernel(name, signature string, body func(isa)) {
	build.TEXT(name, attr.NOSPLIT, signature)
	build.Pragma("noescape")
	for _, s := range []isa{avx512, avx2} {
		other := s.label("skip")
		build.CMPB(symbol("active"), operand.U8(s.path))
		build.JNE(other)
		body(s)
		build.VZEROUPPER()
		build.RET()
		mark(other)
	}
	build.Instruction(&ir.Instruction{
		Opcode: "JMP", Operands: []operand.Op{symbol(name + "Portable")}, IsTerminal: true,
	})
}

// symbol refers to a variable or function of package kernel.
func symbol(name string) operand.Mem {
	return operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0)
}

var labels int

// label returns a new label, to be placed with mark.
func (s isa) label(name string) operand.LabelRef {
	labels++
	return operand.LabelRef(fmt.Sprintf("%s_%s%d", s.name, name, labels))
}

func mark(l operand.LabelRef) { build.Label(string(l)) }

// base loads the address of a slice parameter's first element.
func base(param string) reg.Register { return build.Load(build.Param(param).Base(), build.GP64()) }

// length loads the length of a slice parameter.
func length(param string) reg.Register { return build.Load(build.Param(param).Len(), build.GP64()) }

// address returns where a scalar parameter lies.
func address(param string) operand.Mem { return resolve(build.Param(param)) }

// result returns where the first result goes.
func result() operand.Mem { return resolve(build.ReturnIndex(0)) }

// resolve returns where a part of a parameter or result lies.
func resolve(c gotypes.Component) operand.Mem { return must(c.Resolve()).Addr }

// vec returns a new full-width register.
func (s isa) vec() reg.VecVirtual {
	if s == avx512 {
		return build.ZMM()
	}
	return build.YMM()
}

func (s isa) zero() reg.VecVirtual {
	v := s.vec()
	build.VXORPS(v, v, v)
	return v
}

// broadcast fills a register with the 32 bits at m.
func (s isa) broadcast(m operand.Mem) reg.VecVirtual {
	v := s.vec()
	build.VBROADCASTSS(m, v)
	return v
}

// constant fills a register with x.
func (s isa) constant(x float32) reg.VecVirtual { return s.bits(math.Float32bits(x)) }

// bits fills a register with a bit pattern.
func (s isa) bits(b uint32) reg.VecVirtual { return s.broadcast(table(fmt.Sprintf("bits%08x", b), b)) }

var tables = map[string]operand.Mem{}

// table declares read-only data on first use.
func table(name string, values ...uint32) operand.Mem {
	if _, ok := tables[name]; !ok {
		tables[name] = build.GLOBL(name, attr.RODATA|attr.NOPTR)
		for i, v := range values {
			build.DATA(4*i, operand.U32(v))
		}
	}
	return tables[name]
}

// sum adds up v's lanes, destroying v, and returns the total in lane 0.
func (s isa) sum(v reg.VecVirtual) reg.Register { return s.fold(v, build.VADDPS) }

// fold is sum for any way of joining two registers.
func (s isa) fold(v reg.VecVirtual, join func(...operand.Op)) reg.Register {
	t, x := s.vec(), v.AsX()
	if s == avx512 {
		build.VEXTRACTF64X4(operand.U8(1), v, t.AsY())
		join(t.AsY(), v.AsY(), v.AsY())
	}
	build.VEXTRACTF128(operand.U8(1), v.AsY(), t.AsX())
	join(t.AsX(), x, x)
	build.VMOVHLPS(x, x, t.AsX())
	join(t.AsX(), x, x)
	build.VMOVSHDUP(x, t.AsX())
	join(t.AsX(), x, x)
	return x
}
