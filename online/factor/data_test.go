package factor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/logfile"
	"example.com/freshet/online"
)

func readData(t testing.TB, name string) (events []online.Event) {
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

func checkRMSE(t *testing.T, name string, got, limit float64) {
	t.Helper()
	t.Logf("%s: RMSE %.4f", name, got)
	if !(got <= limit) {
		t.Errorf("%s: RMSE = %.4f, want at most %.4f", name, got, limit)
	}
}

func TestDataTestThenTrain(t *testing.T) {
	for stream, limit := range map[string]float64{"ml-100k": 0.932, "movietweetings": 1.595} {
		events := readData(t, "streams/"+stream+".csv")
		checkRMSE(t, stream, streamRMSE(t, newEngine(t, "svdpp", 1), events), limit)
	}
}

func TestDataDeferredStepsMatchTheTextbook(t *testing.T) {
	events := readData(t, "streams/ml-100k.csv")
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
		train, test := readData(t, fmt.Sprintf("ml-100k/u%d.base", fold)), readData(t, fmt.Sprintf("ml-100k/u%d.test", fold))
		for model := range limits {
			means[model] += refitRMSE(t, model, train, test) / folds
		}
	}
	for model, limit := range limits {
		checkRMSE(t, model, means[model], limit)
	}
}

func TestDataHeldOutMillion(t *testing.T) {
	checkRMSE(t, "svdpp", refitRMSE(t, "svdpp", readData(t, "ml-1m/train.tsv.gz"), readData(t, "ml-1m/test.tsv.gz")), 0.843)
}
