package table

// A Merge folds another worker's committed row into this worker's. Both grew
// from base. The result goes to mine; base and theirs are scratch copies.
type Merge func(mine, base, theirs []float32)

// Sum adds both workers' changes: the rule for counts and totals.
func Sum(mine, base, theirs []float32) {
	for i := range mine {
		mine[i] = theirs[i] + (mine[i] - base[i])
	}
}

// Step is the rule for values learned by gradient steps. Two workers that move
// a value the same way have seen the same error, and their sum would overshoot,
// so the longer step stands. Steps in opposite directions add.
func Step(mine, base, theirs []float32) {
	for i := range mine {
		my, their := mine[i]-base[i], theirs[i]-base[i]
		switch {
		case (my > 0) != (their > 0):
			mine[i] = theirs[i] + my
		case their*their > my*my:
			mine[i] = theirs[i]
		}
	}
}

// Mean averages the two rows.
func Mean(mine, _, theirs []float32) {
	for i := range mine {
		mine[i] = (mine[i] + theirs[i]) / 2
	}
}

// Min keeps the smaller of each pair of values.
func Min(mine, _, theirs []float32) {
	for i := range mine {
		mine[i] = min(mine[i], theirs[i])
	}
}

// Max keeps the larger of each pair of values.
func Max(mine, _, theirs []float32) {
	for i := range mine {
		mine[i] = max(mine[i], theirs[i])
	}
}

// Field is a run of a row's values with one merge rule.
type Field struct {
	Width int
	Merge Merge
}

// Fields merges a row that is made of several fields, in order.
func Fields(fields ...Field) Merge {
	return func(mine, base, theirs []float32) {
		for _, f := range fields {
			f.Merge(mine[:f.Width], base[:f.Width], theirs[:f.Width])
			mine, base, theirs = mine[f.Width:], base[f.Width:], theirs[f.Width:]
		}
	}
}

// IntWidth is the number of values that hold an exact integer. One float32
// stops counting at 2^24; two hold any count or time below 2^48.
const IntWidth = 2

// Int reads the integer at the start of row.
func Int(row []float32) int64 { return int64(row[1])<<24 + int64(row[0]) }

// PutInt writes an integer at the start of row.
func PutInt(row []float32, n int64) { row[1], row[0] = float32(n>>24), float32(n&(1<<24-1)) }

// SumInt is Sum for one integer.
func SumInt(mine, base, theirs []float32) { PutInt(mine, Int(theirs)+Int(mine)-Int(base)) }

// MinInt is Min for one integer.
func MinInt(mine, _, theirs []float32) { PutInt(mine, min(Int(mine), Int(theirs))) }
