-- The Nexmark queries, numbered as in the suite that Flink's authors keep. A query whose answer
-- changes gives a row for each change. nexmark_bench.py runs them one at a time.
REGISTER STREAM person (id BIGINT, name VARCHAR, email VARCHAR, city VARCHAR, state VARCHAR,
                        ts TIMESTAMP FORMAT 'epoch_ms', extra VARCHAR) WITH (time = ts);
REGISTER STREAM auction (id BIGINT, item VARCHAR, reserve BIGINT, ts TIMESTAMP FORMAT 'epoch_ms',
                         expires TIMESTAMP FORMAT 'epoch_ms', seller BIGINT, category BIGINT,
                         extra VARCHAR) WITH (time = ts);
REGISTER STREAM bid (auction BIGINT, bidder BIGINT, price BIGINT, channel VARCHAR, url VARCHAR,
                     ts TIMESTAMP FORMAT 'epoch_ms', extra VARCHAR) WITH (time = ts);
-- The same bids, timed as they are read.
REGISTER STREAM arriving (bidder BIGINT) WITH (time = arrival);
REGISTER TABLE side (key BIGINT, value VARCHAR, PRIMARY KEY (key));

REGISTER QUERY offers
  SELECT a.id, a.item, a.seller, a.category, a.expires, b.bidder, b.price, b.ts
  FROM auction [UNBOUNDED] a JOIN bid [UNBOUNDED] b ON a.id = b.auction
  WHERE b.ts BETWEEN a.ts AND a.expires;
REGISTER QUERY finals
  SELECT id, seller, category, expires, MAX(price) AS final FROM offers
  GROUP BY id, seller, category, expires;

-- q0: pass through
REGISTER QUERY q0 SELECT auction, bidder, price, extra FROM bid;
-- q1: currency conversion
REGISTER QUERY q1 SELECT auction, bidder, price * 0.908D AS euros, extra FROM bid;
-- q2: selection
REGISTER QUERY q2 SELECT auction, price FROM bid WHERE auction % 123 = 0;
-- q3: local item suggestion
REGISTER QUERY q3
  SELECT p.name, p.city, p.state, a.id FROM auction [UNBOUNDED] a
  JOIN person [UNBOUNDED] p ON a.seller = p.id WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA');
-- q4: average price for a category
REGISTER QUERY q4 SELECT category, AVG(final) AS mean FROM finals GROUP BY category;
-- q5: hot items
REGISTER QUERY q5
  SELECT auction, COUNT(*) AS bids FROM bid [RANGE 10 SECONDS SLIDE 2 SECONDS] GROUP BY auction
  ORDER BY bids DESC LIMIT 1;
-- q6: average selling price by seller
REGISTER QUERY q6
  SELECT seller, AVG(final) AS mean
  FROM (SELECT seller, expires, final FROM finals ORDER BY expires DESC LIMIT 10 BY seller) AS last_ten
  GROUP BY seller;
-- q7: highest bid
REGISTER QUERY q7
  SELECT auction, price, bidder, extra FROM bid [RANGE 10 SECONDS SLIDE 10 SECONDS]
  ORDER BY price DESC LIMIT 1;
-- q8: monitor new users
REGISTER QUERY q8
  SELECT DISTINCT p.id, p.name FROM person [RANGE 10 SECONDS SLIDE 10 SECONDS] p
  JOIN auction [RANGE 10 SECONDS SLIDE 10 SECONDS] a ON a.seller = p.id;
-- q9: winning bids
REGISTER QUERY q9 SELECT id, item, bidder, price, ts FROM offers ORDER BY price DESC, ts LIMIT 1 BY id;
-- q10: log to files, one for each minute
REGISTER QUERY q10
  SELECT auction, bidder, price, extra, DATE(ts) AS day, STRFTIME(ts, '%H:%M') AS minute FROM bid;
-- q11: user sessions
REGISTER QUERY q11
  SELECT bidder, COUNT(*) AS bids, _start, _end FROM bid [PARTITION BY bidder SESSION 10 SECONDS]
  GROUP BY bidder;
-- q12: windows of processing time
REGISTER QUERY q12
  SELECT bidder, COUNT(*) AS bids FROM arriving [RANGE 10 SECONDS SLIDE 10 SECONDS] GROUP BY bidder;
-- q13: join with a bounded side input
REGISTER QUERY q13
  SELECT b.auction, b.bidder, b.price, s.value FROM bid b JOIN side s ON s.key = b.auction % 10000;
-- q14: calculation
REGISTER QUERY q14
  SELECT auction, bidder, price * 0.908D AS euros, extra,
         CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'day' WHEN HOUR(ts) NOT BETWEEN 7 AND 19 THEN 'night'
              ELSE 'other' END AS part_of_day,
         LENGTH(extra) - LENGTH(REPLACE(extra, 'c', '')) AS cs
  FROM bid WHERE price * 0.908D BETWEEN 10000 AND 500000;
