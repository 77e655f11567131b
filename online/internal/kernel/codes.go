package kernel

import (
	"math"
	"slices"
)

// Vectors and queries are rounded to 8-bit codes, four to a 32-bit word. AVX2
// multiplies them fastest by adding the first two and the last two products of
// each word into 16-bit sums, so the steps are chosen to keep those sums in
// range. Every path then computes the same integers.
const (
	wordCodes  = 4
	codeOffset = 128 // a vector's codes are stored unsigned
	codeNorm   = 256 // the most that the norm of a vector's codes is, before rounding
	pairLimit  = 127 // the most that two neighbouring query codes add up to, before rounding
)

// NoBound is the Bound of no vectors.
var NoBound = Bound{Bias: float32(math.Inf(-1))}

// Join returns the Bound of the vectors of both b and c.
func (b Bound) Join(c Bound) Bound {
	if c.Bias > b.Bias {
		b.Bias = c.Bias
	}
	if c.Norm > b.Norm {
		b.Norm = c.Norm
	}
	return b
}

// Codes holds rounded vectors with their biases, transposed in blocks of
// BlockLen. A block has one row of BlockLen words for every four dimensions,
// then a row of steps and a row of biases.
type Codes struct {
	groups int // rows of codes in a block
	words  []uint32
}

// NewCodes returns an empty table for vectors of length dim.
func NewCodes(dim int) Codes { return Codes{groups: groupsOf(dim)} }

func groupsOf(dim int) int { return max(1, (dim+wordCodes-1)/wordCodes) }

func (c *Codes) blockWords() int { return (c.groups + 2) * BlockLen }

// column returns the words from position at on: its own are BlockLen apart.
func (c *Codes) column(at int) []uint32 { return c.words[at/BlockLen*c.blockWords()+at%BlockLen:] }

// Grow adds a block of empty positions.
func (c *Codes) Grow() {
	c.words = append(c.words, make([]uint32, c.blockWords())...)
	biases := c.words[len(c.words)-BlockLen:]
	for i := range biases {
		biases[i] = math.Float32bits(NoBound.Bias)
	}
}

// Put stores a vector and returns its Bound. If the bias or the norm is not
// finite it empties the position and returns NoBound.
func (c *Codes) Put(at int, vector []float32, bias float32) Bound {
	column, norm := c.column(at), normOf(vector)
	if !finite(bias) || !finite(norm) {
		column[c.groups*BlockLen] = 0
		column[(c.groups+1)*BlockLen] = math.Float32bits(NoBound.Bias)
		return NoBound
	}
	var largest uint32 // magnitudes order as their bits do
	for _, v := range vector {
		largest = max(largest, math.Float32bits(abs(v)))
	}
	step := max(math.Float32frombits(largest)/math.MaxInt8, norm/codeNorm)
	inverse := 1 / step
	code := func(v float32) uint32 { return uint32(int32(v*inverse + (codeOffset + 0.5))) }
	for g := range c.groups {
		v := groupOf(vector, g)
		column[g*BlockLen] = code(v[0]) | code(v[1])<<8 | code(v[2])<<16 | code(v[3])<<24
	}
	column[c.groups*BlockLen] = math.Float32bits(step)
	column[(c.groups+1)*BlockLen] = math.Float32bits(bias)
	return Bound{Bias: bias, Norm: norm}
}

// Permute moves what is at position from[i] to position i, for all positions.
// scratch is as long as from.
func (c *Codes) Permute(from, scratch []uint32) {
	stride := c.blockWords()
	for row := 0; row < stride; row += BlockLen {
		for block := range len(from) / BlockLen {
			copy(scratch[block*BlockLen:][:BlockLen], c.words[block*stride+row:])
		}
		for block := range len(from) / BlockLen {
			to := c.words[block*stride+row:][:BlockLen]
			for i, at := range from[block*BlockLen:][:BlockLen] {
				to[i] = scratch[at]
			}
		}
	}
}

// Reset prepares p for a query, with the lowest finite Floor. If the query's
// norm is not finite, p matches nothing.
func (p *Probe) Reset(query []float32) {
	groups := groupsOf(len(query))
	*p = Probe{Floor: -math.MaxFloat32, norm: normOf(query), codes: slices.Grow(p.codes[:0], groups*wordCodes)}
	p.codes = p.codes[:groups*wordCodes]
	if !finite(p.norm) {
		p.Floor = float32(math.NaN())
		return
	}

	var pair, first, second float32
	for g := range groups {
		v := groupOf(query, g)
		pair = max(pair, abs(v[0])+abs(v[1]), abs(v[2])+abs(v[3]))
		first += v[0]*v[0] + v[1]*v[1]
		second += v[2]*v[2] + v[3]*v[3]
	}
	// A 16-bit sum is at most the product of the two sides' norms, and rounding
	// n values adds up to √n/2 to a norm.
	rounding := sqrt(float32(len(query))) / 2
	vectorNorm := codeNorm + rounding
	halfNorm := max(math.MaxInt16/vectorNorm-rounding-1, 0.25)
	p.step = max(pair/pairLimit, sqrt(max(first, second)+tiny)/halfNorm)

	inverse := 1 / p.step
	var magnitude, squaredError float32
	for i, v := range query {
		code := int32(v*inverse+(codeOffset+0.5)) - codeOffset
		p.codes[i] = int8(code)
		p.start -= codeOffset * code
		p.startHalves[i/2%2] -= int16(codeOffset * code)
		miss := v*inverse - float32(code)
		magnitude += abs(v)
		squaredError += miss * miss
	}
	clear(p.codes[len(query):])
	// Each code of a vector is off by at most half a step, and the query's errors
	// meet codes of bounded norm.
	p.margin = 1.01 * (magnitude/2 + p.step*sqrt(squaredError)*vectorNorm)
}

// Reaches reports whether a vector within b could score p.Floor.
func (p *Probe) Reaches(b Bound) bool { return fma(p.norm, b.Norm, b.Bias) >= p.Floor }

// groupOf returns the four values of word g, with zeros past the end.
func groupOf(vector []float32, g int) (group [wordCodes]float32) {
	rest := vector[g*wordCodes:]
	if len(rest) >= wordCodes {
		return [wordCodes]float32(rest)
	}
	copy(group[:], rest)
	return group
}

// tiny is added to squared norms: it covers underflow and keeps steps above zero.
const tiny = 1e-30

// normOf returns the norm, rounded up by more than a dot product's error.
func normOf(v []float32) float32 { return sqrt(Dot(v, v)+tiny) * 1.0001 }

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

func finite(x float32) bool { return abs(x) <= math.MaxFloat32 }

// fma returns a·b + c without rounding the product, as the assembly does.
func fma(a, b, c float32) float32 { return float32(float64(a)*float64(b) + float64(c)) }

// Expect says that Put will soon be called for a position.
func (c *Codes) Expect(at int) {
	column := c.column(at)
	for g := range c.groups + 2 {
		Prefetch(column[g*BlockLen:][:1], ToWrite)
	}
}
