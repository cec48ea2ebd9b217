package archive

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"unsafe"
)

// store is what differs between SQLite and PostgreSQL. All other SQL in this package runs on both.
type store interface {
	// begin starts a transaction. One that only reads sees a single moment of the database.
	begin(ctx context.Context, mode access) (*sql.Tx, error)
	// lock waits until no other transaction holds any of the names, and holds them until this one ends.
	lock(ctx context.Context, tx *sql.Tx, names ...string) error
	// isBusy reports whether an error means that the transaction may succeed if it is tried again at once.
	isBusy(err error) bool
	// define runs statements that create or alter tables. They are written for PostgreSQL.
	define(ctx context.Context, tx *sql.Tx, statements string) error
	// has reports whether a table exists.
	has(ctx context.Context, tx *sql.Tx, table string) (bool, error)
	// in binds some texts to a statement, and returns the condition that a column has one of them.
	in(s *statement, column string, texts []string) string
	// list binds some rows to a statement, and returns them as a table named "list" for its FROM clause.
	list(s *statement, columns []column, rows [][]any) string
	// replace writes rows over those that have the same key.
	replace(ctx context.Context, tx *sql.Tx, into target, rows [][]any) error
	// size returns the bytes that are in use. It falls when rows are deleted.
	size(ctx context.Context, tx *sql.Tx) (int64, error)
	close() error
	String() string
}

// access says whether a transaction may write.
type access bool

const (
	readOnly  access = false
	readWrite access = true
)

// column is a column in the database.
type column struct{ name, typ string }

// These are the types of column.
const (
	textType    = "TEXT"
	integerType = "BIGINT"
	realType    = "DOUBLE PRECISION"
	bytesType   = "BYTEA"
)

func columnNames(columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}

// target is a table to which whole rows are written.
type target struct {
	table   string
	columns []column
	// keys is how many of the first columns are the primary key.
	keys int
	// clustered asks for the rows that were written last to be stored together.
	clustered bool
	// onConflict, if set, is the clause that says how a row is merged with the one that has its key.
	onConflict string
}

// upsert returns the statement that writes rows over those of the same key. source is a SELECT or VALUES.
func (t target) upsert(source string) string {
	insert := fmt.Sprintf("INSERT INTO %s (%s) %s ", t.table, columnNames(t.columns), source)
	if t.onConflict != "" {
		return insert + t.onConflict
	}
	var assignments []string
	for _, c := range t.columns[t.keys:] {
		assignments = append(assignments, c.name+" = excluded."+c.name)
	}
	return insert + fmt.Sprintf("ON CONFLICT (%s) DO UPDATE SET %s", columnNames(t.columns[:t.keys]), strings.Join(assignments, ", "))
}

// statement collects the parameters of one statement. No value ever goes into a statement's text.
type statement struct {
	store store
	args  []any
}

// bind adds a parameter, and returns its placeholder.
func (s *statement) bind(arg any) string {
	s.args = append(s.args, arg)
	return "$" + strconv.Itoa(len(s.args))
}

// in returns the condition that a column has one of some texts.
func (s *statement) in(name string, texts []string) string { return s.store.in(s, name, texts) }

// eachRow runs a query, and calls visit after it has scanned each row into dest.
func (s *statement) eachRow(ctx context.Context, tx *sql.Tx, query string, dest []any, visit func() error) error {
	rows, err := tx.QueryContext(ctx, query, s.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			// When SQLite has no memory for a value, it gives an empty one, and reports the true cause with the next row.
			if !rows.Next() && rows.Err() != nil {
				return rows.Err()
			}
			return err
		}
	}
	return rows.Err()
}

// blob receives the value of a column of bytes.
type blob string

// Scan keeps the driver's own slice, where database/sql would copy it. Both drivers make a new one for each value.
// If one ever reused it, every test that scans several objects would fail.
func (b *blob) Scan(src any) error {
	bytes, _ := src.([]byte) // anything else is found to be damaged when it is decoded
	*b = blob(unsafe.String(unsafe.SliceData(bytes), len(bytes)))
	return nil
}

func (a *Archive) statement() *statement { return &statement{store: a.store} }
