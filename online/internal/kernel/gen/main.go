// Command gen writes the assembly of package kernel, one family of kernels a
// run. It is a module of its own so that the product does not depend on avo.
package main

import (
	"flag"
	"log"

	"github.com/mmcloughlin/avo/build"
)

// families maps a name to the function that emits its kernels. Each family's
// file adds itself.
var families = map[string]func(){}

func main() {
	name := flag.String("family", "", "the family of kernels to write")
	flag.Parse()
	emit, ok := families[*name]
	if !ok {
		log.Fatalf("-family %q is not a family of kernels", *name)
	}
	build.ConstraintExpr("amd64,!purego")
	build.Package(layoutFile)
	emit()
	build.Generate()
}
