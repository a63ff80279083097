REGISTER STREAM s (k TEXT, v INT, x DOUBLE, ts TIMESTAMP) WITH (time = ts);
REGISTER STREAM t (k TEXT, d DECIMAL(9, 2), ts TIMESTAMP FORMAT 'epoch_s') WITH (time = ts, lateness = 5s);
REGISTER QUERY_ATTRIBUTE q PERIOD=5ms;
REGISTER QUERY q PAIR['5 seconds', 'k'](s, t);
REGISTER QUERY r $*g.ONSET[1 HOUR, 'k'](q);
