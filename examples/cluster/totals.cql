-- The second group of cluster.example.conf. `clean` takes its columns and times from its link.
REGISTER STREAM clean;
REGISTER TABLE sites (site VARCHAR, region VARCHAR, PRIMARY KEY (site));

REGISTER QUERY hourly
  SELECT region, COUNT(*) AS readings, MAX(celsius) AS high
  FROM clean [RANGE 1 HOUR SLIDE 1 HOUR] JOIN sites ON clean.site = sites.site
  GROUP BY region;
