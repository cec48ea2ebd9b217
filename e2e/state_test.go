package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// ticks is a declared stream of that name, and its owner.
type ticks struct {
	*input
	ann *user
}

func newTicks(t *testing.T, partitions int32, settings env) ticks {
	t.Helper()
	all := env{"STREAM_TOPICS": "ticks_.*", "IDLE_TIMEOUT": "300ms"}
	for name, value := range settings {
		all[name] = value
	}
	s := newStack(t, all)
	k := ticks{s.newInput("ticks", "all", partitions), s.addUser("ann")}
	k.declare()
	return k
}

func (k ticks) declare() {
	k.t.Helper()
	k.sql(`CREATE TABLE ticks (k STRING, v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH ('topic' = '` + k.name + `', 'format' = 'json')`)
}

func (k ticks) sql(script string) { k.t.Helper(); k.ann.change("sql", "--sql", script) }

// tick sends rows such as "a 1 12": a key, a value and a second.
func (k ticks) tick(rows ...string) {
	k.produce(each(rows, func(row string) *kgo.Record {
		f := strings.Fields(row)
		return &kgo.Record{Value: fmt.Appendf(nil, `{"k": %q, "v": %s, "ts": "2026-03-01 00:00:%02s"}`, f[0], f[1], f[2])}
	})...)
}

func (k ticks) awaitRows(query string, rows ...string) {
	k.t.Helper()
	eventually(k.t, func() error {
		got := lines(k.ann.ok("sql", "--sql", query))
		return want(slices.Equal(got, rows), "%s to give %v, and not %v", query, rows, got)
	})
}

type shownState struct {
	Suspended *struct{ Reason string }
	Account   struct {
		Late       int
		Delivered  int
		Missed     []any
		StateBytes int `json:"state_bytes"`
	}
}

func (k ticks) await(filter string, ok func(shownState) bool) {
	k.t.Helper()
	eventually(k.t, func() error {
		shown := k.ann.ok("filter", "show", filter, "--json")
		return want(ok(parse[shownState](k.t, shown)), "more of %s", shown)
	})
}

func TestWindowsCloseOnAnIdleStream(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 3, nil)
	sub := k.ann.connect().subscribe(k.ann.output("sums"))
	k.tick("a 1 1", "a 2 0", "a 4 7", "a 8 7") // the last window is ended by no row
	k.sql("CREATE STREAM sums AS SELECT k, sum(v) AS total FROM ticks GROUP BY k, TUMBLE(ts, INTERVAL '2' SECOND)")

	expected := []string{`{"k":"a","total":3}`, `{"k":"a","total":12}`}
	assert.Equal(t, expected, values(k.awaitResults(k.ann.output("sums"), 2)))
	assert.Equal(t, expected, []string{sub.next().value, sub.next().value})

	k.tick("a 16 1")
	k.await("sums", func(s shownState) bool { return s.Account.Late == 1 && s.Account.StateBytes == 0 })
	late := only(values(k.records(kafka.LateTopic)), func(row string) bool { return strings.Contains(row, k.name) })
	require.Len(t, late, 1)
	assert.Contains(t, late[0], `"time":"2026-03-01 00:00:01.000"`)
	assert.Contains(t, late[0], `"v":16`)
}

