package contest

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"github.com/skysieve/skysieve/bench/workload"
)

// MariaDB returns MEMORY tables in a database of their own. If there are several, each has a hash index on the key.
func (s *Server) MariaDB(ctx context.Context, b *Batch, filters []workload.Filter) (Engine, error) {
	s.databases++
	name := fmt.Sprint("bench", s.databases)
	d := database{
		driver: "mysql", address: s.address, clock: wallTime,
		setUp: []string{
			"CREATE DATABASE " + name + " COLLATE ascii_bin", "USE " + name,
			"SET max_heap_table_size = 1 << 30, tmp_table_size = 1 << 30",
			"SET optimizer_switch = 'subquery_cache=off'", // no subquery is asked twice about one alert
		},
		create: func(t table) string {
			columns := t.definitions("VARCHAR(16)")
			switch {
			case len(b.tables) == 1:
			case t.single:
				columns += ", PRIMARY KEY (" + workload.Key + ")"
			default:
				columns += ", KEY (" + workload.Key + ")"
			}
			return fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = MEMORY", t.Name, columns)
		},
		load: loadData,
	}
	for _, t := range b.tables {
		d.end = append(d.end, "TRUNCATE "+t.Name)
	}
	return newPeer(ctx, d, b, filters)
}

// loadData sends the rows as tab-separated text. None of the samples' texts needs an escape.
func loadData(ctx context.Context, conn *sql.Conn, t table) error {
	var text []byte
	for _, row := range t.rows {
		for _, v := range row {
			switch v := v.(type) {
			case nil:
				text = append(text, `\N`...)
			case int64:
				text = strconv.AppendInt(text, v, 10)
			case float64:
				text = strconv.AppendFloat(text, v, 'g', -1, 64)
			case string:
				text = append(text, v...)
			}
			text = append(text, '\t')
		}
		text[len(text)-1] = '\n'
	}
	mysql.RegisterReaderHandler(t.Name, func() io.Reader { return bytes.NewReader(text) })
	defer mysql.DeregisterReaderHandler(t.Name)
	_, err := conn.ExecContext(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %[1]s", t.Name))
	return err
}
