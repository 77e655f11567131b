package checkpoint

import (
	"context"
	"encoding/json"
	"time"
)

// reportLife is how long a worker counts as live after its last report.
const reportLife = 30 * time.Second

// Report is what a live worker last said about itself.
type Report struct {
	Time time.Time       `json:"time"`
	Data json.RawMessage `json:"data"`
}

func (s *Store) reportsKey() string { return s.client.Key("workers") }

// Report stores a worker's small JSON report, which lasts 30 seconds. A nil
// report says that the worker has stopped.
func (s *Store) Report(ctx context.Context, worker string, data json.RawMessage) error {
	if data == nil {
		return s.client.Explain(s.redis.HDel(ctx, s.reportsKey(), worker).Err())
	}
	text, err := json.Marshal(Report{s.clock().UTC(), data})
	if err != nil {
		return err
	}
	added, err := s.redis.HSet(ctx, s.reportsKey(), worker, text).Result()
	if added == 0 {
		return s.client.Explain(err)
	}
	// Each newcomer clears out the workers that crashed.
	_, stale, err := s.readReports(ctx)
	if len(stale) == 0 {
		return err
	}
	return s.client.Explain(s.redis.HDel(ctx, s.reportsKey(), stale...).Err())
}

// Reports returns the live workers' reports, by worker.
func (s *Store) Reports(ctx context.Context) (map[string]Report, error) {
	live, _, err := s.readReports(ctx)
	return live, err
}

func (s *Store) readReports(ctx context.Context) (live map[string]Report, stale []string, err error) {
	all, err := s.redis.HGetAll(ctx, s.reportsKey()).Result()
	if err != nil {
		return nil, nil, s.client.Explain(err)
	}
	live = map[string]Report{}
	for worker, text := range all {
		var r Report
		if json.Unmarshal([]byte(text), &r) == nil && !s.elapsed(r.Time.UnixMilli(), reportLife) {
			live[worker] = r
		} else {
			stale = append(stale, worker)
		}
	}
	return live, stale, nil
}
