package e2e

import (
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// python runs a program that has the real lasair package, and returns what it prints.
func python(t *testing.T, program string, args ...string) string {
	t.Helper()
	p := start(t, exec.Command(switchedOn(t, "SKYSIEVE_TEST_PYTHON"), append([]string{"-c", "import sys, lasair\n" + program}, args...)...))
	require.Zero(t, p.wait(), p.stderr.String())
	return p.stdout.String()
}

func TestLasairsClientPostsAnnotations(t *testing.T) {
	t.Parallel()
	switchedOn(t, "SKYSIEVE_TEST_PYTHON")
	s := newStack(t, nil)
	in, ann, eve := s.newInput("ztf", "night", 1), s.addUser("ann"), s.addUser("eve")
	post := func(u *user, call string) string {
		return python(t, "L = lasair.lasair_client(sys.argv[1], endpoint=sys.argv[2])\ntry:\n print(L."+call+")\nexcept lasair.LasairError as e:\n print(e.message)",
			u.token, u.env["URL"]+"/api")
	}
	out := ann.addLasair("ranked", `objects.objectId, fast.classification, fast.version, JSON_EXTRACT(fast.classdict, "$.p") AS p`, "objects, annotator:fast", "")

	const success = "{'status': 'success'}\n"
	assert.Equal(t, success, post(ann, `annotate("fast", "ZTFa", "SN & more", classdict={"p": 0.5, "q": float("nan")})`))
	s.settle() // for the new topic; annotations themselves need no waiting
	in.processJSON(twoAlerts(1)...)
	assert.Equal(t, success, post(ann, `annotate_list([{"objectId": o, "topic": "fast", "classification": "CV", "version": "2"} for o in ["ZTFa", 313637921267122191] + list(range(3000)) + ["ZTFb"]])`))
	assert.Contains(t, post(eve, `annotate("fast", "ZTFa", "forged")`), `Bad Request:{"error":"the topic fast is another user's`)
	in.processJSON(twoAlerts(3)...)

	assert.Equal(t, []string{
		`{"objectId":"ZTFa","classification":"SN & more","version":"0.1","p":"0.5"}`,
		`{"objectId":"ZTFa","classification":"CV","version":"2","p":null}`,
		`{"objectId":"ZTFb","classification":"CV","version":"2","p":null}`,
	}, withoutUTC(values(s.results(out))))
}

func TestANewWorkerHasTheNewestAnnotations(t *testing.T) {
	t.Parallel()
	s := planStack(t, nil)
	first := s.up()
	in, ann, alerts := s.newInput("lsst", "night", 1), s.addUser("ann"), night(t, "lsst", 20)
	object := only(alerts, func(a alert) bool { return a.Detections > 1 })[0]
	out := ann.addFilter("noted", "lsst", "SELECT classification, classdict FROM annotations")
	for _, class := range []string{"old", "new"} {
		status, answer := ann.call(http.MethodPost, "/api/annotatelist/",
			`{"annotations": [{"objectId": `+object.ObjectID+`, "topic": "t", "classification": "`+class+`", "classdict": {"a":[1]}}]}`)
		require.Equal(t, http.StatusOK, status, answer)
	}
	status, answer := ann.call(http.MethodPost, "/api/annotatelist/",
		`{"annotations": [{"objectId": `+object.ObjectID+`, "topic": "t", "classification": "half of a bad list"}, {"topic": "t"}]}`)
	assert.Equal(t, http.StatusBadRequest, status)
	assert.JSONEq(t, `{"error": "annotation 2: objectId is missing"}`, answer)

	first.stop(syscall.SIGTERM)
	s.up()
	in.process(object)
	assert.Equal(t, []string{`{"classification":"new","classdict":{"a":[1]}}`}, values(s.results(out)))
}

func TestLasairsConsumerReadsAChosenTopic(t *testing.T) {
	t.Parallel()
	switchedOn(t, "SKYSIEVE_TEST_PYTHON")
	s := newStack(t, nil)
	in, ann, topic := s.newInput("lsst", "night", 1), s.addUser("ann"), "lasair_2"+s.id
	alerts := only(night(t, "lsst", 12), func(a alert) bool { return a.Detections > 1 })
	file := writeFile(t, "filters.jsonl", `{"name": "My filter!", "selected": "objects.diaObjectId", "tables": "objects", "conditions": "", "payload": "lite", "topic": "`+topic+`"}`)
	ann.change("filter", "import", "--stream", "lsst", file)
	sub := ann.connect().subscribe(ann.output("My-filter"))
	in.process(alerts...)

	printed := python(t, `import json
c = lasair.lasair_consumer(sys.argv[1], sys.argv[2], sys.argv[2])
for _ in range(int(sys.argv[3])):
    row = json.loads(c.poll(timeout=60).value())
    print(*row, row["diaObjectId"], len(row["alert"]["diaSourcesList"]))
c.close()`, s.env["KAFKA_BROKERS"], topic, strconv.Itoa(len(alerts)))
	assert.Equal(t, each(alerts, func(a alert) string { return "diaObjectId UTC alert " + a.ObjectID + " " + strconv.Itoa(a.Detections) }), lines(printed))
	assert.NotContains(t, sub.next().value, "alert", "a notification has no payload")
}

func TestATopicCannotBeAnothersOrAnInput(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	ann, eve, mine, foreign := s.addUser("ann"), s.addUser("eve"), "lasair_1"+s.id, "foreign-"+s.id
	s.createTopic(foreign, 1, nil)
	s.ok("sql", "--sql", "CREATE STREAM d (x INT) WITH (kafka_topic='declared-"+s.id+"', value_format='JSON')")
	ann.addFilter("first", "ztf", allZTF, "--topic", mine)
	add := func(u *user, status int, topic string) string {
		return u.fails(status, "filter", "add", "second", "--stream", "ztf", "--sql", allZTF, "--topic", topic)
	}
	assert.Contains(t, add(ann, 1, mine), "taken")
	assert.Contains(t, add(eve, 1, strings.Replace(mine, "_", ".", 1)), "taken")
	assert.Contains(t, add(eve, 1, foreign), "exists already")
	for topic, why := range map[string]string{
		ann.output("first"): "internal", "skysieve-notices": "internal", "__consumer_offsets": "internal",
		s.topic("ztf", "night"): "an input", "declared-" + s.id: "an input", "a b": "letters",
	} {
		assert.Contains(t, add(eve, 2, topic), why)
	}
	assert.Contains(t, s.fails(2, "sql", "--sql", "CREATE STREAM spy (id INT) WITH (kafka_topic='"+mine+"', value_format='JSON')"), "cannot read results")

	ann.ok("filter", "rm", "first")
	assert.Contains(t, add(eve, 1, mine), "taken", "the old results are still there")
	ann.addFilter("again", "ztf", allZTF, "--topic", mine)
}

func TestWholeStatementsInMariaDBsDialect(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	out := ann.addFilter("m", "ztf", `SELECT 3/2 AS x FROM objects WHERE objectId = "ztfa " # a comment`, "--dialect", "mysql")
	in.processJSON(twoAlerts(1)...)
	ann.change("filter", "edit", "m", "--sql", `SELECT 5.5 % 2 AS x FROM objects WHERE objectId = "ZTFb"`)
	in.processJSON(twoAlerts(3)...)
	assert.Equal(t, []string{`{"x":1.5}`, `{"x":1.5}`}, values(s.results(out)))
	assert.Equal(t, []string{"1", "4"}, headers(s.results(out), "skysieve-alert"))

	refusal := ann.fails(2, "filter", "edit", "m", "--selected", "objects.objectId", "--tables", "objects", "--conditions", "gmag < 19 AND\n  rmgg < 19")
	assert.Contains(t, refusal, "conditions, line 2, column 3")
	assert.Contains(t, refusal, "Did you mean rmag?")
}
