package ridge_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"example.com/freshet/online/internal/ridge"
)

func TestSolveEqualsTheNormalEquations(t *testing.T) {
	var p ridge.Problem
	rapid.Check(t, func(t *rapid.T) {
		p.Reset()
		rows, features := rapid.IntRange(1, 12).Draw(t, "rows"), rapid.IntRange(1, 8).Draw(t, "features")
		x, y, penalties := mat.NewDense(rows, features, nil), mat.NewVecDense(rows, nil), mat.NewDiagDense(features, nil)
		for f := range features {
			penalties.SetDiag(f, rapid.Float64Range(0.1, 10).Draw(t, "penalty"))
			p.Feature(penalties.At(f, f))
		}
		for r := range rows {
			for f := range features {
				if value := rapid.IntRange(-3, 3).Draw(t, "x"); value != 0 {
					x.Set(r, f, float64(value))
					p.Set(f, float32(value))
				}
			}
			y.SetVec(r, float64(rapid.IntRange(-5, 5).Draw(t, "y")))
			p.EndRow(float32(y.AtVec(r)))
		}
		var normal mat.Dense
		var right, want mat.VecDense
		normal.Mul(x.T(), x)
		normal.Add(&normal, penalties)
		right.MulVec(x.T(), y)
		if err := want.SolveVec(&normal, &right); err != nil {
			t.Fatal(err)
		}
		if got, _ := p.Solve(100, 1e-10); !floats.EqualApprox(got, want.RawVector().Data, 1e-6) {
			t.Fatalf("weights: got %v, want %v", got, want.RawVector().Data)
		}
	})
}
