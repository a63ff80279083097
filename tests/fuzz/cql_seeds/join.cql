REGISTER STREAM s (k TEXT, v INT, x DOUBLE, ts TIMESTAMP) WITH (time = ts);
REGISTER STREAM t (k TEXT, d DECIMAL(9, 2), ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts, lateness = 5s);
REGISTER QUERY q CHANGES (SELECT a.k, b.d FROM s [ROWS 2] a LEFT JOIN t [RANGE 5] b ON a.k = b.k AND a.v < b.d, s [NOW] c);
