-- Both example functions, on the positions that delivery vans report. After `make`:
--
--   build/weir run examples/functions/vans.cql --input positions=examples/functions/positions.csv \
--       --output far=far.csv --output lost=lost.csv

REGISTER FUNCTION distance_km (DOUBLE, DOUBLE, DOUBLE, DOUBLE) RETURNS DOUBLE
  FROM '../../build/examples/distance.so';
REGISTER STREAM FUNCTION silence RETURNS (van VARCHAR, last_heard TIMESTAMP)
  FROM '../../build/examples/silence.so';

REGISTER STREAM positions (ts TIMESTAMP, van VARCHAR, lat DOUBLE, lon DOUBLE) WITH (time = ts);

-- Vans that are more than 20 km from the depot.
REGISTER QUERY far
  SELECT van, ROUND(distance_km(lat, lon, 52.52, 13.40), 1) AS km FROM positions
  WHERE distance_km(lat, lon, 52.52, 13.40) > 20;

-- Vans that have not reported for ten minutes.
REGISTER QUERY lost silence['10 minutes', 'van'](positions);
