package history_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/store/source"
)

const (
	publicTopic = "ztf_20260101_programid1"
	rubinTopic  = "lsst-alerts"
)

func packet(sql string) source.Definition { return source.Definition{SQL: diag.Whole("", sql)} }

func full(sql string) source.Definition {
	return source.Definition{SQL: diag.Whole("", sql), History: "full"}
}

// answers is what some queries have given for some messages.
type answers struct {
	// rows has the rows of each query.
	rows   [][]string
	alerts int
	// failures has an error for each alert that a query did not answer.
	failures []error
}

// run runs some queries over a survey's messages in one pipeline.
func run(t *testing.T, archive reference.Archive, stream string, messages []batch.Message, queries ...source.Definition) answers {
	t.Helper()
	var filters []*engine.Filter
	for i, d := range queries {
		q, err := d.Plan(bind.Streams{All: survey.Streams(), Default: stream}, "")
		require.NoError(t, err)
		filter := engine.AdHocFilter("query", q.Query)
		filter.Version = i
		filters = append(filters, filter)
	}
	opts := engine.Options{
		Limits:    batch.Limits{Alerts: 7, Bytes: 1 << 30},
		TimeLimit: time.Minute,
		Reference: func(func(string) bool) (any, error) { return &reference.Data{Archive: archive}, nil },
	}
	p := pipeline.New(survey.Stream(stream), opts, pipeline.Inline)
	defer p.Close()
	got := answers{rows: make([][]string, len(queries))}
	collect := func(o *engine.Outcome) error {
		require.Empty(t, o.Unreadable)
		got.alerts += o.Alerts
		for _, r := range o.Results {
			got.rows[r.Filter.Version] = append(got.rows[r.Filter.Version], string(r.Message()))
		}
		for _, f := range o.Failures {
			for range f.Alerts {
				got.failures = append(got.failures, f.Err)
			}
		}
		return nil
	}
	require.NoError(t, p.Run(t.Context(), pipeline.FromSlice(messages, filters, opts.Limits), pipeline.Sink{Results: collect}))
	return got
}

// rows runs one query, which must answer every alert.
func rows(t *testing.T, archive reference.Archive, stream string, query source.Definition, messages ...batch.Message) []string {
	t.Helper()
	got := run(t, archive, stream, messages, query)
	require.Empty(t, got.failures)
	return got.rows[0]
}

// detection is a made-up detection of either survey. Its time is so many days after MJD 61000, by the survey's own clock.
type detection struct {
	id      int
	day     float64
	ra, dec float64
	// brightness is a magnitude for ZTF, and a flux for Rubin.
	brightness float64
}

func (d detection) ztfRecord() string {
	return fmt.Sprintf(`{"candid":%d,"pid":%[1]d,"jd":%v,"ra":%v,"dec":%v,"fid":1,"magpsf":%v,"sigmapsf":0.125,"isdiffpos":"t"}`,
		d.id, 2461000.5+d.day, d.ra, d.dec, d.brightness)
}

func (d detection) rubinRecord(object int) string {
	return fmt.Sprintf(`{"diaSourceId":%d,"diaObjectId":%d,"midpointMjdTai":%v,"ra":%v,"dec":%v,"band":"z","psfFlux":%v,"psfFluxErr":100}`,
		d.id, object, 61000+d.day, d.ra, d.dec, d.brightness)
}

// ztf returns the alert of a detection. more has further members of the packet, as JSON.
func (d detection) ztf(object string, more ...string) batch.Message {
	own := fmt.Sprintf(`"objectId":%q,"candid":%d,"candidate":%s`, object, d.id, d.ztfRecord())
	return message(publicTopic, d.id, own, more)
}

// rubin is like ztf.
func (d detection) rubin(object int, more ...string) batch.Message {
	own := fmt.Sprintf(`"diaObject":{"diaObjectId":%d,"ra":%v,"dec":%v},"diaSource":%s`, object, d.ra, d.dec, d.rubinRecord(object))
	return message(rubinTopic, d.id, own, more)
}

func message(topic string, offset int, own string, more []string) batch.Message {
	text := "{" + strings.Join(append(more, own), ",") + "}"
	return batch.Message{Origin: batch.Origin{Topic: topic, Offset: int64(offset)}, Value: []byte(text)}
}
