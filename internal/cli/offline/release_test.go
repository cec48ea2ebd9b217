package offline_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/cli/offline"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/dialect"
	"github.com/skysieve/skysieve/internal/store/source"
)

// testdata/release/README.md explains these tests and their flags.
var (
	releaseDriver = flag.String("release", "", "ask this program, from scripts/release-driver, in place of the recorded answers")
	releaseSeed   = flag.Uint64("seed", 1, "the seed of the generated queries")
	releaseCases  = flag.Int("cases", 1500, "how many queries to generate")
	recordRelease = flag.Bool("record", false, "with -release, replace the recorded answers")
)

const (
	releaseFolder   = "../../../testdata/release/"
	recordedAnswers = releaseFolder + "answers.jsonl.gz"
)

// answer is what the release made of a question.
type answer struct {
	Refused string
	// Shapes has the shape of each graph, and Failures counts the rows on which a query failed.
	Shapes   []string
	Rows     []string
	Failures int
	// Checkpoint is the state after the inputs in the folder before, and Resumed has the rows that followed it.
	Checkpoint []byte
	Resumed    []string
}

type releasedCase struct {
	Question question
	Answer   answer
}

func TestReleasedQueriesKeepTheirRowsAndTheirState(t *testing.T) {
	var cases []releasedCase
	if *releaseDriver == "" {
		cases = readCases(t)
	} else {
		cases = askRelease(t, append(knownQuestions(t), generatedQuestions(t)...))
	}
	if *recordRelease {
		writeCases(t, cases)
	}
	corrected, resumed := 0, 0
	for _, c := range cases {
		q, want := c.Question, c.Answer
		job, err := newJob(t, q)
		if !assert.NoError(t, err, "the release accepts %s", q.SQL) {
			continue
		}
		if !slices.Equal(want.Shapes, shapesOf(job)) {
			assert.True(t, hasCorrectedPlan(job), "%s\nrelease: %s\nnow:     %s", q.SQL, want.Shapes, shapesOf(job))
			corrected++
			continue
		}
		rows, failures := runBothHalves(t, job)
		if problem := difference(want.Rows, rows); problem != "" || failures != want.Failures {
			assert.True(t, hasCorrectedForm(q, job), "%s\n%s\n%d failures, and %d in the release", q.SQL, problem, failures, want.Failures)
			corrected++
			continue
		}
		if want.Checkpoint != nil {
			problem := difference(want.Resumed, resume(t, q, want.Checkpoint))
			assert.True(t, problem == "" || hasCorrectedForm(q, job), "after the release's checkpoint: %s\n%s", q.SQL, problem)
			resumed++
		}
	}
	t.Logf("of %d queries, %d were resumed from the release's state, and %d have a corrected meaning", len(cases), resumed, corrected)
	assert.Greater(t, resumed, len(cases)/4)
	assert.Less(t, corrected, len(cases)/20)
}

// newJob compiles a question.
func newJob(t testing.TB, q question) (*offline.Job, error) {
	sources, err := source.Open(&config.Config{BatchSize: 1000, BatchBytes: 1 << 30, QueryTimeout: time.Minute, StateBytes: 1 << 26}, nil, nil)
	require.NoError(t, err)
	scope, err := sources.Scope()
	require.NoError(t, err)
	scope.Default = q.Stream
	job := offline.NewJob(scope)
	if q.Dialect != "" {
		return job, job.Add("", q.definition())
	}
	if q.Declared {
		declarations, err := os.ReadFile(releaseFolder + "sources.sql")
		require.NoError(t, err)
		q.SQL = string(declarations) + q.SQL
	}
	return job, job.AddScript(q.SQL)
}

func (q question) definition() source.Definition {
	if q.Dialect != "lasair" {
		return source.Definition{SQL: diag.Whole("", q.SQL), Dialect: q.Dialect}
	}
	selected, rest, _ := strings.Cut(q.SQL, " FROM ")
	tables, conditions, _ := strings.Cut(rest, " WHERE ")
	return source.Definition{Lasair: &dialect.Boxes{Selected: selected, Tables: tables, Conditions: conditions}}
}

func shapesOf(job *offline.Job) (shapes []string) {
	for _, plan := range job.Plans() {
		if plan.Graph != nil {
			shapes = append(shapes, plan.Graph.Shape())
		}
	}
	return shapes
}

func addInputs(job *offline.Job, folder string) {
	for _, topic := range []string{"wanted", "ztf", "lsst", "sightings", "triggers", "t"} {
		_ = job.AddInput(topic, []string{releaseFolder + folder + "/" + topic + ".jsonl"}) // It is no fault if no query reads the topic.
	}
}