-- q15: bidding statistics
REGISTER QUERY q15
  SELECT DATE(ts) AS day, COUNT(*) AS bids,
         COUNT(*) FILTER (WHERE price < 100) AS low_bids,
         COUNT(*) FILTER (WHERE price BETWEEN 100 AND 9999) AS middle_bids,
         COUNT(*) FILTER (WHERE price >= 10000) AS high_bids,
         COUNT(DISTINCT bidder) AS bidders,
         COUNT(DISTINCT bidder) FILTER (WHERE price < 100) AS low_bidders,
         COUNT(DISTINCT bidder) FILTER (WHERE price BETWEEN 100 AND 9999) AS middle_bidders,
         COUNT(DISTINCT bidder) FILTER (WHERE price >= 10000) AS high_bidders,
         COUNT(DISTINCT auction) AS auctions,
         COUNT(DISTINCT auction) FILTER (WHERE price < 100) AS low_auctions,
         COUNT(DISTINCT auction) FILTER (WHERE price BETWEEN 100 AND 9999) AS middle_auctions,
         COUNT(DISTINCT auction) FILTER (WHERE price >= 10000) AS high_auctions
  FROM bid [UNBOUNDED] GROUP BY DATE(ts);
-- q16: channel statistics
REGISTER QUERY q16
  SELECT channel, DATE(ts) AS day, MAX(STRFTIME(ts, '%H:%M')) AS minute, COUNT(*) AS bids,
         COUNT(*) FILTER (WHERE price < 100) AS low_bids,
         COUNT(*) FILTER (WHERE price BETWEEN 100 AND 9999) AS middle_bids,
         COUNT(*) FILTER (WHERE price >= 10000) AS high_bids,
         COUNT(DISTINCT bidder) AS bidders,
         COUNT(DISTINCT bidder) FILTER (WHERE price < 100) AS low_bidders,
         COUNT(DISTINCT bidder) FILTER (WHERE price BETWEEN 100 AND 9999) AS middle_bidders,
         COUNT(DISTINCT bidder) FILTER (WHERE price >= 10000) AS high_bidders,
         COUNT(DISTINCT auction) AS auctions,
         COUNT(DISTINCT auction) FILTER (WHERE price < 100) AS low_auctions,
         COUNT(DISTINCT auction) FILTER (WHERE price BETWEEN 100 AND 9999) AS middle_auctions,
         COUNT(DISTINCT auction) FILTER (WHERE price >= 10000) AS high_auctions
  FROM bid [UNBOUNDED] GROUP BY channel, DATE(ts);
-- q17: auction statistics
REGISTER QUERY q17
  SELECT auction, DATE(ts) AS day, COUNT(*) AS bids,
         COUNT(*) FILTER (WHERE price < 100) AS low_bids,
         COUNT(*) FILTER (WHERE price BETWEEN 100 AND 9999) AS middle_bids,
         COUNT(*) FILTER (WHERE price >= 10000) AS high_bids,
         MIN(price) AS least, MAX(price) AS most, AVG(price) AS mean, SUM(price) AS total
  FROM bid [UNBOUNDED] GROUP BY auction, DATE(ts);
-- q18: the last bid of each bidder on each auction
REGISTER QUERY q18 SELECT auction, bidder, price, channel, url, extra FROM bid [PARTITION BY bidder, auction ROWS 1];
-- q19: the top ten prices of each auction
REGISTER QUERY q19
  SELECT auction, bidder, price, channel, url, extra FROM bid [UNBOUNDED]
  ORDER BY price DESC LIMIT 10 BY auction;
-- q20: expand a bid with its auction
REGISTER QUERY q20
  SELECT b.auction, b.bidder, b.price, b.channel, b.url, a.item, a.reserve, a.expires, a.seller, a.extra
  FROM bid [UNBOUNDED] b JOIN auction [UNBOUNDED] a ON a.id = b.auction WHERE a.category = 10;
-- q21: add a channel id
REGISTER QUERY q21
  SELECT * FROM (
    SELECT auction, bidder, price, channel,
           CASE LOWER(channel) WHEN 'web' THEN '0' WHEN 'app' THEN '1' WHEN 'mail' THEN '2' WHEN 'phone' THEN '3'
                ELSE REGEXP_EXTRACT(url, '[&?]channel_id=([^&]*)', 1) END AS channel_id
    FROM bid) AS named WHERE channel_id IS NOT NULL;
-- q22: the folders of a URL
REGISTER QUERY q22
  SELECT auction, bidder, price, channel, SPLIT_PART(url, '/', 4) AS first_folder,
         SPLIT_PART(url, '/', 5) AS second_folder, SPLIT_PART(url, '/', 6) AS third_folder FROM bid;
