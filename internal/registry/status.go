package registry

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// statusBucket holds what workers report. It is apart so that a report does not wake every watcher.
const statusBucket = "skysieve-status"

// Failure is the latest time that a filter gave no answer for some alerts.
type Failure struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Alerts  int       `json:"alerts" doc:"How many alerts got no answer at that time."`
	Error   string    `json:"error"`
}

func failureKey(uid string) string { return "failure." + uid }

// ReportFailure notes a filter's latest failure.
func (r *Registry) ReportFailure(ctx context.Context, uid string, f Failure) error {
	return put(ctx, r.status, failureKey(uid), &f)
}

// LastFailure returns a filter's latest failure, or nil.
func (r *Registry) LastFailure(ctx context.Context, uid string) (*Failure, error) {
	f, _, err := get[Failure](ctx, r.status, failureKey(uid))
	return f, err
}

// StreamStatus is what workers have seen of a stream.
type StreamStatus struct {
	// Filled names the tables for which some message has had records.
	Filled []string `json:"filled"`
	// Unreadable is why the latest dead letter could not be read.
	Unreadable   string    `json:"unreadable,omitempty"`
	UnreadableAt time.Time `json:"unreadable_at,omitzero"`
}

// ReportStream adds to a stream's status. A declared stream is named with its owner.
func (r *Registry) ReportStream(ctx context.Context, stream string, news StreamStatus) error {
	_, err := write(ctx, r.status, "stream."+stream, func(old *StreamStatus) (*StreamStatus, error) {
		merged := *cmp.Or(old, &StreamStatus{})
		merged.Filled = slices.Compact(slices.Sorted(slices.Values(append(merged.Filled, news.Filled...))))
		if news.Unreadable != "" {
			merged.Unreadable, merged.UnreadableAt = news.Unreadable, news.UnreadableAt
		}
		return &merged, nil
	})
	return err
}

// StreamStatus returns a stream's status, which is empty if it has had no input.
func (r *Registry) StreamStatus(ctx context.Context, stream string) (*StreamStatus, error) {
	status, _, err := get[StreamStatus](ctx, r.status, "stream."+stream)
	return cmp.Or(status, &StreamStatus{}), err
}
