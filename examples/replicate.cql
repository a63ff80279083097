-- Copies tables from PostgreSQL to another database and keeps them current, with no state:
--
--   weir run replicate.cql 'postgresql://me@source/shop?table=public.*' \
--        -o 'postgresql://me@target/copy?changes=true' --state replicate.state
--
-- A stream with these columns is given the changes of any tables. See docs/replication.md.
REGISTER STREAM captured (subscription VARCHAR, source_table VARCHAR, operation VARCHAR,
                          transaction_id BIGINT, new_row VARCHAR, old_row VARCHAR);

REGISTER QUERY copy SELECT * FROM captured;
