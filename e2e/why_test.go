package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRunSaysWhyNot(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	// Its one detection is at magnitude 17.5 in g, with no drb.
	alerts := writeFile(t, "alerts.jsonl", jsonAlert("ZTFa", 1, 10, 5, "")+"\n"+jsonAlert("ZTFb", 2, 20, 5, ""))
	context := []string{
		"--watchlist", "3=" + writeFile(t, "cones.csv", "20,5\n"),
		"--annotations", writeFile(t, "notes.jsonl", `{"objectId": "ZTFa", "topic": "fast", "classification": "SN", "classdict": {"p": 0.9, "q": null}}`),
	}
	sql := func(text string) []string {
		return []string{"--sql", "SELECT a.ra, a.magpsf - 1 AS m FROM alerts a " + text}
	}
	boxes := func(tables, conditions string) []string {
		return []string{"--selected", "objects.objectId", "--tables", tables, "--conditions", conditions}
	}
	application := func(streams ...string) []string {
		return []string{"--sql", "BEGIN APPLICATION app CREATE VIRTUAL STREAM g AS SELECT objectId, ra, magpsf FROM alerts WHERE fid = 1; CREATE STREAM " +
			strings.Join(streams, "; CREATE STREAM ") + "; END APPLICATION"}
	}
	for verdict, test := range map[string]struct {
		query []string
		steps string
	}{
		"passes\n":                      {sql("WHERE fid = 1"), "true | fid = 1 | fid = 1"},
		"m < 16 is false":               {sql("WHERE ra>5 AND\n m < 16"), "true | ra>5 | ra = 10\nfalse | m < 16 | m = 16.5"},
		"pass: drb is NULL":             {sql("WHERE drb * 2 > 1 OR fid = 2"), "null | drb * 2 > 1 OR fid = 2 | drb * 2 = null; drb = null; fid = 1; (drb is NULL)"},
		"detections) >= 3 is false":     {sql("WHERE (SELECT count(*) FROM detections) >= 3"), "| (SELECT count(*) FROM detections) = 1"},
		"INTERVAL '1' DAY is false":     {sql("WHERE ROWTIME < TIMESTAMP '2020-01-02 00:00:00' - INTERVAL '1' DAY"), "false | ROWTIME < TIMESTAMP '2020-01-02 00:00:00' - INTERVAL '1' DAY | ROWTIME = 1677283200000"},
		"join to watchlist_hits h":      {sql("JOIN watchlist_hits h ON h.wl_id = 3 WHERE a.fid = 1"), "(it has no row for this alert)\ntrue | a.fid = 1"},
		"s.z is NULL, as sherlock":      {sql("LEFT JOIN sherlock_classifications s WHERE s.z > 0"), "(it has no row for this alert, so its columns are NULL)"},
		"such key as classdict ->>":     {sql(", annotations WHERE classdict ->> 'p' > 0.5 AND classdict ->> 'r' > 0"), "true | classdict ->> 'p' > 0.5 | classdict ->> 'p' = 0.9"},
		"classdict ->> 'q' is NULL":     {sql(", annotations WHERE classdict ->> 'q' > 0"), "null |"},
		"the query failed on it":        {[]string{"--sql", "SELECT json(objectId) FROM alerts WHERE fid = 1"}, "true | fid = 1"},
		"nearest of its 2 rows":         {sql(", json_each('[1, 7]') e WHERE e.value > 5 AND e.value < 6"), "true | e.value > 5 | e.value = 7"},
		"json_valid(objectId) is false": {sql("WHERE fid = 1 AND json_valid(objectId) AND objectId ->> '$[0]' = 3"), "true | fid = 1 | fid = 1\nfalse | json_valid(objectId) | objectId = \"ZTFa\"\nuntried | objectId"},
		"pass: drb is NULL\n":           {sql("WHERE CASE WHEN json_valid(objectId) THEN objectId ->> 0 ELSE drb END > 1"), "null | CASE"},
		"(1, 8) is false":               {sql("WHERE (fid, nid) = (1, 8)"), "| fid = 1; nid = 1"},
		"a.fid = 2 is false":            {[]string{"--sql", "SELECT a.ra FROM nondetections n RIGHT JOIN alerts a ON n.fid = a.fid WHERE a.fid = 2"}, "true | join nondetections n RIGHT JOIN alerts a ON n.fid = a.fid"},
		"a.fid > 1 is false":            {[]string{"--sql", "SELECT ra FROM (SELECT * FROM alerts a WHERE a.fid > 1) WHERE ra > 0"}, "untried | ra > 0"},
		"ra > 50 is false":              {[]string{"--sql", "WITH b AS (SELECT * FROM alerts WHERE fid = 1) SELECT ra FROM b WHERE ra > 50"}, "true | fid = 1 | fid = 1\nfalse | ra > 50 | ra = 10"},
		"x > 19 is false":               {[]string{"--sql", "SELECT x FROM (SELECT magpsf + 1 AS x FROM alerts) WHERE x > 19"}, "false | x > 19 | x = 18.5"},
		"n >= 3 is false":               {[]string{"--sql", "WITH c AS (SELECT count(*) n FROM detections) SELECT ra FROM alerts, c WHERE n >= 3"}, "false | n >= 3 | n = 1"},
		"first > 20 is false":           {[]string{"--sql", "SELECT 30 AS first FROM alerts, (SELECT magpsf - 2 AS first FROM detections) WHERE first > 20"}, "first = 15.5"},
		"magpsf < 10 is false":          {application("h AS SELECT ra FROM g WHERE magpsf < 10", "i AS SELECT ra FROM g WHERE magpsf < 11"), "false | SELECT 2, on ztf: magpsf < 11"},
		"failed on it: malformed JSON":  {application("h AS SELECT json(objectId) AS j FROM g WHERE magpsf < 20"), "true | magpsf < 20"},
		"UTC passes\n":                  {application("h AS SELECT ra FROM g WHERE magpsf < 20", "i AS SELECT ra FROM h WHERE ra > 50"), "false | SELECT 2, on ztf: ra > 50"},
		"the join to b has no row":      {[]string{"--sql", "WITH b AS (SELECT * FROM detections WHERE fid = 2) SELECT ra FROM b WHERE magpsf < 20"}, "magpsf is NULL, as b has no row"},
		"that keeps state":              {[]string{"--sql", "SELECT count(*) FROM alerts WHERE fid = 1 GROUP BY TUMBLE(ROWTIME, INTERVAL '1' HOUR)"}, "fid = 1"},
		"join to watchlist:3 has no":    {boxes("objects, watchlist:3", `objects.objectId LIKE "ztf%" && gmag < 17`), "true | objects.objectId LIKE \"ztf%\" | objects.objectId = \"ZTFa\"\nfalse | gmag < 17 | gmag = 17.5"},
		"such key as JSON_EXTRACT(":     {boxes("objects, annotator:fast", `JSON_EXTRACT(fast.classdict, "$.r") > 0`), "true | join annotator:fast"},
		"pass: rmag is NULL\n":          {boxes("objects", "gmag - rmag > 0"), "gmag - rmag = null; gmag = 17.5; rmag = null"},
	} {
		said := c.ok(append(append([]string{"run", "--stream", "ztf", "--why", "ZTFa", alerts}, context...), test.query...)...)
		assert.Contains(t, lines(said)[0]+"\n", verdict, said)
		assert.Contains(t, regexp.MustCompile(`  +`).ReplaceAllString(said, " | "), test.steps)
	}
	assert.Contains(t, c.fails(1, append([]string{"run", "--stream", "ztf", "--why", "ZTFc", alerts}, sql("")...)...), "no alert among the 2")
}
