package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// queries are those that Flink 2.3 can run, and whose rows depend on the events alone.
var queries = strings.Fields("q0 q1 q2 q3 q4 q5 q7 q8 q9 q10 q11 q15 q16 q17 q18 q19 q20 q21 q22")

// job is one of Nexmark's published queries, with its declarations.
type job struct {
	name string
	// source declares the events' table, views declares the views over it, and query declares the sink and inserts into it.
	source, views, query string
	// events is the path of the file that the source reads, and folder is where a sink may write files.
	events, folder string
}

var (
	comment = regexp.MustCompile(`--.*`)
	options = regexp.MustCompile(`(?s)WITH \(\s*'connector'.*?\);`)
)

func loadJob(shared, name, folder string) (job, error) {
	var failures []error
	read := func(file string) string {
		text, err := os.ReadFile(filepath.Join(shared, "nexmark", "queries", file+".sql"))
		failures = append(failures, err)
		return comment.ReplaceAllString(string(text), "")
	}
	j := job{name: name, source: read("ddl_kafka"), views: read("ddl_views"), query: read(name), folder: folder}
	return j, errors.Join(failures...)
}

// over returns the job for a file of events.
func (j job) over(events string) job {
	j.events = events
	return j
}

// printing returns the job with a sink that prints each change.
func (j job) printing() job {
	j.query = options.ReplaceAllLiteralString(strings.Replace(j.query, "PARTITIONED BY (dt, hm)", "", 1), "WITH ('connector' = 'print');")
	return j
}

// script returns the job's SQL. Its source is a table on Kafka, in whose place skysieve can read a file.
func (j job) script() string {
	return strings.NewReplacer("${NEXMARK_TABLE}", "kafka", "${BOOTSTRAP_SERVERS}", "unused.invalid:9092", "${NEXMARK_DIR}", j.folder, "${SUBMIT_TIME}", j.name).
		Replace(j.source + j.views + j.query)
}

// statements returns the job's SQL for Flink, with a source that reads the file.
func (j job) statements() []string {
	j.source = options.ReplaceAllLiteralString(j.source, fmt.Sprintf("WITH ('connector' = 'filesystem', 'path' = 'file://%s', 'format' = 'json');", j.events))
	return slices.DeleteFunc(strings.Split(j.script(), ";"), func(s string) bool { return strings.TrimSpace(s) == "" })
}
