package report

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"example.com/freshet/online"
	"example.com/freshet/online/eval"
)

// Predictions collects an evaluation's rows. They wait in a temporary file,
// because only the end of the log tells which ranks stay in the sample.
type Predictions struct {
	spool *os.File
	rows  *csv.Writer
}

// NewPredictions returns an empty collection, which the caller must close.
func NewPredictions() (*Predictions, error) {
	spool, err := os.CreateTemp("", "freshet-predictions-")
	if err == nil {
		err = os.Remove(spool.Name()) // so that it goes however the process ends
	}
	if err != nil {
		return nil, fmt.Errorf("make a temporary file for the predictions (TMPDIR says where): %w", err)
	}
	return &Predictions{spool, csv.NewWriter(spool)}, nil
}

// Close frees the temporary file.
func (p *Predictions) Close() error { return p.spool.Close() }

// Reset drops the rows so far.
func (p *Predictions) Reset() error {
	p.rows = csv.NewWriter(p.spool)
	_, err := p.spool.Seek(0, io.SeekStart)
	return errors.Join(err, p.spool.Truncate(0))
}

// Add takes a row. A failure shows in Write.
func (p *Predictions) Add(row eval.Row) {
	var value, predicted, rank string
	if row.Event.Kind == online.Rating {
		value = number(row.Event.Value)
	}
	if row.HasPrediction {
		predicted = number(row.Predicted)
	}
	if row.Rank > 0 {
		rank = strconv.Itoa(row.Rank)
	}
	_ = p.rows.Write([]string{Cell(row.Event.User), Cell(row.Event.Item), value, predicted, rank, strconv.Itoa(row.Level)})
}

// Write writes the rows behind a result as CSV.
func (p *Predictions) Write(to io.Writer, result eval.Result) error {
	const predicted, rank, level = 3, 4, 5
	p.rows.Flush()
	if _, err := p.spool.Seek(0, io.SeekStart); err != nil || p.rows.Error() != nil {
		return errors.Join(err, p.rows.Error())
	}
	in, out := csv.NewReader(p.spool), csv.NewWriter(to)
	in.ReuseRecord = true
	err := out.Write([]string{"user", "item", "value", "predicted", "rank"})
	for err == nil {
		var row []string
		if row, err = in.Read(); err != nil {
			break
		}
		if n, _ := strconv.Atoi(row[level]); n < result.Level {
			row[rank] = ""
		}
		if row[predicted] != "" || row[rank] != "" {
			err = out.Write(row[:level])
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	out.Flush()
	return out.Error()
}
