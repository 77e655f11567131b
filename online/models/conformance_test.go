package models_test

import (
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/online/modeltest"
)

func TestConformance(t *testing.T) {
	for _, info := range models.All() {
		t.Run(info.Name, func(t *testing.T) {
			t.Parallel()
			opts := online.DefaultOptions()
			opts.Model = info.Name
			modeltest.Run(t, modeltest.Subject{Options: opts, Build: info.Build, Solo: info.Solo})
		})
	}
}
