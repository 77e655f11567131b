// Package models is the registry of Freshet's built-in models.
package models

import (
	"fmt"
	"strings"

	"example.com/freshet/online"
	"example.com/freshet/online/blend"
	"example.com/freshet/online/content"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/factor"
	"example.com/freshet/online/factor/rank"
	"example.com/freshet/online/neighbor"
	"example.com/freshet/online/trending"
)

// Info describes a model.
type Info struct {
	Name string
	// Build declares the model's state and returns it.
	Build func(*online.Schema) online.Model
	// NeedsRatings says that clicks alone teach the model nothing, with its
	// default options. [NeedsRatings] takes the options into account.
	NeedsRatings bool
	// Jaccard says that the model does learn from clicks with --similarity jaccard.
	Jaccard bool
	// Solo says that the model needs every user in one process, so that it
	// cannot be split between workers.
	Solo bool
}

// All returns the built-in models.
func All() []Info {
	return []Info{
		// Models that rank.
		{Name: "blend", Build: blend.New},
		{Name: "trending", Build: trending.New},
		{Name: "covisit", Build: covisit.New},
		{Name: "svdpp-rank", Build: rank.New},

		// Factor models of ratings.
		{Name: "baseline", Build: factor.NewBaseline, NeedsRatings: true},
		{Name: "mf", Build: factor.NewMF, NeedsRatings: true},
		{Name: "svd", Build: factor.NewSVD, NeedsRatings: true},
		{Name: "svdpp", Build: factor.NewSVDPP, NeedsRatings: true},
		{Name: "asymmetric-svd", Build: factor.NewAsymmetricSVD, NeedsRatings: true},
		{Name: "factored-neighborhood", Build: factor.NewAsymmetricSVD, NeedsRatings: true},

		// Neighbourhood and content models.
		{Name: "item-knn", Build: neighbor.NewItemKNN, NeedsRatings: true, Jaccard: true},
		{Name: "user-knn", Build: neighbor.NewUserKNN, NeedsRatings: true, Jaccard: true, Solo: true},
		{Name: "neighborhood", Build: neighbor.NewNeighborhood, NeedsRatings: true, Jaccard: true},
		{Name: "slope-one", Build: neighbor.NewSlopeOne, NeedsRatings: true},
		{Name: "weighted-slope-one", Build: neighbor.NewWeightedSlopeOne, NeedsRatings: true},
		{Name: "content", Build: content.New},
	}
}

// Names returns the models' names.
func Names() (names []string) {
	for _, info := range All() {
		names = append(names, info.Name)
	}
	return names
}

// Lookup finds a model by name.
func Lookup(name string) (Info, error) {
	for _, info := range All() {
		if info.Name == name {
			return info, nil
		}
	}
	return Info{}, fmt.Errorf("--model is %q; use one of %s", name, strings.Join(Names(), ", "))
}

// NeedsRatings reports whether clicks alone teach nothing to the model that the options describe.
func NeedsRatings(opts online.Options) bool {
	info, _ := Lookup(opts.Model) // an unknown model is New's to report
	return info.NeedsRatings && (!info.Jaccard || opts.Similarity != "jaccard")
}

// New returns an empty engine with the model that the options name.
func New(opts online.Options) (*online.Engine, error) {
	info, err := Lookup(opts.Model)
	if err != nil {
		return nil, err
	}
	return online.New(opts, info.Build)
}
