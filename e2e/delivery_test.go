package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMatchesReachKafkaAndNATSOnce(t *testing.T) {
	t.Parallel()
	for _, survey := range []struct {
		stream, sql string
		matches     func(alert) bool
		row         func(alert) string
	}{
		{
			stream: "ztf",
			sql: `SELECT objectId, candid, magpsf FROM alerts a
			      WHERE magpsf < 19 AND (SELECT count(*) FROM detections d WHERE d.objectId = a.objectId) >= 3`,
			matches: func(a alert) bool { return a.Mag < 19 && a.Detections >= 3 },
			row: func(a alert) string {
				return fmt.Sprintf(`{"objectId":%q,"candid":%d,"magpsf":%v}`, a.ObjectID, a.AlertID, a.Mag)
			},
		},
		{
			stream:  "lsst",
			sql:     `SELECT diaSourceId, band, (SELECT count(*) FROM detections) AS points FROM alerts WHERE band IN ('g', 'r', 'i')`,
			matches: func(a alert) bool { return slices.Contains([]string{"g", "r", "i"}, a.Band) },
			row: func(a alert) string {
				return fmt.Sprintf(`{"diaSourceId":%d,"band":%q,"points":%d}`, a.AlertID, a.Band, a.Detections)
			},
		},
	} {
		t.Run(survey.stream, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, nil)
			in, ann := s.newInput(survey.stream, "night", 1), s.addUser("ann")
			out := ann.addFilter("picky", survey.stream, survey.sql)
			sub := ann.connect().subscribe(out)
			alerts := night(t, survey.stream, 150)
			alerts, sentinel := alerts[:100], only(alerts[100:], survey.matches)[0]
			matches := only(alerts, survey.matches)
			require.True(t, len(matches) > 10 && len(matches) < 90, "the filter should pick some, and picks %d", len(matches))

			in.process(alerts...)
			onKafka := s.results(out)
			in.send(sentinel)
			onNATS := sub.before(sentinel)

			require.Equal(t, each(matches, survey.row), values(onKafka))
			require.Equal(t, each(matches, survey.row), values(onNATS))
			uid := parse[struct{ UID string }](t, ann.ok("filter", "show", "picky", "--json")).UID
			for i, a := range matches {
				id := onKafka[i].headers["skysieve-id"]
				expected := map[string]string{
					"skysieve-id": id, "skysieve-filter": ann.name + ".picky", "skysieve-filter-uid": uid, "skysieve-version": "1",
					"skysieve-alert": alertID(a), "skysieve-object": a.ObjectID,
					"skysieve-source":   fmt.Sprintf("%s/0/%d", in.name, slices.IndexFunc(alerts, func(b alert) bool { return b.AlertID == a.AlertID })),
					"skysieve-position": onKafka[i].headers["skysieve-position"],
				}
				assert.Regexp(t, "^[0-9a-f]{32}$", id)
				assert.Regexp(t, `^[0-9.]+ -?[0-9.]+$`, expected["skysieve-position"])
				assert.Equal(t, a.ObjectID, onKafka[i].key)
				require.Equal(t, expected, onKafka[i].headers)
				require.Subset(t, onNATS[i].headers, expected)
			}
		})
	}
}

func TestRepeatedAlertsKeepTheirIDsAndNotifyOnce(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	out := ann.addFilter("all", "ztf", allZTF)
	sub := ann.connect().subscribe(out)
	alerts := night(t, "ztf", 11)
	alerts, sentinel := alerts[:10], alerts[10]

	in.process(alerts...)
	in.process(alerts...)
	ids := headers(s.results(out), "skysieve-id")
	in.send(sentinel)

	require.Len(t, ids, 20)
	assert.Equal(t, ids[:10], ids[10:])
	assert.Equal(t, ids[:10], headers(sub.before(sentinel), "skysieve-id"))
}

func TestNewNightlyTopicIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	out := s.addUser("ann").addFilter("all", "ztf", allZTF)
	alerts := night(t, "ztf", 10)
	s.newInput("ztf", "20260315_programid1", 1).process(alerts[:4]...)
	s.newInput("other", "20260316_programid1", 1).send(alerts[9])

	created := time.Now()
	s.newInput("ztf", "20260316_programid1", 2).process(alerts[4:9]...)

	assert.Less(t, time.Since(created), 10*time.Second)
	assert.ElementsMatch(t, each(alerts[:9], idRow), values(s.results(out)))
}
