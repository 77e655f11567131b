package online

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"
)

// Options are the settings of an engine and its model.
type Options struct {
	// Model is a name in the registry of package models.
	Model string
	// Factors is the length of the learned vectors.
	Factors int
	// Seed decides first vectors and random draws.
	Seed uint64
	// Threads is the most goroutines that learn at once. Only with 1 is a
	// large stream's model the same from run to run.
	Threads int
	// Similarity is the neighbourhood models' measure: pearson, cosine or jaccard.
	Similarity string
	// Textbook turns off shrinkage, neighbour limits, baseline residuals and clipping.
	Textbook bool
	// ExpireAfter removes users and uncatalogued items that have been idle for
	// this much stream time. With 0, memory grows with every user ever seen.
	ExpireAfter time.Duration
	// CatalogOnly keeps items that no item event has described out of lists.
	CatalogOnly bool
	// MaxItemAge keeps out items published, or else first seen, longer ago. 0 is no limit.
	MaxItemAge time.Duration
	// Variety, from 0 to 1, trades a list's accuracy for items that differ from each other.
	Variety float64
}

// DefaultOptions returns the settings that suit every stream.
func DefaultOptions() Options {
	return Options{Model: "blend", Factors: 32, Seed: 1, Threads: runtime.GOMAXPROCS(0), Similarity: "pearson"}
}

const maxFactors = 512

// Validate names each setting that is out of range.
func (o Options) Validate() error {
	var errs []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	check(o.Factors >= 1 && o.Factors <= maxFactors, "--factors is %d; use 1 to %d", o.Factors, maxFactors)
	check(o.Threads >= 1 && o.Threads <= Shards, "--threads is %d; use 1 to %d", o.Threads, Shards)
	check(slices.Contains([]string{"pearson", "cosine", "jaccard"}, o.Similarity),
		"--similarity is %q; use pearson, cosine or jaccard", o.Similarity)
	check(o.ExpireAfter == 0 || o.ExpireAfter >= time.Second, "--expire-after is %v; use 1s or more, or 0 for never", o.ExpireAfter)
	check(o.MaxItemAge == 0 || o.MaxItemAge >= time.Second, "--max-item-age is %v; use 1s or more, or 0 for no limit", o.MaxItemAge)
	check(o.Variety >= 0 && o.Variety <= 1, "--variety is %v; use 0 to 1", o.Variety)
	return errors.Join(errs...)
}

// Settings returns, by flag name, the options that a stored model depends on.
func (o Options) Settings() map[string]string {
	return map[string]string{
		"model":      o.Model,
		"factors":    strconv.Itoa(o.Factors),
		"similarity": o.Similarity,
		"textbook":   strconv.FormatBool(o.Textbook),
	}
}

// WithSettings returns the options changed to those of a stored model.
func (o Options) WithSettings(settings map[string]string) (Options, error) {
	factors, err := strconv.Atoi(settings["factors"])
	if err != nil {
		return o, fmt.Errorf("stored setting factors: %w", err)
	}
	o.Model, o.Factors = settings["model"], factors
	o.Similarity, o.Textbook = settings["similarity"], settings["textbook"] == "true"
	return o, o.Validate()
}
