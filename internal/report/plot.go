package report

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/freshet/online/eval"
)

// Evaluation is one model's result.
type Evaluation struct {
	Model string `json:"model"`
	eval.Result
}

// PlotFormat returns the format that a chart's file name asks for.
func PlotFormat(path string) (string, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains(draw.Formats(), format) {
		return "", fmt.Errorf("--plot is %q; end the name in .png, .svg or .pdf", path)
	}
	return format, nil
}

// Plot draws the models' learning curves: one chart of hit rates and one of RMSE, as far as they apply.
func Plot(to io.Writer, format string, evaluations []Evaluation) error {
	var charts [][]*plot.Plot
	for _, measure := range []struct {
		label string
		curve func(Evaluation) []eval.Point
	}{
		{"hit rate at 10", func(e Evaluation) []eval.Point { return e.HitRateCurve }},
		{"RMSE", func(e Evaluation) []eval.Point { return e.RMSECurve }},
	} {
		if !slices.ContainsFunc(evaluations, func(e Evaluation) bool { return len(measure.curve(e)) > 0 }) {
			continue
		}
		p, err := chart(measure.label, evaluations, measure.curve)
		if err != nil {
			return err
		}
		charts = append(charts, []*plot.Plot{p})
	}
	if len(charts) == 0 {
		return errors.New("no event was scored, so there is no curve to draw")
	}
	canvas, err := draw.NewFormattedCanvas(9*vg.Inch, 4*vg.Inch*vg.Length(len(charts)), format)
	if err != nil {
		return err
	}
	const pad = 4 * vg.Millimeter
	tiles := draw.Tiles{Rows: len(charts), Cols: 1, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad, PadY: pad}
	for i, row := range plot.Align(charts, tiles, draw.New(canvas)) {
		charts[i][0].Draw(row[0])
	}
	_, err = canvas.WriteTo(to)
	return err
}

func chart(label string, evaluations []Evaluation, curve func(Evaluation) []eval.Point) (*plot.Plot, error) {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = "events", label, true
	p.Add(plotter.NewGrid())
	for i, e := range evaluations {
		var points plotter.XYs
		for _, point := range curve(e) {
			points = append(points, plotter.XY{X: float64(point.Events), Y: point.Value})
		}
		if len(points) == 0 {
			continue
		}
		line, err := plotter.NewLine(points)
		if err != nil {
			return nil, fmt.Errorf("draw %s: %w", e.Model, err)
		}
		line.Color, line.Dashes, line.Width = plotutil.Color(i), plotutil.Dashes(i), vg.Points(1.5)
		p.Add(line)
		p.Legend.Add(e.Model, line)
	}
	p.X.Min, p.X.Max = 0, p.X.Max*1.25 // room for the legend
	return p, nil
}
