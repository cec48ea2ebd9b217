package engine

import (
	"fmt"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/value"
)

// maxPayloadBytes bounds the payloads of one filter's rows for one alert. A year of Rubin's data is about a megabyte.
const maxPayloadBytes = 32 << 20

var errPayloadTooLarge = fmt.Errorf("the payloads for one alert are over the limit of %d MiB", maxPayloadBytes>>20)

// payloads renders the alerts of one batch that some filter matched, each once.
type payloads struct {
	batch    *batch.Batch
	rendered map[payloadKey]string
}

type payloadKey struct {
	form  *catalog.Feature
	alert int
}

// attach gives each row of an answer its payload, if there is a form.
func (p *payloads) attach(form *catalog.Feature, answer batch.Answer) batch.Answer {
	if form == nil {
		return answer
	}
	rows := map[int]int{}
	for _, row := range answer.Rows {
		rows[row.Alert]++
	}
	kept, tooLarge := answer.Rows[:0], batch.Failure{Err: errPayloadTooLarge}
	for _, row := range answer.Rows {
		if row.Payload = p.render(form, row.Alert); len(row.Payload)*rows[row.Alert] <= maxPayloadBytes {
			kept = append(kept, row)
		} else if n := len(tooLarge.Alerts); n == 0 || tooLarge.Alerts[n-1] != row.Alert {
			tooLarge.Alerts = append(tooLarge.Alerts, row.Alert)
		}
	}
	if answer.Rows = kept; tooLarge.Alerts != nil {
		answer.Failures = append(answer.Failures, tooLarge)
	}
	return answer
}

func (p *payloads) render(form *catalog.Feature, alert int) string {
	key := payloadKey{form, alert}
	if p.rendered == nil {
		p.rendered = map[payloadKey]string{}
	}
	if p.rendered[key] == "" {
		var out [1]value.Value
		form.Compute(p.batch.View(alert), out[:])
		p.rendered[key] = out[0].Text()
	}
	return p.rendered[key]
}
