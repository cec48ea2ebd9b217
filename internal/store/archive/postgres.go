package archive

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// sessionSettings keep every query on the index that it was written for. The planner's estimates are poor for a table
// that is growing fast, and one scan of a whole table for each page of results would take for ever.
const sessionSettings = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_mergejoin = off; SET enable_hashjoin = off; SET jit = off"

// postgresStore is a database of a PostgreSQL server.
type postgresStore struct {
	db   *sql.DB
	name string
}

func openPostgres(url string) (store, error) {
	config, err := pgx.ParseConfig(url)
	// A slash in a password ends the host, and the rest of the password would be shown as the database's name.
	if err != nil || strings.Contains(config.Database, "@") {
		return nil, errors.New("the archive's URL cannot be read: the form is postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, " +
			"any / ? # @ or % in the password must be percent-encoded, and any certificate files must exist")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	// Each statement is planned afresh. A plan that was made while a table was empty would not suit it later.
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}))
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(time.Minute)
	address := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
	return &postgresStore{db: db, name: "postgres://" + config.User + "@" + address + "/" + config.Database}, nil
}

func (s *postgresStore) begin(ctx context.Context, mode access) (*sql.Tx, error) {
	if mode == readOnly {
		return s.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	}
	// After it has waited for a lock, a transaction must see what the holder wrote.
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, err
	}
	// The server ends the transaction if its process is frozen. Its locks would otherwise hold up every other worker.
	if _, err := tx.ExecContext(ctx, "SET LOCAL idle_in_transaction_session_timeout = '30s'"); err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

// lock takes advisory locks, since an object that is new has no row to lock. They are taken in order, to rule out a deadlock.
func (s *postgresStore) lock(ctx context.Context, tx *sql.Tx, names ...string) error {
	keys := make([]int64, len(names))
	for i, name := range names {
		keys[i] = int64(hash([]byte(name)))
	}
	slices.Sort(keys)
	_, err := tx.ExecContext(ctx, "SELECT count(pg_advisory_xact_lock(key)) FROM unnest($1::bigint[]) AS key", keys)
	return err
}

func (s *postgresStore) isBusy(err error) bool {
	const deadlock, serializationFailure, noRoomForLocks = "40P01", "40001", "53200"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == deadlock || failure.Code == serializationFailure || failure.Code == noRoomForLocks)
}

func (s *postgresStore) define(ctx context.Context, tx *sql.Tx, statements string) error {
	_, err := tx.ExecContext(ctx, statements)
	return err
}

func (s *postgresStore) has(ctx context.Context, tx *sql.Tx, table string) (exists bool, err error) {
	const query = "SELECT count(*) > 0 FROM pg_class WHERE relname = $1 AND pg_table_is_visible(oid)"
	err = tx.QueryRowContext(ctx, query, table).Scan(&exists)
	return exists, err
}

func (s *postgresStore) in(into *statement, column string, texts []string) string {
	return column + " = ANY (" + into.bind(append([]string{}, texts...)) + "::text[])" // nil would be sent as NULL
}

func (s *postgresStore) list(into *statement, columns []column, rows [][]any) string {
	arrays := make([]string, len(columns))
	for i, c := range columns {
		arrays[i] = into.bind(arrayOf(rows, i, c.typ)) + "::" + c.typ + "[]"
	}
	return "unnest(" + strings.Join(arrays, ", ") + ") AS list (" + columnNames(columns) + ")"
}

// arrayOf returns one column of some rows as a slice. The driver encodes a slice of the values' own type much faster than one of any.
func arrayOf(rows [][]any, column int, typ string) any {
	switch typ {
	case textType:
		return sliceOf[string](rows, column)
	case integerType:
		return sliceOf[int64](rows, column)
	case realType:
		return sliceOf[float64](rows, column)
	}
	return sliceOf[[]byte](rows, column)
}

// sliceOf returns a column as a []T, or as a []any if it has a NULL or a value of another type.
func sliceOf[T any](rows [][]any, column int) any {
	typed := make([]T, 0, len(rows))
	for _, row := range rows {
		if v, ok := row[column].(T); ok {
			typed = append(typed, v)
		}
	}
	if len(typed) == len(rows) {
		return typed
	}
	mixed := make([]any, len(rows))
	for i, row := range rows {
		mixed[i] = row[column]
	}
	return mixed
}

// replace needs to do nothing for clustering, since PostgreSQL writes each new version of a row where there is free room.
func (s *postgresStore) replace(ctx context.Context, tx *sql.Tx, into target, rows [][]any) error {
	insert := &statement{store: s}
	query := into.upsert("SELECT * FROM " + s.list(insert, into.columns, rows))
	_, err := tx.ExecContext(ctx, query, insert.args...)
	return err
}

// size is an estimate from the rows that were written. PostgreSQL's own figure is the size of its files, which deleting does not change.
func (s *postgresStore) size(ctx context.Context, tx *sql.Tx) (bytes int64, err error) {
	err = tx.QueryRowContext(ctx, "SELECT coalesce(sum(bytes), 0)::bigint FROM archive_surveys").Scan(&bytes)
	return bytes, err
}

func (s *postgresStore) close() error { return s.db.Close() }

func (s *postgresStore) String() string { return s.name }