func releaseOptions(rows io.Writer) offline.Options {
	clock := time.Date(2025, 3, 1, 4, 0, 0, 0, time.UTC)
	return offline.Options{Now: clock, Envelope: true, Rows: rows, Progress: io.Discard, Report: func(string) {}}
}

func runBothHalves(t testing.TB, job *offline.Job) (rows []string, failures int) {
	addInputs(job, "before")
	addInputs(job, "after")
	var out strings.Builder
	summary, err := job.Run(t.Context(), releaseOptions(&out))
	if err != nil {
		return []string{err.Error()}, 0
	}
	return resultsIn(out.String()), summary.Unanswered
}

// resume returns the rows that a query gives for the second half of the input, when it begins with the state of a checkpoint.
func resume(t *testing.T, q question, checkpoint []byte) []string {
	job, err := newJob(t, q)
	require.NoError(t, err)
	addInputs(job, "after")
	var out strings.Builder
	assert.NoError(t, job.Resume(t.Context(), releaseOptions(&out), checkpoint), q.SQL)
	return resultsIn(out.String())
}

// longID matches the id of a result. Only its start is compared, so that the recorded answers stay small.
var longID = regexp.MustCompile(`("id":"\w{4})\w+`)

func resultsIn(text string) []string { return linesOf(longID.ReplaceAllString(text, "$1")) }

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// knownQuestions returns the queries of the project's other cases, those of unusual.txt, and the manual's examples.
func knownQuestions(t *testing.T) (questions []question) {
	files, err := filepath.Glob("../../../testdata/queries/*.txt")
	require.NoError(t, err)
	for _, file := range append(files, "../../../testdata/flink/cases.txt") {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		q := question{Declared: strings.Contains(file, "flink")}
		if name := strings.TrimSuffix(filepath.Base(file), ".txt"); name == "ztf" || name == "lsst" {
			q.Stream = name
		}
		for _, section := range strings.Split(string(text), "\n== ")[1:] {
			_, rest, _ := strings.Cut(section, "\n")
			q.SQL, _, _ = strings.Cut(rest, "\n--\n")
			questions = append(questions, q)
		}
	}
	unusual, err := os.ReadFile(releaseFolder + "unusual.txt")
	require.NoError(t, err)
	for _, sql := range linesOf(string(unusual))[1:] {
		questions = append(questions, question{SQL: sql, Stream: "ztf", Declared: true})
	}
	pages, err := filepath.Glob("../../../docs/*.md")
	require.NoError(t, err)
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, block := range strings.Split(string(text), "```sql\n")[1:] {
			sql, _, _ := strings.Cut(block, "```")
			questions = append(questions, question{SQL: sql, Stream: "ztf"}, question{SQL: sql, Stream: "lsst"})
		}
	}
	return questions
}

func generatedQuestions(t *testing.T) (questions []question) {
	g := newGenerator(t, *releaseSeed)
	for range *releaseCases {
		questions = append(questions, g.question(), g.mutated())
	}
	return questions
}

// askRelease returns the questions that the release accepts, with its answers.
func askRelease(t *testing.T, questions []question) (accepted []releasedCase) {
	var in bytes.Buffer
	for _, q := range questions {
		require.NoError(t, json.NewEncoder(&in).Encode(q))
	}
	driver := exec.CommandContext(t.Context(), *releaseDriver)
	driver.Stdin, driver.Stderr = &in, os.Stderr
	out, err := driver.Output()
	require.NoError(t, err)
	answers := json.NewDecoder(bytes.NewReader(out))
	for _, q := range questions {
		c := releasedCase{Question: q}
		require.NoError(t, answers.Decode(&c.Answer))
		if a := &c.Answer; a.Refused == "" {
			a.Rows, a.Resumed = resultsIn(strings.Join(a.Rows, "\n")), resultsIn(strings.Join(a.Resumed, "\n"))
			accepted = append(accepted, c)
		}
	}
	return accepted
}

func readCases(t *testing.T) (cases []releasedCase) {
	packed, err := os.ReadFile(recordedAnswers)
	require.NoError(t, err)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	for lines := json.NewDecoder(text); lines.More(); {
		var c releasedCase
		require.NoError(t, lines.Decode(&c))
		cases = append(cases, c)
	}
	return cases
}

func writeCases(t *testing.T, cases []releasedCase) {
	var packed bytes.Buffer
	text := gzip.NewWriter(&packed)
	for _, c := range cases {
		require.NoError(t, json.NewEncoder(text).Encode(c))
	}
	require.NoError(t, text.Close())
	require.NoError(t, os.WriteFile(recordedAnswers, packed.Bytes(), 0o600))
}