func TestViews(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 1, nil)
	k.sql("CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v) AS total FROM ticks GROUP BY k HAVING total < 10")
	k.tick("a 1 0", "=b 2 1", "c 3 2", "a 9 3")
	k.awaitRows("SELECT * FROM totals ORDER BY total DESC", `{"k":"c","total":3}`, `{"k":"=b","total":2}`)

	records := k.records(k.ann.output("totals"))
	assert.Equal(t, []string{"upsert", "upsert", "upsert", "delete"}, headers(records, "skysieve-op"))
	assert.Equal(t, [2]string{"a", ""}, [2]string{records[3].key, records[3].value})
	configs, err := k.admin.DescribeTopicConfigs(k.deadline(), k.ann.output("totals"))
	require.NoError(t, err)
	for _, config := range configs[0].Configs {
		assert.True(t, config.Key != "cleanup.policy" || config.MaybeValue() == "compact", config.MaybeValue())
	}

	const asCSV, query = "k,total\n'=b,2\nc,3\n", "SELECT k, total FROM totals ORDER BY k"
	assert.Equal(t, asCSV, k.ann.ok("sql", "--format", "csv", "--sql", query))
	_, answer := k.ann.call(http.MethodPost, "/api/pull?format=csv", `{"sql": "`+query+`"}`)
	assert.Equal(t, asCSV, answer)
	_, answer = k.ann.call(http.MethodPost, "/api/pull", `{"sql": "SELECT count(*) AS n FROM totals"}`)
	assert.JSONEq(t, `[{"n": 2}]`, answer)
	status, _ := k.addUser("bob").call(http.MethodPost, "/api/pull", `{"sql": "`+query+`"}`)
	assert.Equal(t, http.StatusUnprocessableEntity, status)

	// New readers, stored and live, begin with the view's rows.
	k.sql("CREATE TABLE overall AS SELECT sum(total) AS total FROM totals")
	live := k.ann.start("sql", "--sql", "SELECT k FROM totals WHERE total > 2 EMIT CHANGES")
	live.await(`{"k":"c"}`, 1)
	k.tick("c 20 4", "d 4 5")
	k.awaitRows("SELECT * FROM overall", `{"total":6}`)
	live.await(`{"k":"d"}`, 1)
	live.stop(os.Interrupt)
	assert.Equal(t, []string{`{"k":"c"}`, `{"k":"d"}`}, lines(live.stdout.String()))
	assert.Contains(t, live.stderr.String(), `deleted: {"k":"c"}`)

	assert.Regexp(t, `group +running totals +k +for ever`, k.ann.ok("sql", "--sql", "EXPLAIN totals"))
	assert.Regexp(t, `totals +total +INTEGER`, k.ann.ok("sql", "--sql", "DESCRIBE totals"))
	assert.Contains(t, k.ann.fails(1, "sql", "--sql", "DROP TABLE totals"), "overall reads")
	assert.Contains(t, k.ann.fails(1, "sql", "--sql", "CREATE OR REPLACE TABLE totals AS SELECT k, count(*) AS n FROM ticks GROUP BY k"), "would break overall")
	assert.Contains(t, k.ann.fails(2, "sql", "--sql", "CREATE OR REPLACE TABLE totals AS SELECT total FROM overall"), "its own rows")

	// An edit starts afresh, and the topic's earlier rows no longer count.
	k.sql("CREATE OR REPLACE TABLE totals AS SELECT k, max(v) AS total FROM ticks GROUP BY k")
	k.tick("e 7 6")
	k.awaitRows("SELECT * FROM totals", `{"k":"e","total":7}`)
	k.awaitRows("SELECT * FROM overall", `{"total":7}`)
	latest := map[string]string{}
	for _, record := range k.records(k.ann.output("totals")) {
		latest[record.key] = record.value
	}
	assert.Equal(t, map[string]string{"a": "", "=b": "", "c": "", "d": "", "e": `{"k":"e","total":7}`}, latest)

	// A view of a view stays right through a pause.
	k.ann.change("filter", "pause", "overall")
	k.tick("e 8 7")
	k.awaitRows("SELECT * FROM totals", `{"k":"e","total":8}`)
	k.ann.change("filter", "resume", "overall")
	k.awaitRows("SELECT * FROM overall", `{"total":8}`)
}

func TestApplicationIsSavedAndRemovedAsOne(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 1, nil)
	names := k.newInput("ticks", "names", 1)
	names.produce(&kgo.Record{Value: []byte("a,Vega")}, &kgo.Record{Value: []byte("b,Rigel")})
	script := `BEGIN APPLICATION app
		CREATE CHANGELOG names (k VARCHAR, name VARCHAR, PRIMARY KEY (k)) WITH ('topic' = '` + names.name + `', 'value.format' = 'csv');
		CREATE MATERIALIZED VIEW known AS SELECT name FROM names;
		CREATE VIRTUAL STREAM virtual.public.named AS SELECT name, v FROM ticks JOIN names ON names.k = ticks.k;
		CREATE STREAM large AS SELECT * FROM virtual.public.named WHERE v > 1;
	END APPLICATION`
	k.sql(script)
	k.awaitRows("SELECT count(*) AS n FROM known", `{"n":2}`)
	k.tick("a 1 0", "b 2 1", "c 3 2")
	assert.Equal(t, `{"name":"Rigel","v":2}`+"\n", k.ann.ok("filter", "tail", "large", "--since", "1h", "-n", "1"))

	_, said := k.ann.exits(0, "sql", "--sql", script)
	assert.Contains(t, said, "version 1")
	_, said = k.ann.exits(0, "sql", "--sql", strings.Replace(script, "name VARCHAR,", "name VARCHAR, note VARCHAR,", 1))
	assert.Contains(t, said, "version 2")
	assert.Regexp(t, `(?s)names +changelog.*app +application.*known +view.*large +stream`, k.ann.ok("sql", "--sql", "SHOW STREAMS"))
	assert.Contains(t, k.ann.fails(2, "sql", "--sql", "DROP STREAM large"), "belongs to the application")
	assert.Contains(t, k.ann.fails(1, "filter", "add", "large", "--sql", "SELECT k FROM ticks"), "already")
	k.sql("DROP APPLICATION app")
	assert.NotRegexp(t, `names|app|known|large`, k.ann.ok("sql", "--sql", "SHOW STREAMS"))
}

