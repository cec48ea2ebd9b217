package catalog

// Dialect is a system for which SQL may have been written.
type Dialect uint8

// The dialects. Native SQL is SQLite's, with the forms of streaming SQL added.
const (
	Native Dialect = iota
	Flink
	KSQL
	MariaDB
)

func (d Dialect) String() string { return [...]string{"native", "Flink", "ksqlDB", "MariaDB"}[d] }

// Meaning says how to read SQL that systems disagree about.
type Meaning struct {
	// Dialect decides for the functions and forms that SQLite lacks.
	Dialect Dialect
	// Strict lets it decide for those that SQLite has too, such as avg and LIKE. Otherwise they keep SQLite's meaning.
	Strict bool
}
