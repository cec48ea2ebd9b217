package contest

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/skysieve/skysieve/bench/workload"
)

// DuckDB returns DuckDB in memory, on one thread. Each lap is rolled back, since it would go on scanning rows that were deleted.
func DuckDB(ctx context.Context, b *Batch, filters []workload.Filter) (Engine, error) {
	return newPeer(ctx, database{
		driver: "duckdb", address: duckDBAddress, clock: cpuTime, grouped: true,
		begin: []string{"BEGIN"}, end: []string{"ROLLBACK"},
		create: func(t table) string { return fmt.Sprintf("CREATE TABLE %s (%s)", t.Name, t.definitions("VARCHAR")) },
		load:   appendTable,
	}, b, filters)
}

const duckDBAddress = "?threads=1&autoinstall_known_extensions=false"

func appendTable(_ context.Context, conn *sql.Conn, t table) error {
	return conn.Raw(func(raw any) error {
		appender, err := duckdb.NewAppenderFromConn(raw.(driver.Conn), "", t.Name)
		if err != nil {
			return err
		}
		values := make([]driver.Value, 1+len(t.Columns))
		for _, row := range t.rows {
			for i, v := range row {
				values[i] = v
			}
			if err := appender.AppendRow(values...); err != nil {
				return errors.Join(err, appender.Close())
			}
		}
		return appender.Close()
	})
}
