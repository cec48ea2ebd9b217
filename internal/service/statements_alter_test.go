package service_test

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/access"
	"github.com/skysieve/skysieve/internal/store/source"
)

func TestSetReachesTheQueriesThatAreStoredAfterIt(t *testing.T) {
	in, ctx := start(t)
	require.NoError(t, exec(t, in, in.Ann, declareTicks+`; CREATE STREAM before AS SELECT v > 1 AS big FROM ticks;
		SET 'auto.offset.reset' = 'earliest'; SET booleans = true; SET dialect = 'Flink'; SET 'table.local-time-zone' = 'America/Santiago';
		SET 'table.exec.state.ttl' = '1 h'; SET 'parallelism.default' = 2; `+createTotals+`;
		CREATE STREAM plain WITH (time_zone = 'UTC', dialect = 'native') AS SELECT v > 1 AS big FROM ticks`))
	describe := func(name string) []any {
		f := in.Registry.Snapshot().Filter("ann", name)
		return []any{f.Current.Start, f.Current.Booleans, f.Current.Dialect, f.Current.TimeZone, f.Current.Retention, f.Shards()}
	}
	assert.Equal(t, []any{"", false, "", "", "", 1}, describe("before"))
	assert.Equal(t, []any{"earliest", true, "flink", "America/Santiago", "3600000 ms", 2}, describe("totals"))
	assert.Equal(t, []any{"earliest", true, "native", "", "", 2}, describe("plain"), "its own options win, and it has no state to retain")

	edited := change(t, in, "plain", wire.FilterChange{Query: wire.Query{SQL: "SELECT v > 2 AS big FROM ticks"}})
	assert.Equal(t, new(true), edited.Booleans, "an edit keeps the settings that it does not name")
	_, err := in.Statements.Execute(ctx, in.Ann, wire.Script{SQL: "SHOW STREAMS", Set: wire.Session{"lateness": "1s"}})
	refused(t, err, access.ErrInvalid, "there is no setting")
	_, err = in.Filters.Add(ctx, in.Ann, wire.NewFilter{Name: "m", Query: wire.Query{Stream: "ztf", SQL: brightSQL, Dialect: "mysql", Booleans: new(true)}})
	assert.ErrorContains(t, err, "would do nothing in MariaDB's dialect")
}

func TestAlterChangesAQuerysSettings(t *testing.T) {
	in, _ := start(t)
	in.Exec(in.Ann, declareTicks+"; CREATE TABLE totals WITH (retention = '1 day', parallelism = 2) AS SELECT k, sum(v) AS total FROM ticks GROUP BY k")
	describe := func() []any {
		f := in.Registry.Snapshot().Filter("ann", "totals")
		return []any{f.Current.Number, f.Shards(), f.Current.Retention, strings.Contains(f.Current.SQL, "retention")}
	}
	assert.Equal(t, []any{1, 2, "", true}, describe())
	in.Exec(in.Ann, "ALTER TABLE totals SET (parallelism = 4)")
	assert.Equal(t, []any{1, 4, "", true}, describe(), "there is no new version, so the state stays")
	reply := in.Exec(in.Ann, "ALTER MATERIALIZED VIEW Totals SET ('retention' = '2 days')")
	assert.Equal(t, []any{2, 4, "2 days", false}, describe())
	assert.Contains(t, reply.Notes, "totals begins afresh, with empty state.")
	in.Exec(in.Ann, "ALTER QUERY totals RESET (retention, parallelism)")
	assert.Equal(t, []any{3, 1, "", false}, describe())

	mistaken(t, exec(t, in, in.Ann, "ALTER TABLE totals SET (kafka_topic = 'x')"), "cannot be altered")
	mistaken(t, exec(t, in, in.Ann, "ALTER TABLE totals ADD COLUMN n INT"), "those that it selects")
	mistaken(t, exec(t, in, in.Admin, "ALTER TABLE totals SET (parallelism = 2)"), "you have no stream or filter totals")
	assert.Equal(t, "There is nothing to alter.", in.Exec(in.Ann, "ALTER TABLE IF EXISTS absent RESET (retention)").Message)
}

func TestAnAlteredStreamIsCheckedAsANewOneIs(t *testing.T) {
	in, _ := start(t)
	in.Exec(in.Ann, declareTicks+";"+createTotals)
	assert.Equal(t, "Stream ticks replaced. These queries begin afresh, with empty state: totals.", in.Exec(in.Ann, "ALTER STREAM ticks ADD COLUMN tags ARRAY<STRING>").Message)
	assert.Contains(t, in.Exec(in.Ann, "DESCRIBE ticks").Rows, []string{"ticks", "tags", "ARRAY<TEXT>", ""})
	refused(t, exec(t, in, in.Ann, "ALTER STREAM ticks SET (kafka_topic = 'closed')"), access.ErrForbidden, "you may not read the topic closed")
}

