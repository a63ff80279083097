-- Each site's temperature, hour by hour. scripts/demo runs this.
REGISTER STREAM readings (ts TIMESTAMP FORMAT 'epoch_s', site VARCHAR, celsius DOUBLE)
  WITH (time = ts, lateness = '5 seconds');

REGISTER QUERY hourly
  SELECT site, COUNT(*) AS readings, MIN(celsius) AS low, ROUND(AVG(celsius), 2) AS mean,
         MAX(celsius) AS high
  FROM readings [RANGE 1 HOUR SLIDE 1 HOUR]
  GROUP BY site;
