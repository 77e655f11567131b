package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() { families["prefetch"] = prefetch }

// prefetch needs no vector registers, so it has one form for every path.
func prefetch() {
	build.TEXT("prefetch", build.NOSPLIT, "func(start, bytes uintptr, write bool)")
	build.Load(build.Param("start"), reg.RAX)
	prefetchLines(build.Load(build.Param("bytes"), build.GP64()))

	build.TEXT("prefetchWords", build.NOSPLIT, "func(slice uintptr, from, to int, write bool)")
	slice, n := build.Load(build.Param("slice"), build.GP64()), build.GP64()
	from, to := build.Load(build.Param("from"), reg.RAX), build.Load(build.Param("to"), build.GP64())
	build.MOVQ(operand.Mem{Base: slice, Disp: 8}, n)
	for _, end := range []reg.Register{from, to} {
		build.CMPQ(end, n)
		build.CMOVQGT(n, end)
	}
	build.SUBQ(from, to)
	build.SHLQ(operand.U8(2), to)
	build.SHLQ(operand.U8(2), from)
	build.ADDQ(operand.Mem{Base: slice}, from)
	prefetchLines(to)
}

// prefetchLines fetches bytes from the address in AX on.
func prefetchLines(bytes reg.Register) {
	const line = 64
	at, end := reg.RAX, bytes
	build.ADDQ(at, end)
	build.ANDQ(operand.I8(-line), at)
	loop := func(name string, fetch func()) {
		build.Label(name)
		fetch()
		build.ADDQ(operand.U8(line), at)
		build.CMPQ(at, end)
		build.JB(operand.LabelRef(name))
		build.RET()
	}
	build.CMPB(address("write"), operand.U8(0))
	build.JNE(operand.LabelRef("own"))
	loop("share", func() { build.PREFETCHT0(operand.Mem{Base: at}) })
	loop("own", func() {
		for _, b := range []operand.U8{0x0f, 0x0d, 0x08} { // PREFETCHW (AX), which Go's assembler lacks
			build.Instruction(&ir.Instruction{Opcode: "BYTE", Operands: []operand.Op{b}})
		}
	})
}
