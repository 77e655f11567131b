// Command tool is the Go half of the benchmark: generated streams, the floors
// that Freshet is held against, and timers around the engine. bench/run drives
// it, and reads one JSON object a line from it.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"log"
	"maps"
	"os"
	"slices"
)

// A command defines its flags and returns its work.
type command func() func(context.Context) error

var commands = map[string]command{
	"generate": generate, // generate.go
	"history":  history,  // history.go
	"cores":    cores,    // cores.go
	"memory":   memory,   // memory.go
	"train":    train,    // lists.go
	"scan":     scan,
	"fetch":    fetch, // floors.go
	"relay":    relay,
	"read":     readChunks,
	"probe":    probe, // probe.go
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		log.Fatalf("usage: tool COMMAND [-help], where COMMAND is one of %v", slices.Sorted(maps.Keys(commands)))
	}
	run := commands[os.Args[1]]()
	_ = flag.CommandLine.Parse(os.Args[2:]) // It exits on an error.
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

type result map[string]any

func (r result) print() error { return json.NewEncoder(os.Stdout).Encode(r) }

// onRequest says that it is ready, and then measures once for each line of
// standard input. That lets the driver alternate with a peer without preparing again.
func onRequest(measure func() result) error {
	err := result{}.print()
	for requests := bufio.NewScanner(os.Stdin); err == nil && requests.Scan(); {
		err = measure().print()
	}
	return err
}
