/* Makes up an online auction, as CSV, for the benchmarks.
 *
 *     auctions nexmark EVENTS           person.csv, auction.csv and bid.csv, here
 *     auctions bids ROWS KEYS HOT       bids on that many keys, HOT percent of them on one, to
 * stdout
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base.h"
#include "tests/lib/tuples.h"

#define START_MS INT64_C(1767225600000)
/* Of each 50 events, the first is a person, the next three are auctions, and the rest are bids. */
enum {
    ROUND = 50,
    AUCTIONS_A_ROUND = 3,
    EVENTS_A_MS = 10,
    OPEN_AUCTIONS = 100,
    ACTIVE_PEOPLE = 1000
};

static uint64_t chance = 1;

static int64_t below(int64_t limit)
{
    return (int64_t)tuples_roll(&chance, (uint64_t)limit);
}

#define ONE_OF(words) (words)[below((int64_t)WEIR_LENGTH(words))]

/* One of the last few ids. Often it is a favourite, which moves on every hundred. */
static int64_t recent(int64_t last, int64_t few, int64_t hot_percent)
{
    return below(100) < hot_percent ? last / 100 * 100 : last - below(WEIR_MIN(last + 1, few));
}

/* From 1 to a million, with each number of digits as likely as another. */
static int64_t price(void)
{
    int64_t limit = 10;
    for (int64_t digits = below(6); digits > 0; digits--)
        limit *= 10;
    return 1 + below(limit);
}

static const char *letters(char *out, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = (char)('a' + below(26));
    out[count] = '\0';
    return out;
}

static void write_person(FILE *out, int64_t id, int64_t time)
{
    static const char *const places[] = {"Boise,ID",  "Bend,OR", "Fresno,CA",
                                         "Tucson,AZ", "Kent,WA", "Casper,WY"};
    char name[16], extra[64];
    fprintf(out, "%" PRId64 ",%s,%s@example.org,%s,%" PRId64 ",%s\n", id, letters(name, 10), name,
            ONE_OF(places), time, letters(extra, 60));
}

static void write_auction(FILE *out, int64_t id, int64_t last_person, int64_t time)
{
    char item[24], extra[64];
    int64_t seller = recent(last_person, ACTIVE_PEOPLE, 75), category = 10 + below(5),
            reserve = price();
    int64_t expires = time + 1 + below(2 * OPEN_AUCTIONS * ROUND / AUCTIONS_A_ROUND / EVENTS_A_MS);
    fprintf(out, "%" PRId64 ",%s,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, id,
            letters(item, 20), reserve, time, expires, seller, category);
    fprintf(out, ",%s\n", letters(extra, 60));
}

static void write_bid(FILE *out, int64_t last_auction, int64_t last_person, int64_t time)
{
    static const char *const channels[] = {"web", "app", "mail", "phone"};
    char words[3][8], extra[32];
    int64_t auction = recent(last_auction, OPEN_AUCTIONS, 50),
            bidder = recent(last_person, ACTIVE_PEOPLE, 75);
    fprintf(out, "%" PRId64 ",%" PRId64 ",%" PRId64 ",", auction, bidder, price());
    int64_t partner = below(2) ? below(10000) : -1;
    if (partner < 0)
        fputs(ONE_OF(channels), out);
    else
        fprintf(out, "partner-%" PRId64, partner);
    for (size_t i = 0; i < WEIR_LENGTH(words); i++)
        letters(words[i], 3 + below(3));
    fprintf(out, ",https://example.org/%s/%s/%s/item?query=1", words[0], words[1], words[2]);
    if (partner >= 0)
        fprintf(out, "&channel_id=%" PRId64, partner);
    fprintf(out, ",%" PRId64 ",%s\n", time, letters(extra, 24));
}

static bool write_nexmark(int64_t events)
{
    FILE *people = fopen("person.csv", "we"), *auctions = fopen("auction.csv", "we"),
         *bids = fopen("bid.csv", "we");
    if (!people || !auctions || !bids)
        exit(1);
    fputs("id,name,email,city,state,ts,extra\n", people);
    fputs("id,item,reserve,ts,expires,seller,category,extra\n", auctions);
    fputs("auction,bidder,price,channel,url,ts,extra\n", bids);
    for (int64_t event = 0; event < events; event++) {
        int64_t round = event / ROUND, place = event % ROUND, time = START_MS + event / EVENTS_A_MS;
        if (place == 0)
            write_person(people, round, time);
        else if (place <= AUCTIONS_A_ROUND)
            write_auction(auctions, round * AUCTIONS_A_ROUND + place - 1, round, time);
        else
            write_bid(bids, (round + 1) * AUCTIONS_A_ROUND - 1, round, time);
    }
    return (fclose(people) | fclose(auctions) | fclose(bids)) == 0;
}

static bool write_bids(int64_t rows, int64_t keys, int64_t hot_percent)
{
    puts("auction,name,price,ts");
    for (int64_t row = 0; row < rows; row++) {
        int64_t key = 1000000 + (below(100) < hot_percent ? 0 : below(keys));
        printf("%" PRId64 ",item-%" PRId64 ",%" PRId64 ",%" PRId64 "\n", key, key, price(),
               START_MS + row / EVENTS_A_MS);
    }
    return fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
    int64_t numbers[3] = {0};
    for (int i = 2; i < argc && i < 5; i++)
        numbers[i - 2] = strtoll(argv[i], NULL, 10);
    if (argc == 3 && strcmp(argv[1], "nexmark") == 0)
        return !write_nexmark(numbers[0]);
    if (argc == 5 && strcmp(argv[1], "bids") == 0 && numbers[1] > 0)
        return !write_bids(numbers[0], numbers[1], numbers[2]);
    fputs("usage: auctions nexmark EVENTS, or auctions bids ROWS KEYS HOT\n", stderr);
    return 2;
}
