package kernel_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/kernel/kerneltest"
)

const tableRows = 5

func drawRows(t *rapid.T) []uint32 {
	return rapid.SliceOfN(rapid.Uint32Range(0, tableRows-1), 0, 40).Draw(t, "at")
}

func TestDotsEqualDotOfEachRow(t *testing.T) {
	checkEachPath(t, func(t *rapid.T) {
		width, at := rapid.IntRange(1, 70).Draw(t, "width"), drawRows(t)
		table, v, out := drawFloats(t, tableRows*width, 2), drawFloats(t, width, 2), make([]float32, len(at))
		kernel.Dots(table, at, v, out)
		for i, row := range at {
			if want := kernel.Dot(v, table[int(row)*width:]); out[i] != want {
				t.Fatalf("row %d: got %v, want %v", row, out[i], want)
			}
		}
	})
}

func TestAddMixedAddsEachRunToItsRow(t *testing.T) {
	checkEachPath(t, func(t *rapid.T) {
		var m kernel.Mixing
		for i := range m {
			copy(m[i][:], drawFloats(t, kernel.MixOut, 2))
		}
		at := drawRows(t)
		values := drawFloats(t, kernel.MixIn*len(at), 2)
		var got, want [tableRows][kernel.MixOut]float32
		kernel.AddMixed(values, &m, at, got[:])
		for i, value := range values {
			kernel.Axpy(value, m[i%kernel.MixIn][:], want[at[i/kernel.MixIn]][:])
		}
		for row := range got {
			if !slices.EqualFunc(got[row][:], want[row][:], func(g, w float32) bool { return near(g, w, 1e-3) }) {
				t.Fatalf("row %d: got %v, want %v", row, got[row], want[row])
			}
		}
	})
}

func TestRowsOutsideTheTablePanic(t *testing.T) {
	const longest = 40
	kerneltest.EachPath(t, func(t *testing.T) {
		for place := range longest {
			at, floats := make([]uint32, longest), make([]float32, kernel.MixIn*longest)
			at[place] = tableRows
			for name, run := range map[string]func(){
				"Dots":     func() { kernel.Dots(make([]float32, tableRows*3), at, floats[:3], floats) },
				"AddMixed": func() { kernel.AddMixed(floats, new(kernel.Mixing), at, make([][kernel.MixOut]float32, tableRows)) },
			} {
				func() {
					defer func() {
						if recover() == nil {
							t.Errorf("%s took a row past the table at place %d, want a panic", name, place)
						}
					}()
					run()
				}()
			}
		}
	})
}

func TestCountAboveCountsGreaterValues(t *testing.T) {
	choices := []float32{-2, -1, 0, 0.5, 1, 3, float32(math.Inf(1)), float32(math.NaN())}
	checkEachPath(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SampledFrom(choices), 0, 70).Draw(t, "values")
		above := slices.Repeat([]uint32{99}, len(values)+1)
		kernel.CountAbove(values, above)
		for i, v := range values {
			want := len(slices.DeleteFunc(slices.Clone(values), func(other float32) bool { return !(other > v) }))
			if int(above[i]) != want {
				t.Fatalf("%v: got %d above %v, want %d", values, above[i], v, want)
			}
		}
		if above[len(values)] != 99 {
			t.Fatal("it wrote past the end")
		}
	})
}
