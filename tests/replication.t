#!/bin/bash
# Subscriptions in a cluster file: their rules, their life cycle, and their commands.
# shellcheck disable=SC2317 # Functions are called through ok and wait_until.
# shellcheck source=tests/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=tests/lib/postgres.sh
. "$ROOT/tests/lib/postgres.sh"
# shellcheck source=tests/lib/replication.sh
. "$ROOT/tests/lib/replication.sh"
# shellcheck source=tests/lib/console.sh
. "$ROOT/tests/lib/console.sh"
trap 'kill_hosts; pg_clean_up; tap_clean_up' EXIT

pg_start source
pg_start target
target=$(pg_uri target)
pg_sql source <<SQL
CREATE SCHEMA sales;
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE sales.items (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), tags text[], doc jsonb,
                          raw bytea, price numeric, due timestamp, mood mood, body text);
INSERT INTO sales.items VALUES (DEFAULT, '{a,"b c"}', '{"k": [1]}', '\\x00ff', 1e50, 'infinity',
                                'low', $LONG_TEXT);
CREATE TABLE sales."Visit Log" (page text);
ALTER TABLE sales."Visit Log" REPLICA IDENTITY FULL;
INSERT INTO sales."Visit Log" VALUES ('a'), ('a'), (NULL);
CREATE TABLE sales.parts (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE sales.parts_low PARTITION OF sales.parts FOR VALUES FROM (0) TO (10);
CREATE TABLE sales.parts_rest PARTITION OF sales.parts DEFAULT;
INSERT INTO sales.parts VALUES (1, 1), (20, 2);
CREATE TABLE sales.scratch_1 (n int);
CREATE TABLE orders (id int PRIMARY KEY, total int, note text);
CREATE TABLE events (id int PRIMARY KEY, body json, done bool);
CREATE TABLE stock (id int PRIMARY KEY, n int);
CREATE TABLE tags (event int REFERENCES events ON DELETE CASCADE);
ALTER TABLE orders REPLICA IDENTITY FULL;
ALTER TABLE events REPLICA IDENTITY FULL;
INSERT INTO orders VALUES (1, 50, $LONG_TEXT), (2, 500, 'two');
INSERT INTO events VALUES (1, '{"a": 1}', true), (2, NULL, false), (13, '[]', true);
INSERT INTO stock VALUES (1, 1);
SQL
pg_sql target "CREATE TABLE archive (id int PRIMARY KEY CHECK (id <> 13), body json, done bool)"
cat >totals.cql <<'CQL'
REGISTER TABLE orders (id INT, total INT, PRIMARY KEY (id));
REGISTER QUERY sizes SELECT total > 100 AS large, COUNT(*) AS n FROM orders GROUP BY total > 100;
CQL

host="host a { address = \"$ADDRESS\"  workers = 2 }  host_timeout = \"1 minute\""
cat >cluster.conf <<CONF
$host
source shop { from = "$(pg_uri source)" }
subscription sales { table = "sales.*"  exclude_table = "sales.scratch_*"  to = "$target" }
subscription large { table = orders  filter = "total > 100"  to = "$target?table=large" }
subscription kept  { table = orders  columns = {id, total}  exclude_filter = "id = 3"
                     exclude_operations = {delete}  to = "$target?table=kept" }
subscription done  { table = events  filter = "done"  move = true  to = "$target?table=archive" }
subscription stock { manual = true  to = "$target" }
subscription filled { table = stock  manual = true  to = "sqlite:filled.db" }
subscription orders { }
group totals {
  cql = "totals.cql"  parallelism = 2
  input orders { from = "subscription:orders" }
  output sizes { to = "$target?table=sizes&key=large" }
}
CONF

sed 's/exclude_table = [^ ]*//' cluster.conf >wrong.conf
run "$WEIR" check wrong.conf
like "$status $err" '^2 .*subscription "sales".*ALTER TABLE sales.scratch_1 REPLICA IDENTITY FULL;' \
    "a subscription is checked against its source"
sed "s|$target?table=archive|$(pg_uri source)|" cluster.conf >wrong.conf
run "$WEIR" check wrong.conf
like "$status $err" '^2 .*"done" would write to public.events' "and may not write what it follows"
run "$WEIR" up
is "$status $err" "0 " "up deploys the source and its targets"

source_field() {
    query ".sources[0] | $1"
}
sales_converge() {
    converges "$1" "SELECT * FROM sales.items"
    converges "and one with no key" 'SELECT * FROM sales."Visit Log"'
}
sizes="SELECT total > 100, count(*) FROM orders GROUP BY 1"
sales_converge "a schema is loaded: a table of many types"
converges "a filter holds in the load" "SELECT * FROM orders WHERE total > 100" "TABLE large"
is "$(pg_sql source "SELECT count(*) FROM pg_replication_slots")" 1 "all share one slot"

pg_sql source <<SQL
UPDATE sales.items SET id = gen_random_uuid(), mood = 'high';
DELETE FROM sales."Visit Log" WHERE ctid = '(0,1)';
UPDATE sales."Visit Log" SET page = 'b' WHERE page IS NULL;
UPDATE sales.parts SET id = 21 - id + n;
UPDATE orders SET total = 550 - total;
INSERT INTO orders VALUES (3, 300, 'three'), (4, 400, 'four');
DELETE FROM orders WHERE id = 4;
SQL
sales_converge "its changes follow"
converges "a partitioned table is one" "TABLE sales.parts"
converges "rows move into and out of a filter" "SELECT * FROM orders WHERE total > 100" "TABLE large"
converges "a group's aggregate stays current" "$sizes" "TABLE sizes"
ok "excluded rows and operations are left out" \
    wait_until pg_gives target "TABLE kept ORDER BY id" $'1|500\n2|50\n4|400'

ok "moved rows leave the source, but for one that the target refuses" \
    wait_until pg_gives source "SELECT id FROM events ORDER BY id" $'2\n13'
ok "a foreign key that cascades from them is warned of" wait_until logged 'also deletes the rows of tags'
pg_sql source "UPDATE events SET done = true WHERE id = 2"
wait_until pg_gives source "SELECT id FROM events" 13
pg_sql source "CREATE TABLE remarks (event int REFERENCES events);
               INSERT INTO events SELECT id, NULL, true FROM generate_series(20, 26) id;
               INSERT INTO remarks VALUES (22)"
ok "a row that the source will not delete holds up no other" \
    wait_until pg_gives source "SELECT id FROM events ORDER BY id" $'13\n22'
pg_sql source "DELETE FROM remarks"
ok "and goes once it can" wait_until pg_gives source "SELECT id FROM events" 13

pg_sql source <<SQL
ALTER TABLE sales.items ADD rating int DEFAULT 3;
INSERT INTO sales.items (rating) VALUES (5);
ALTER TABLE sales."Visit Log" ADD token float DEFAULT random();
INSERT INTO sales."Visit Log" VALUES ('c');
CREATE TABLE sales.later (id int PRIMARY KEY);
INSERT INTO sales.later VALUES (1);
SQL
sales_converge "added columns are followed, with what older rows hold"
converges "and so is a new table of the schema" "TABLE sales.later"
is "$(pg_sql target "SELECT id FROM archive ORDER BY id" | xargs)" "1 2 $(echo {20..26})" \
    "the deletes of a move are not replicated"

run "$WEIR" subscription distribute stock
like "$status $err" '^1 .*has not been queued' "a step out of turn is refused"
run "$WEIR" subscription queue stock
is "$status $out" "0 subscription stock is queued" "a manual subscription is queued"
run "$WEIR" subscription queue filled
pg_sql source "INSERT INTO stock VALUES (2, 2)"
sqlite3 filled.db "CREATE TABLE stock (id INTEGER PRIMARY KEY, n); INSERT INTO stock VALUES (2, 2), (7, 7)"
run "$WEIR" subscription load stock
is "$status $out" "0 subscription stock is loaded" "then loaded"
converges "with the rows of that moment" "TABLE stock"
pg_sql source "UPDATE stock SET n = 9; INSERT INTO sales.later VALUES (2)"
converges "the others go on" "TABLE sales.later"
is "$(pg_sql target "SELECT sum(n) FROM stock")" 3 "while its changes wait"
run "$WEIR" subscription distribute stock
is "$status $out" "0 subscription stock is distributing" "and then distributed"
converges "with what was queued" "TABLE stock"
run "$WEIR" subscription distribute filled
is_filled() {
    [ "$(sqlite3 filled.db "SELECT * FROM stock" 2>/dev/null | xargs)" = "1|9 2|9 7|7" ]
}
ok "a target that was filled by other means gets the queue as upserts" wait_until is_filled

run "$WEIR" suspend distribution shop
pg_sql source "INSERT INTO sales.later VALUES (3)"
ok "with distribution suspended, the slot advances" \
    wait_until slot_has_passed "$(pg_sql source "SELECT pg_current_wal_lsn()")"
run "$WEIR" suspend capture shop
pg_sql source "INSERT INTO sales.later VALUES (4)"
is "$(source_field '"\(.capture) \(.distribution) \(.lag_bytes > 0)"')" "suspended suspended true" \
    "with capture suspended, status shows its lag"
CONSOLE=http://$ADDRESS:7403/
ok "and so does the console" wait_until says api/replication \
    '.sources[0] | .capture == "suspended" and .lag_bytes > 0'
ok "and /metrics" wait_until metric_is 'weir_source_reachable{source="shop"}' 1
is "$(pg_sql target "SELECT max(id) FROM sales.later")" 2 "the target has had neither change"
run "$WEIR" resume distribution shop
ok "what was captured is distributed" \
    wait_until pg_gives target "SELECT max(id) FROM sales.later" 3
run "$WEIR" resume capture shop
converges "and then the rest" "TABLE sales.later"

pg_sql source "ALTER TABLE sales.items DROP tags; UPDATE sales.items SET rating = 1"
complains() {
    "$WEIR" status | grep -q "$1"
}
ok "any other change of schema suspends the capture, and status says why" \
    wait_until complains 'column "tags" has been dropped.*weir subscription reset sales'
pg_sql target "ALTER TABLE sales.items DROP tags"
run "$WEIR" subscription reset sales
is "$status $out$err" "0 subscription sales is distributing" "reset loads it again"
sales_converge "in its new shape"

# The trigger holds the capture's complaint back until the reset has been ordered.
slot=$(source_field .slot)
pg_sql source <<SQL
CREATE FUNCTION lag() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
    WHILE current_query() ~ ''is suspended'' AND (SELECT max(resets) FROM $slot.subscriptions) = 1
    LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN NULL; END';
CREATE TRIGGER lag BEFORE UPDATE ON $slot.subscriptions EXECUTE FUNCTION public.lag();
ALTER TABLE sales.parts DROP n;
INSERT INTO sales.parts VALUES (5);
SQL
wait_until pg_gives source "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" 1
run "$WEIR" subscription reset sales
is "$status $err" "0 " "a complaint from before a reset does not fail it"

sed -i '/^subscription large/d' cluster.conf
echo "subscription more { table = stock  to = \"$target?table=more\" }" >>cluster.conf
run "$WEIR" deploy --drop-state
pg_sql source "INSERT INTO stock VALUES (3, 3); INSERT INTO orders VALUES (5, 5)"
converges "a subscription can be added to a source" "TABLE stock" "TABLE more"
converges "and the others go on" "$sizes" "TABLE sizes"
is "$(pg_sql target "SELECT count(*) FROM kept")" 4 "without being loaded again"

pg_sql target "DROP TABLE more; DELETE FROM sizes"
pg_sql source "INSERT INTO stock VALUES (4, 4)"
ok "status says that distribution has failed" wait_until holds '.sources[0].distribution == "failed"'
run "$WEIR" start "$(query '.groups[].name | select(test("-to-postgres"))')"
ok "a table that is made again is warned of" wait_until logged '"more" had gone'
run "$WEIR" deploy --reset totals --reset "$(query '.groups[].name | select(test("-to-postgres"))')"
converges "a reader that is reset is loaded again" "TABLE stock" "TABLE more"
converges "and so is a group's table" "$sizes" "TABLE sizes"

run "$WEIR" suspend capture shop
wait_until pg_gives source "SELECT count(pg_drop_replication_slot('$slot'))" 1
pg_sql source "SELECT pg_create_logical_replication_slot('$slot', 'pgoutput')" >/dev/null
run "$WEIR" resume capture shop
ok "a slot that is dropped and made again suspends the capture, and status says what it needs" \
    wait_until complains 'has lost changes.*once every subscription of the source has been reset'

echo "$host" >cluster.conf
run "$WEIR" deploy --drop-state
like "$status $out" '^0 .*slot weir_.* is dropped' "the slot goes with its last subscription"
ok "and so does all else" is_clean

done_with_cluster
