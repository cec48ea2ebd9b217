package contest

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	_ "modernc.org/sqlite" // the same SQLite as skysieve's

	"github.com/skysieve/skysieve/bench/workload"
)

// SQLite returns plain scans of real tables in memory. They are stored in the order of
// the key, so a join or a correlated subquery finds an alert's rows together.
func SQLite(ctx context.Context, b *Batch, filters []workload.Filter) (Engine, error) {
	return newPeer(ctx, database{
		driver: "sqlite", address: ":memory:", clock: cpuTime,
		setUp: []string{"PRAGMA temp_store = MEMORY"}, begin: []string{"BEGIN"}, end: []string{"ROLLBACK"},
		create: func(t table) string {
			if t.single {
				return fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s))", t.Name, t.definitions("TEXT"), workload.Key)
			}
			return fmt.Sprintf("CREATE TABLE %s (%s, place INTEGER, PRIMARY KEY (%s, place)) WITHOUT ROWID", t.Name, t.definitions("TEXT"), workload.Key)
		},
		load: insertRows,
	}, b, filters)
}

func insertRows(ctx context.Context, conn *sql.Conn, t table) error {
	blanks := "?" + strings.Repeat(", ?", len(t.Columns))
	if !t.single {
		blanks += ", ?"
	}
	insert, err := conn.PrepareContext(ctx, "INSERT INTO "+t.Name+" VALUES ("+blanks+")")
	if err != nil {
		return err
	}
	defer insert.Close()
	var args []any
	for place, row := range t.rows {
		if args = append(args[:0], row...); !t.single {
			args = append(args, int64(place))
		}
		if _, err := insert.ExecContext(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}
