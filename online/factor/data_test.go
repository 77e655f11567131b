package factor_test

import (
	"fmt"
	"testing"

	"example.com/freshet/internal/testrig/dataset"
	"example.com/freshet/online"
)

func checkRMSE(t *testing.T, name string, got, limit float64) {
	t.Helper()
	t.Logf("%s: RMSE %.4f", name, got)
	if !(got <= limit) {
		t.Errorf("%s: RMSE = %.4f, want at most %.4f", name, got, limit)
	}
}

func TestDataTestThenTrain(t *testing.T) {
	for stream, limit := range map[string]float64{"ml-100k": 0.932, "movietweetings": 1.595} {
		events := dataset.Read(t, "streams/"+stream+".csv")
		checkRMSE(t, stream, streamRMSE(t, newEngine(t, "svdpp", 1), events), limit)
	}
}

func TestDataDeferredStepsMatchTheTextbook(t *testing.T) {
	events := dataset.Read(t, "streams/ml-100k.csv")
	checkRMSE(t, "deferred", streamRMSE(t, newEngine(t, "svdpp", 1), events), textbookRMSE(t, events)+0.001)
}

func refitRMSE(t *testing.T, model string, train, test []online.Event) float64 {
	t.Helper()
	e := newEngine(t, model, 2)
	e.Learn(train)
	refit(t, e, 0)
	return heldOutRMSE(t, e, test)
}

func TestDataHeldOutFolds(t *testing.T) {
	limits := map[string]float64{"baseline": 0.9457, "mf": 0.9457, "svd": 0.938, "asymmetric-svd": 0.925, "svdpp": 0.905}
	const folds = 5
	means := map[string]float64{}
	for fold := 1; fold <= folds; fold++ {
		train, test := dataset.Read(t, fmt.Sprintf("ml-100k/u%d.base", fold)), dataset.Read(t, fmt.Sprintf("ml-100k/u%d.test", fold))
		for model := range limits {
			means[model] += refitRMSE(t, model, train, test) / folds
		}
	}
	for model, limit := range limits {
		checkRMSE(t, model, means[model], limit)
	}
}

func TestDataHeldOutMillion(t *testing.T) {
	checkRMSE(t, "svdpp", refitRMSE(t, "svdpp", dataset.Read(t, "ml-1m/train.tsv.gz"), dataset.Read(t, "ml-1m/test.tsv.gz")), 0.843)
}
