package main

import (
	"net/http"
	"testing"
)

func TestRunNeedsATokenBeyondLoopback(t *testing.T) {
	newShell(t).fail("run --http 0.0.0.0:0", "--http-token")
}

func TestRunServesAtTheAddressThatItReports(t *testing.T) {
	s := newShell(t).withKafka().withRedis()
	s.env["FRESHET_HTTP_TOKEN"] = "sesame"
	if _, err := s.kafka().CreateTopic(t.Context(), s.env["FRESHET_TOPICS"], 1, nil); err != nil {
		t.Fatal(err)
	}
	defer s.startWorker("")()
	address := s.await("a worker", func(st state) bool { return len(st.Workers) == 1 }).Workers[0].Address
	for credentials, want := range map[string]int{"": http.StatusUnauthorized, ":sesame@": http.StatusOK} {
		response, err := http.Get("http://" + credentials + address + "/v1/stats")
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		wantEqual(t, "status with "+credentials, response.StatusCode, want)
	}
}
