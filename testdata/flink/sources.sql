-- The sources of every case in cases.txt. The records of topic NAME are in
-- NAME.jsonl, in order of arrival; scripts/record_flink.py makes them.

CREATE TABLE sightings (
  id INT,
  object STRING,
  field INT,
  band STRING,
  mag DOUBLE,
  counts INT,
  pos ROW<ra DOUBLE, `dec` DOUBLE>,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '10' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'sightings', 'format' = 'json');

CREATE TABLE triggers (
  id INT,
  field INT,
  kind STRING,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '10' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'triggers', 'format' = 'json');
