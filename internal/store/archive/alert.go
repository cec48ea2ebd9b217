package archive

import (
	"sync"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// Alert is an alert that is ready to be stored.
type Alert struct {
	batch.Alert
	// packed is the summary of the alert's state as a text, followed by its points.
	packed string
}

// Size returns roughly the bytes of memory that the alert takes.
func (a *Alert) Size() int { return len(a.packed) }

const filterName = "the archive"

// Filter returns a filter that matches every alert of a survey, with all that the archive keeps as its payload.
// So the pipeline that runs it computes the features and the class, just as it would for a user's filter.
func Filter(survey string) *engine.Filter {
	return &engine.Filter{UID: filterName, Version: 1, Name: filterName, Plan: sync.OnceValues(func() (*filterplan.Query, error) {
		format, err := formatOf(survey)
		if err != nil {
			return nil, err
		}
		return format.plan()
	})}
}

func (s *surveyFormat) plan() (*filterplan.Query, error) {
	streams := bind.Streams{All: []*catalog.Stream{s.stream}, Default: s.name}
	plan, err := filterplan.Select(diag.Whole(filterName, "SELECT 1 AS one FROM "+s.stream.Tables[0].Name), streams)
	if err != nil {
		return nil, err
	}
	plan.Raw = true
	plan.Payload = newPacker(s).feature()
	return plan, nil
}

// Alerts returns the alerts that a [Filter] has given in an outcome.
func Alerts(o *engine.Outcome) []Alert {
	alerts := make([]Alert, 0, len(o.Results))
	for _, r := range o.Results {
		if r.Filter.UID == filterName {
			alerts = append(alerts, Alert{Alert: *r.Alert, packed: r.Payload})
		}
	}
	return alerts
}
