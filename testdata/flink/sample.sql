-- The table of every expression in expressions.txt. Its one row is in sample.jsonl.

CREATE TABLE sample (
  name STRING, uni STRING, blank STRING, notext STRING, words STRING, digits STRING, link STRING, doc STRING,
  n INT, neg INT, zero INT, big BIGINT, absent INT,
  x DOUBLE, debt DOUBLE, f FLOAT, d DECIMAL(10, 3), huge DECIMAL(30, 10),
  yes BOOLEAN,
  ts TIMESTAMP(3), newyear TIMESTAMP(3), ltz TIMESTAMP_LTZ(3), dt DATE, clock TIME,
  tags ARRAY<STRING>, nums ARRAY<INT>, mags ARRAY<DOUBLE>, noarray ARRAY<INT>, counts MAP<STRING, INT>,
  pos ROW<ra DOUBLE, band STRING>
) WITH ('connector' = 'kafka', 'topic' = 'sample', 'format' = 'json');
