package main

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const layoutFile = "../layout.go"

// layout holds the declarations that package kernel shares with its assembly.
var layout = func() *types.Package {
	files := token.NewFileSet()
	file := must(parser.ParseFile(files, layoutFile, nil, 0))
	return must(new(types.Config).Check("kernel", files, []*ast.File{file}, nil))
}()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// valueOf returns an integer constant of the layout.
func valueOf(name string) int {
	v, _ := constant.Int64Val(layout.Scope().Lookup(name).(*types.Const).Val())
	return int(v)
}

// sizeOf returns the size of a type of the layout.
func sizeOf(name string) operand.U32 {
	return operand.U32(gotypes.Sizes.Sizeof(layout.Scope().Lookup(name).Type()))
}

// A pointer is a register that points to a struct of the layout.
type pointer struct {
	reg.Register
	to string
}

// field returns where one of the struct's fields starts.
func (p pointer) field(name string) operand.Mem {
	var fields []*types.Var
	for f := range layout.Scope().Lookup(p.to).Type().Underlying().(*types.Struct).Fields() {
		fields = append(fields, f)
		if f.Name() == name {
			return operand.Mem{Base: p.Register, Disp: int(gotypes.Sizes.Offsetsof(fields)[len(fields)-1])}
		}
	}
	panic(p.to + " has no field " + name)
}
