package e2e

import (
	"encoding/hex"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// readFramedAvro prints each line's key and value, which are in hexadecimal, as fastavro reads them with a registry's schemas.
const readFramedAvro = `
import fastavro, io, json, sys, urllib.request
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
def read(data):
    if not data:
        return None
    assert data[0] == 0
    answer = json.load(direct.open(f"{sys.argv[1]}/schemas/ids/{int.from_bytes(data[1:5], 'big')}"))
    return fastavro.schemaless_reader(io.BytesIO(data[5:]), json.loads(answer["schema"]))
for line in sys.stdin:
    print(json.dumps([read(bytes.fromhex(part)) for part in line.split(",")], default=str))
`

func TestADatabasesChangesAreWrittenToTopicsInOtherFormats(t *testing.T) {
	t.Parallel()
	registry := srfake.New()
	t.Cleanup(registry.Close)
	s := newStack(t, env{"STREAM_SCHEMAS": registry.URL()})
	changes := s.newInput("targets", "changes", 1)
	avro, csv, canal := s.newInput("targets", "avro", 1).name, s.newInput("targets", "csv", 1).name, s.newInput("targets", "canal", 1).name
	admin := s.addUser("ada", "--admin")
	admin.change("sql", "--sql", fmt.Sprintf(`
		CREATE TABLE targets (id INT PRIMARY KEY, mag DECIMAL(4, 2)) WITH ('topic' = '%s', 'format' = 'debezium-json');
		CREATE TABLE as_avro (id INT PRIMARY KEY, mag DECIMAL(4, 2)) WITH ('topic' = '%s', 'format' = 'avro-confluent', 'key.format' = 'avro-confluent');
		CREATE TABLE as_csv (id INT PRIMARY KEY, mag DECIMAL(4, 2)) WITH ('topic' = '%s', 'format' = 'csv');
		CREATE TABLE as_canal (id INT, mag DECIMAL(4, 2)) WITH ('topic' = '%s', 'format' = 'canal-json');
		CREATE MATERIALIZED VIEW read_back AS SELECT id FROM as_avro;
		INSERT INTO as_avro VALUES (9, 1.5);
		INSERT INTO as_avro SELECT * FROM targets;
		INSERT INTO as_csv SELECT * FROM targets;
		INSERT INTO as_canal SELECT * FROM targets;`, changes.name, avro, csv, canal))
	assert.True(t, registry.SubjectExists(avro+"-key") && registry.SubjectExists(avro+"-value"))

	key := []byte(`{"id":1}`)
	changes.produce(&kgo.Record{Key: key, Value: []byte(`{"op":"c","after":{"id":1,"mag":"18.5"}}`)})
	// A query begins with the rows that the table has by then. It sees each change only from there on.
	s.awaitResults(csv, 1)
	s.awaitResults(canal, 1)
	eventually(t, func() error { return want(len(s.records(avro)) == 2, "the first change in Avro") })
	changes.produce(
		&kgo.Record{Key: key, Value: []byte(`{"op":"u","before":{"id":1},"after":{"id":2,"mag":"-0.25"}}`)},
		&kgo.Record{Key: key},
	)
	written := each(s.awaitResults(csv, 3), func(m message) string { return m.key + "=" + m.value })
	assert.Equal(t, []string{"1=1,18.50", "1=", "2=2,-0.25"}, written)
	toCSV := regexp.MustCompile(`into_as_csv_\w+`).FindString(admin.ok("filter", "list"))
	assert.Contains(t, admin.fails(2, "sql", "--sql", "SELECT * FROM "+toCSV), "only fills as_csv")
	assert.Contains(t, admin.fails(2, "filter", "matches", toCSV), "in the format csv")
	assert.Equal(t, []string{
		`{"data":[{"id":1,"mag":18.50}],"type":"INSERT"}`, `{"data":[{"id":1,"mag":18.50}],"type":"DELETE"}`,
		`{"data":[{"id":2,"mag":-0.25}],"type":"INSERT"}`,
	}, values(s.awaitResults(canal, 3)))

	var records []message
	eventually(t, func() error {
		records = s.records(avro)
		return want(len(records) == 4, "four records in Avro, and not %d", len(records))
	})
	assert.Equal(t, "avro", records[1].headers["skysieve-format"])
	eventually(t, func() error {
		got := slices.Sorted(slices.Values(lines(admin.ok("sql", "--sql", "SELECT id FROM read_back"))))
		return want(slices.Equal(got, []string{`{"id":2}`, `{"id":9}`}), "the Avro table to be read back, and not %v", got)
	})

	t.Run("fastavro", func(t *testing.T) {
		python := exec.CommandContext(t.Context(), switchedOn(t, "SKYSIEVE_TEST_PYTHON"), "-c", readFramedAvro, registry.URL())
		python.Stdin = strings.NewReader(strings.Join(each(records, func(m message) string {
			return hex.EncodeToString([]byte(m.key)) + "," + hex.EncodeToString([]byte(m.value))
		}), "\n"))
		out, err := python.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, []string{
			`[{"id": 9}, {"id": 9, "mag": "1.50"}]`, `[{"id": 1}, {"id": 1, "mag": "18.50"}]`, `[{"id": 1}, null]`, `[{"id": 2}, {"id": 2, "mag": "-0.25"}]`,
		}, lines(string(out)))
	})
}
