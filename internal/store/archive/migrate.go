package archive

import (
	"context"
	"database/sql"
	"fmt"
)

// Table is a part of the database's schema that has its own version. Other packages declare one to keep rows beside the objects.
//
// Its SQL must run on both databases. These do: the placeholders $1, $2 and so on, ON CONFLICT, RETURNING,
// and the types TEXT, TEXT COLLATE "C", BIGINT, DOUBLE PRECISION and BYTEA.
// SQLite leaves out any line of a migration that begins with /* postgres */.
type Table struct {
	Name string
	// Migrations are run in order, each once. The version is their number. One that has been released must never change.
	Migrations []string
	// DropObject, if set, deletes the rows of an object that is dropped. $1 is the survey's name, and $2 is the object's id.
	DropObject string
}

// View runs work in a transaction that reads a table. Work may be run more than once.
// Any error that it returns, other than sql.ErrNoRows, is taken for a failure of the database.
func (a *Archive) View(ctx context.Context, t *Table, work func(*sql.Tx) error) error {
	if err := a.migrate(ctx, t); err != nil {
		return err
	}
	return a.view(ctx, work)
}

// Update is like View, for a transaction that writes. It is committed unless work returns an error.
func (a *Archive) Update(ctx context.Context, t *Table, work func(*sql.Tx) error) error {
	if err := a.migrate(ctx, t); err != nil {
		return err
	}
	return a.update(ctx, work)
}

// Upsert writes some rows to the table that has t's name, in their order and in one transaction.
// Each column has only strings, or only int64s. No two rows may have the same key. onConflict is the statement's ON CONFLICT clause.
func (a *Archive) Upsert(ctx context.Context, t *Table, columns []string, rows [][]any, onConflict string) error {
	if len(rows) == 0 {
		return nil
	}
	into := target{table: t.Name, onConflict: onConflict}
	for i, name := range columns {
		c := column{name, integerType}
		if _, isText := rows[0][i].(string); isText {
			c.typ = textType
		}
		into.columns = append(into.columns, c)
	}
	return a.Update(ctx, t, func(tx *sql.Tx) error { return a.store.replace(ctx, tx, into, rows) })
}

func (a *Archive) migrateAll(ctx context.Context, tables []*Table) error {
	for _, t := range tables {
		if err := a.migrate(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// migrate brings a table up to date, and writes nothing if it is. Of several processes that start at once, one does the work.
func (a *Archive) migrate(ctx context.Context, t *Table) error {
	if _, done := a.migrated.Load(t.Name); done {
		return nil
	}
	var version int
	err := a.transact(ctx, readOnly, func(tx *sql.Tx) (err error) {
		version, err = a.version(ctx, tx, t)
		return err
	})
	if err == nil && version < len(t.Migrations) {
		err = a.transact(ctx, readWrite, func(tx *sql.Tx) error { return a.runMigrations(ctx, tx, t) })
	}
	if err == nil {
		a.migrated.Store(t.Name, true)
	}
	return err
}

func (a *Archive) runMigrations(ctx context.Context, tx *sql.Tx, t *Table) error {
	if err := a.store.lock(ctx, tx, "migrations"); err != nil {
		return err
	}
	version, err := a.version(ctx, tx, t)
	if err != nil {
		return err
	}
	const versions = "CREATE TABLE IF NOT EXISTS archive_versions (name TEXT PRIMARY KEY, version BIGINT NOT NULL)"
	if err := a.store.define(ctx, tx, versions); err != nil {
		return err
	}
	for ; version < len(t.Migrations); version++ {
		if err := a.store.define(ctx, tx, t.Migrations[version]); err != nil {
			return fmt.Errorf("migrate %s to version %d: %w", t.Name, version+1, err)
		}
	}
	into := target{table: "archive_versions", columns: []column{{"name", textType}, {"version", integerType}}, keys: 1}
	return a.store.replace(ctx, tx, into, [][]any{{t.Name, int64(version)}})
}

// version returns how many of a table's migrations have been run. It fails if that is more than this release has.
func (a *Archive) version(ctx context.Context, tx *sql.Tx, t *Table) (int, error) {
	exists, err := a.store.has(ctx, tx, "archive_versions")
	if err != nil || !exists {
		return 0, err
	}
	versions, err := a.storedVersions(ctx, tx, t)
	return versions[t.Name], err
}

// storedVersions returns the versions of all tables by name. It fails if one of those given is newer than this release knows.
func (a *Archive) storedVersions(ctx context.Context, tx *sql.Tx, known ...*Table) (map[string]int, error) {
	versions := map[string]int{}
	var name string
	var version int
	err := a.statement().eachRow(ctx, tx, "SELECT name, version FROM archive_versions", []any{&name, &version}, func() error {
		versions[name] = version
		return nil
	})
	for _, t := range known {
		if versions[t.Name] > len(t.Migrations) {
			return nil, fmt.Errorf("%w: the schema of %q is at version %d, and this release knows up to %d; upgrade skysieve",
				ErrNewerSchema, t.Name, versions[t.Name], len(t.Migrations))
		}
	}
	return versions, err
}