func TestAChangelogOutlastsItsReaders(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 1, nil)
	k.tick("a 1 0", "b 2 1")
	for _, script := range []string{
		"CREATE TABLE latest (k STRING PRIMARY KEY, v INT) WITH ('topic' = '" + k.name + "', 'format' = 'json'); CREATE TABLE tally AS SELECT sum(v) AS n FROM latest",
		"DROP TABLE tally",
		"CREATE TABLE tally AS SELECT sum(v) AS n FROM latest",
		"CREATE OR REPLACE TABLE latest (k STRING PRIMARY KEY, v BIGINT) WITH ('topic' = '" + k.name + "', 'format' = 'json')",
	} {
		if k.sql(script); script != "DROP TABLE tally" {
			k.awaitRows("SELECT * FROM tally", `{"n":3}`)
		}
	}
}

func TestOnlyAnAdministratorWritesToADeclaredTopic(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 1, nil)
	declare := func(name, topic string) string {
		return "CREATE TABLE " + name + " (k STRING, v INT) WITH ('topic' = '" + topic + "', 'format' = 'json');"
	}
	script := declare("source", k.name) + declare("sink", k.topic("ticks", "doubled")) + "INSERT INTO sink SELECT k, 2 * v FROM source"
	assert.Contains(t, k.ann.fails(1, "sql", "--sql", script), "only an administrator")
	k.ok("sql", "--sql", script)
	k.tick("a 4 0")
	assert.Equal(t, []string{`{"k":"a","v":8}`}, values(k.awaitResults(k.topic("ticks", "doubled"), 1)))
}

func TestLiveQueryWithAWindow(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 2, nil)
	k.tick("a 1 0", "a 2 1", "a 4 2")
	live := k.ann.start("sql", "--from-start", "--sql", "SELECT sum(v) AS total FROM ticks GROUP BY TUMBLE(ts, INTERVAL '2' SECOND)")
	live.await(`{"total":4}`, 1)
	assert.Equal(t, []string{`{"total":3}`, `{"total":4}`}, lines(live.stdout.String()))
}

func TestAQueryPastItsCapIsSuspendedAlone(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 1, env{"STATE_BYTES": "100000"})
	k.sql("CREATE TABLE greedy AS SELECT v, count(*) AS n FROM ticks GROUP BY v; CREATE TABLE modest AS SELECT count(*) AS n FROM ticks")
	rows := make([]string, 1000)
	for i := range rows {
		rows[i] = fmt.Sprint("a ", i, " 0")
	}
	k.tick(rows...)
	k.await("greedy", func(s shownState) bool {
		return s.Suspended != nil && strings.Contains(s.Suspended.Reason, "over the limit")
	})
	assert.Contains(t, k.ann.fails(1, "sql", "--sql", "SELECT * FROM greedy"), "suspended")
	k.awaitRows("SELECT * FROM modest", `{"n":1000}`)
	k.await("modest", func(s shownState) bool { return s.Suspended == nil && s.Account.StateBytes > 0 })

	k.ann.change("filter", "resume", "greedy", "--afresh")
	k.tick("a 5 1")
	k.awaitRows("SELECT * FROM greedy", `{"v":5,"n":1}`)
}

func TestRepeats(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	once := ann.addLasair("once", "objects.objectId", "objects", "", "--repeats", "once")
	changed := ann.addFilter("changed", "ztf", "SELECT objectId, ra FROM alerts", "--repeats", "changed")
	in.processJSON(jsonAlert("A", 1, 10, 0, ""), jsonAlert("A", 2, 10, 0, ""), jsonAlert("A", 3, 11, 0, ""), jsonAlert("A", 4, 10, 0, ""), jsonAlert("B", 5, 10, 0, ""))
	assert.Equal(t, []string{"1", "3", "4", "5"}, headers(s.awaitResults(changed, 4), "skysieve-alert"))
	assert.Equal(t, []string{"1", "5"}, headers(s.awaitResults(once, 2), "skysieve-alert"))
}

func TestPlainFiltersNeedNoTopicForState(t *testing.T) {
	t.Parallel()
	s := planStack(t, nil)
	s.up()
	output := s.addUser("ann").addFilter("all", "ztf", allZTF)
	s.newInput("ztf", "night", 1).process(night(t, "ztf", 3)...)
	topics, err := s.admin.ListTopics(s.deadline())
	require.NoError(t, err)
	assert.Contains(t, topics, output)
	assert.NotContains(t, topics, s.stateTopic())
	assert.NotContains(t, topics, kafka.LateTopic)
}

func TestASelfJoinSeesEachRecordOnce(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 1, nil)
	k.sql(`CREATE STREAM pairs AS SELECT a.v AS first, b.v AS second FROM ticks a JOIN ticks b WITHIN 1 MINUTE ON a.k = b.k WHERE a.v < b.v`)
	k.tick("a 1 1", "a 2 2", "b 3 3")
	k.ann.awaitUsage("pairs", tally{Seen: 3, Matched: 1, Delivered: 1})
}
