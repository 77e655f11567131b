//go:build !amd64 || purego

package kernel

var (
	highest    = highestPortable
	dots       = dotsPortable
	addMixed   = addMixedPortable
	countAbove = countAbovePortable
)
