// Package publish delivers results: to a Kafka topic for each filter, and from there to NATS.
//
// A [Publisher] holds results to their quotas, has a [Producer] write them to Kafka, and counts them.
// With each result goes a notice, which is a copy without the payload, on one topic that all filters share.
// [Relay] copies those notices to NATS, where subscribers get them.
//
// The functions here take internal types, so other programs reach them through worker.Run.
package publish

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/fault"
)

// Quota limits the bytes that each filter may deliver.
type Quota interface {
	// Apply withholds the results that are over their filter's quota. refund gives back the bytes that it charged for the rest.
	Apply(ctx context.Context, o *engine.Outcome) (refund func())
}

// Usage counts what each filter has seen and delivered.
type Usage interface {
	Add(*engine.Outcome)
	// Records returns the counts that are due to be written, or all of them.
	Records(all bool) [][]byte
	// EndRound says whether the results that were added, and the records that were returned, are kept.
	EndRound(kept bool)
}

// Publisher is the last stage of the pipeline, for workers and replays alike. It is not safe for concurrent use.
//
// It works in rounds. A round is any number of calls to Publish, then WriteUsage, and then EndRound.
// A worker commits its offsets between the last two.
type Publisher struct {
	*Producer
	// Stream is the name that dead letters carry.
	Stream string
	Quota  Quota
	Usage  Usage
	// Produced is the step at which the fault suite may strike between results and their notices.
	Produced fault.Step

	transaction *kgo.Client
	refunds     []func()
}

// Join has the rest of the round written in a Kafka transaction. A nil transaction changes nothing.
func (p *Publisher) Join(transaction *kgo.Client) { p.transaction = transaction }

// Publish delivers outcomes in order, and returns nil only when Kafka has acknowledged all of them.
// Afterwards the outcomes show the results that were withheld as failures.
//
// Kafka's work depends far more on how many topics a call writes than on how many results. So a caller that has a backlog
// should gather several outcomes for each call.
func (p *Publisher) Publish(ctx context.Context, outcomes ...*engine.Outcome) error {
	for _, o := range outcomes {
		p.refunds = append(p.refunds, p.Quota.Apply(ctx, o))
	}
	if err := p.WriteOutcomes(ctx, p.transaction, p.Stream, p.Produced, outcomes...); err != nil {
		return err
	}
	for _, o := range outcomes {
		p.Usage.Add(o)
	}
	return nil
}

// PublishState writes the input of stateful queries to the state log, as part of the round.
func (p *Publisher) PublishState(ctx context.Context, revision uint64, records []*stateful.LogRecord) error {
	return p.WriteStateLog(ctx, p.transaction, revision, records)
}

// WriteUsage writes the round's counts. Unless all is set, those that every batch adds to may wait for a later round.
func (p *Publisher) WriteUsage(ctx context.Context, all bool) error {
	var records []*kgo.Record
	for _, counts := range p.Usage.Records(all) {
		records = append(records, usageRecord(counts))
	}
	_, err := p.deliver(ctx, p.transaction, records)
	return err
}

// EndRound ends a round. If its results are not kept, the same input will be published again.
func (p *Publisher) EndRound(kept bool) {
	p.Usage.EndRound(kept)
	switch {
	case kept:
		p.refusals.clearRecovered()
	case p.transaction != nil: // without one, readers have had the results, so they stay charged
		for _, refund := range p.refunds {
			refund()
		}
	}
	p.transaction = nil
	p.refunds = nil
}
