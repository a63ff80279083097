-- The first group of cluster.example.conf. It drops what a broken sensor reports.
REGISTER STREAM raw (ts TIMESTAMP, site VARCHAR, celsius DOUBLE) WITH (time = ts);

REGISTER QUERY clean
  SELECT site, celsius FROM raw WHERE ABS(celsius) < ${limit};
