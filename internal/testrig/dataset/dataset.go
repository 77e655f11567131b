// Package dataset reads the public data sets that some tests measure on.
package dataset

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
)

// Read returns the events of a log in the folder that FRESHET_DATA names, in
// time order. It skips the test when that is unset.
func Read(t testing.TB, name string) (events []online.Event) {
	t.Helper()
	dir := os.Getenv("FRESHET_DATA")
	if dir == "" {
		t.Skip("set FRESHET_DATA to the folder of public data sets")
	}
	log, err := logfile.Open([]string{filepath.Join(dir, name)}, consumer.DefaultOptions(), logfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = log.Read(t.Context(), func(batch []online.Event) error {
		events = append(events, batch...)
		return nil
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return events
}
