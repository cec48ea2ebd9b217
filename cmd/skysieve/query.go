package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skysieve/skysieve/internal/plan"
)

// queryFlags give the SQL of a command.
type queryFlags struct {
	stream, sql, file string
}

func (q *queryFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&q.stream, "stream", "", "the stream whose tables the SQL names: ztf, lsst or a declared one")
	flags.StringVar(&q.sql, "sql", "", "the SQL, as `TEXT`")
	flags.StringVar(&q.file, "file", "", "read the SQL from `SCRIPT.sql`, or from standard input for -")
	command.MarkFlagsMutuallyExclusive("sql", "file")
}

func (q *queryFlags) given() bool { return q.sql != "" || q.file != "" }

// text returns the SQL, which must have been given.
func (q *queryFlags) text() (string, error) {
	switch {
	case q.file != "":
		return readText(q.file, plan.MaxScriptBytes)
	case q.sql == "":
		return "", usagef("give the query with --sql or --file")
	}
	return q.sql, nil
}

// readText reads a file that a person wrote, or standard input for -.
func readText(path string, limit int64) (string, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return "", usageError{err}
		}
		defer file.Close()
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return "", usageError{err}
	}
	if int64(len(text)) > limit {
		return "", usagef("%s is over the limit of %d MiB", path, limit>>20)
	}
	return string(text), nil
}
