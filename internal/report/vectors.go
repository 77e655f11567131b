package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"example.com/freshet/online"
)

// ItemVectors writes a CSV headed item,bias,f0,f1,... in the order of the ids, and returns the number of rows.
func ItemVectors(to io.Writer, engine *online.Engine) (int, error) {
	return writeVectors(to, engine, []string{"item", "bias"}, engine.ItemIDs(), func(id string) ([]float32, bool) {
		vector, bias, ok := engine.ItemVector(id)
		return slices.Insert(vector, 0, bias), ok
	})
}

// UserVectors writes a CSV headed user,f0,f1,... in the order of the ids, and returns the number of rows.
func UserVectors(to io.Writer, engine *online.Engine) (int, error) {
	return writeVectors(to, engine, []string{"user"}, slices.Collect(engine.Users()), engine.UserVector)
}

func writeVectors(to io.Writer, engine *online.Engine, row, ids []string, find func(string) ([]float32, bool)) (rows int, err error) {
	for i := range engine.Options().Factors {
		row = append(row, "f"+strconv.Itoa(i))
	}
	out := csv.NewWriter(to)
	_ = out.Write(row) // out.Error tells
	slices.Sort(ids)
	for _, id := range ids {
		if values, ok := find(id); ok {
			row = append(row[:0], Cell(id))
			for _, v := range values {
				row = append(row, number(v))
			}
			_ = out.Write(row)
			rows++
		}
	}
	out.Flush()
	return rows, out.Error()
}
