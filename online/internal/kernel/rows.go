package kernel

//go:generate go run -C gen . -family rows -pkg kernel -out ../rows_amd64.s -stubs ../rows_amd64.go

// Dots sets out[i] to the dot product of v and row at[i] of a table whose rows are as long as v.
func Dots(table []float32, at []uint32, v, out []float32) {
	if len(at) > 0 {
		_ = table[(int(highest(at))+1)*len(v)-1]
		dots(table, at, v, out[:len(at):len(out)])
	}
}

// A Mixing turns MixIn values into MixOut.
type Mixing = [MixIn][MixOut]float32

// The sizes of a Mixing.
const (
	MixIn  = 4
	MixOut = 16
)

// AddMixed takes MixIn values at a time, and adds the ith run times m to sums[at[i]].
func AddMixed(values []float32, m *Mixing, at []uint32, sums [][MixOut]float32) {
	if len(at) > 0 {
		_ = sums[highest(at)]
		addMixed(values[:MixIn*len(at):len(values)], m, at, sums)
	}
}

// CountAbove sets above[i] to the number of values that are greater than
// values[i]. Its time grows with the square of their number, but it never branches on them.
func CountAbove(values []float32, above []uint32) {
	if len(values) > 0 {
		countAbove(values, above[:len(values):len(above)])
	}
}

func highestPortable(at []uint32) (most uint32) {
	for _, i := range at {
		most = max(most, i)
	}
	return most
}

func dotsPortable(table []float32, at []uint32, v, out []float32) {
	for i, row := range at {
		out[i] = dotPortable(v, table[int(row)*len(v):])
	}
}

func addMixedPortable(values []float32, m *Mixing, at []uint32, sums [][MixOut]float32) {
	for i, row := range at {
		v, sum := (*[MixIn]float32)(values[MixIn*i:]), &sums[row]
		for j := range sum {
			sum[j] += v[0]*m[0][j] + v[1]*m[1][j] + v[2]*m[2][j] + v[3]*m[3][j]
		}
	}
}

func countAbovePortable(values []float32, above []uint32) {
	for i, v := range values {
		var n uint32
		for _, other := range values {
			if other > v {
				n++
			}
		}
		above[i] = n
	}
}
