package web

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"example.com/freshet/internal/worker"
)

const (
	// workerHeader names the worker that a forwarded request is meant for, and the one that answered it.
	workerHeader = "Freshet-Worker"

	peerTimeout = 2 * time.Second
	// peerRest is how long a worker that gave no answer is not asked again.
	peerRest       = 3 * time.Second
	maxAnswerBytes = 64 << 20
)

// peers forwards questions to other workers.
type peers struct {
	client *http.Client
	token  string
	silent sync.Map // of workers' ids
}

func newPeers(token string) *peers {
	// The token goes to the address in a worker's report and nowhere else: no proxy, no redirect.
	return &peers{token: token, client: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: idleTimeout / 2, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       peerTimeout,
	}}
}

// forward passes on the owner's answer, and reports whether there was one.
func (p *peers) forward(ctx context.Context, w http.ResponseWriter, r *http.Request, owner *worker.Stats) bool {
	if _, silent := p.silent.Load(owner.ID); silent {
		return false
	}
	target := url.URL{Scheme: "http", Host: owner.Address, Path: r.URL.Path, RawQuery: r.URL.RawQuery}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return false
	}
	request.Header.Set(workerHeader, owner.ID)
	if p.token != "" {
		request.Header.Set("Authorization", "Bearer "+p.token)
	}
	response, err := p.client.Do(request)
	if err != nil {
		if ctx.Err() == nil {
			p.silent.Store(owner.ID, nil)
			time.AfterFunc(peerRest, func() { p.silent.Delete(owner.ID) })
		}
		return false
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err != nil || response.Header.Get(workerHeader) != owner.ID {
		return false
	}
	send(w, response.StatusCode, jsonType, body)
	return true
}
