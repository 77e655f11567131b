package kernel

//go:generate go run -C gen . -family exp -pkg kernel -out ../exp_amd64.s -stubs ../exp_amd64.go

import "math"

const (
	mantissaBits = 23
	exponentBias = 127
)

// Exp2 returns 2^x with a relative error below 1e-6 for x from -126 to 127.
// It is 0 from -127 down and +Inf from 128 up, and keeps a NaN.
func Exp2(x float32) float32 {
	if x <= -exponentBias {
		return 0
	}
	if x > exponentBias+1 {
		x = exponentBias + 1
	}
	// 2^x = 2^whole · 2^f: the first is an exponent field, the second a Taylor series.
	biased := int32(x + (exponentBias + 0.5))
	f := x - float32(biased-exponentBias)
	const (
		c1 = math.Ln2
		c2 = c1 * math.Ln2 / 2
		c3 = c2 * math.Ln2 / 3
		c4 = c3 * math.Ln2 / 4
		c5 = c4 * math.Ln2 / 5
		c6 = c5 * math.Ln2 / 6
	)
	f2 := f * f
	series := 1 + c1*f + f2*(c2+c3*f) + f2*f2*(c4+c5*f+c6*f2)
	return series * math.Float32frombits(uint32(biased)<<mantissaBits)
}

// Exp returns e^x with a relative error below 1e-5 for x from -87 to 88.
// Further out it goes to 0 and +Inf.
func Exp(x float32) float32 { return Exp2(x * math.Log2E) }

// Log returns the natural logarithm with a relative error below 1e-6. x must be
// finite and not negative; zero and subnormal numbers give about -88.
func Log(x float32) float32 {
	// x = m·2^exponent with m within a factor √2 of 1, and ln m = 2·atanh((m-1)/(m+1)).
	bits := int32(math.Float32bits(x))
	exponent := (bits - int32(math.Float32bits(math.Sqrt2/2))) >> mantissaBits
	m := math.Float32frombits(uint32(bits - exponent<<mantissaBits))
	s := (m - 1) / (m + 1)
	u := s * s
	return float32(exponent)*math.Ln2 + s*(2+u*(2.0/3+u*(2.0/5+u*(2.0/7))))
}

// Exp2Scaled sets each out[i] to Exp2(factor·x[i]), with the exponent held between -limit and limit, at most 127.
func Exp2Scaled(factor, limit float32, x, out []float32) {
	exp2Scaled(factor, -limit, limit, x, out[:len(x):len(out)])
}

// ExpEach replaces each element by its Exp.
func ExpEach(x []float32) { exp2Scaled(math.Log2E, -exponentBias, exponentBias+1, x, x) }

// LogEach replaces each element by its Log.
func LogEach(x []float32) { logEach(x) }

func exp2ScaledPortable(factor, least, most float32, x, out []float32) {
	for i, v := range x {
		out[i] = Exp2(min(max(factor*v, least), most))
	}
}

func logEachPortable(x []float32) {
	for i, v := range x {
		x[i] = Log(v)
	}
}