func TestInsertedValuesReachTheTopic(t *testing.T) {
	in, ctx := start(t)
	in.Exec(in.Ann, declareTicks)
	refused(t, exec(t, in, in.Ann, "INSERT INTO ticks VALUES ('a', 1)"), access.ErrForbidden, "only an administrator may write")
	in.Exec(in.Admin, declareTicks)
	mistaken(t, exec(t, in, in.Admin, "INSERT INTO ticks VALUES ('lost', 1), ('b', 'many')"), "v: ")
	mistaken(t, exec(t, in, in.Admin, "INSERT INTO ztf VALUES (1)"), "not a declared stream")
	assert.Equal(t, "Inserted 2 rows into ticks.", in.Exec(in.Admin, "INSERT INTO ticks (v, k) VALUES (1, 'a'), (2 + 3, upper('b'))").Message)

	live := wire.LiveQuery{Query: wire.Query{SQL: "SELECT k, v > 1 AS big FROM ticks"}, Set: wire.Session{"start": "earliest", "booleans": "true", "retention": "1h"}}
	rows, err := in.AdHoc.Query(ctx, in.Ann, live)
	require.NoError(t, err)
	defer rows.Close()
	assert.ElementsMatch(t, []string{`{"k":"a","big":false}`, `{"k":"B","big":true}`}, readRows(t, rows, 2))
}

func TestBootstrapServersOnlyChooseAConfiguredCluster(t *testing.T) {
	// No worker reads the second cluster, so an address that this test holds is enough for it.
	gcn, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer gcn.Close()
	var settings *config.Config
	in, _ := start(t, func(cfg *config.Config) {
		cfg.Clusters = []config.Cluster{{Name: "gcn", Brokers: []string{gcn.Addr().String()}, StreamTopics: "notices"}}
		settings = cfg
	})
	own := settings.KafkaBrokers[0]
	declare := func(topic, servers string) string {
		return "CREATE OR REPLACE TABLE s (k INT) WITH ('connector' = 'kafka', 'format' = 'json', 'properties.group.id' = 'g', " +
			"'topic' = '" + topic + "', 'properties.bootstrap.servers' = '" + servers + "')"
	}
	cluster := func() string {
		d, err := source.Declaration(in.Registry.Snapshot().Stream("ann", "s"))
		require.NoError(t, err)
		return d.Cluster
	}
	reply := in.Exec(in.Ann, declare(ticksTopic, "PLAINTEXT://"+strings.Replace(own, "127.0.0.1", "LocalHost", 1)))
	require.Len(t, reply.Warnings, 1)
	assert.Contains(t, reply.Warnings[0].Message, "properties.group.id has no effect")
	assert.Empty(t, cluster())
	for _, servers := range []string{"GCN", gcn.Addr().String()} {
		in.Exec(in.Ann, declare("notices", servers))
		assert.Equal(t, "gcn", cluster())
	}
	refused(t, exec(t, in, in.Ann, declare(ticksTopic, "gcn")), access.ErrForbidden, "SKYSIEVE_CLUSTER_GCN_STREAM_TOPICS")

	for _, servers := range []string{"${BOOTSTRAP_SERVERS}", own + "," + gcn.Addr().String(), ""} {
		err := exec(t, in, in.Admin, declare(ticksTopic, servers))
		mistaken(t, err, "not a cluster that the administrator has configured")
		assert.ErrorContains(t, err, "its name: default, gcn.")
	}
}

func TestPumpsAreStoredUnderTheirNames(t *testing.T) {
	in, _ := start(t)
	in.Exec(in.Ann, declareTicks+`; CREATE OR REPLACE STREAM "DESTINATION" (k VARCHAR(4));
		CREATE OR REPLACE PUMP "STREAM_PUMP" AS INSERT INTO "DESTINATION" SELECT STREAM k FROM ticks`)
	assert.Contains(t, in.Exec(in.Ann, "SHOW STREAMS LIKE 'dest%'").Rows[0][2], "Of STREAM_PUMP, to skysieve.ann.DESTINATION")
	in.Exec(in.Ann, "DROP PUMP STREAM_PUMP")
	assert.Empty(t, filterNames(in, in.Ann))
}

func TestShowFunctions(t *testing.T) {
	in, _ := start(t)
	var names []string
	for _, row := range in.Exec(in.Ann, "SHOW FUNCTIONS").Rows {
		names = append(names, row[0])
	}
	assert.Subset(t, names, []string{"abs", "mag2flux", "nearest_source", "regexp_extract", "median"})
	assert.NotContains(t, names, "time_add", "it is hidden")
	assert.Equal(t, "mag2flux", in.Exec(in.Ann, "SHOW FUNCTIONS LIKE 'MAG_f%'").Rows[0][0])
	assert.Len(t, in.Exec(in.Ann, "DESCRIBE FUNCTION Mag2Flux").Rows, 1)
	mistaken(t, exec(t, in, in.Ann, "DESCRIBE FUNCTION mag2flx"), "mag2flux")
}
