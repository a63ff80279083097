REGISTER STREAM s;
REGISTER TABLE u (k TEXT FROM ('a', 'b'), n BIGINT, d DATE, PRIMARY KEY (k)) WITH (time = d, delimiter = ';');
REGISTER QUERY q SELECT s.*, n FROM s JOIN u ON s.k = u.k UNION ALL SELECT *, 0 FROM s;
