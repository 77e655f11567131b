//go:build !amd64 || purego

package kernel

var (
	forecast   = forecastPortable
	correct    = correctPortable
	addProduct = addProductPortable
	descend    = descendPortable
)
