package kernel

//go:generate go run -C gen . -family bilinear -pkg kernel -out ../bilinear_amd64.s -stubs ../bilinear_amd64.go

// Forecast returns a·b and its variance to first order, given the variance of
// each element of a and of b.
func Forecast(a, aVar, b, bVar []float32) (mean, variance float32) {
	n := len(a)
	return forecast(a, aVar[:n:len(aVar)], b[:n:len(b)], bVar[:n:len(bVar)])
}

// Correct is a diagonal Kalman step on both sides of a·b at once:
//
//	a += gain·aVar·b
//	aVar = aVar/(1 + aShrink·aVar·b²) + aDrift
//
// and likewise for b, each from the other's old value.
func Correct(a, aVar, b, bVar []float32, gain, aShrink, aDrift, bShrink, bDrift float32) {
	n := len(a)
	correct(a, aVar[:n:len(aVar)], b[:n:len(b)], bVar[:n:len(bVar)], gain, aShrink, aDrift, bShrink, bDrift)
}

// AddProduct adds alpha·a[i]·b[i] to each y[i].
func AddProduct(alpha float32, a, b, y []float32) {
	addProduct(alpha, a, b[:len(a):len(b)], y[:len(a):len(y)])
}

// Descend is a gradient step on both sides of a·b at once: it adds step·b to a
// and to moved, and sets b to keep·b + step·a, each from the other's old value.
func Descend(a, b, moved []float32, step, keep float32) {
	descend(a, b[:len(a):len(b)], moved[:len(a):len(moved)], step, keep)
}

func forecastPortable(a, aVar, b, bVar []float32) (mean, variance float32) {
	for i, x := range a {
		y := b[i]
		mean += x * y
		variance += aVar[i]*y*y + bVar[i]*x*x
	}
	return mean, variance
}

func correctPortable(a, aVar, b, bVar []float32, gain, aShrink, aDrift, bShrink, bDrift float32) {
	for i, x := range a {
		y := b[i]
		aSlope, bSlope := aVar[i]*y, bVar[i]*x
		a[i], b[i] = x+gain*aSlope, y+gain*bSlope
		aVar[i] = aVar[i]/(1+aShrink*aSlope*y) + aDrift
		bVar[i] = bVar[i]/(1+bShrink*bSlope*x) + bDrift
	}
}

func addProductPortable(alpha float32, a, b, y []float32) {
	for i, x := range a {
		y[i] += alpha * x * b[i]
	}
}

func descendPortable(a, b, moved []float32, step, keep float32) {
	for i, x := range a {
		y := b[i]
		a[i], b[i] = x+step*y, keep*y+step*x
		moved[i] += step * y
	}
}
