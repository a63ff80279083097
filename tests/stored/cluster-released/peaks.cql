REGISTER STREAM sums;
REGISTER TABLE sites (site VARCHAR, region VARCHAR);
REGISTER QUERY peaks SELECT region, MAX(total) AS peak FROM sums [RANGE 200 SLIDE 200] JOIN sites USING (site) GROUP BY region;
