/* An output adapter: draws a query's last column, which must be a BIGINT, as a bar for each row.
 *
 *     bars BROKERS GROUP.QUERY
 *
 * $WEIR_KEYS names the folder of keys, if the cluster has them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weir.h>

enum { LONGEST_BAR = 60 };

static bool draw(void *context, const weir_news *news)
{
    for (size_t row = 0; row < news->count; row++) {
        const weir_vector *column = &news->columns[*(size_t *)context];
        if (column->nulls && column->nulls[row])
            continue;
        char clock[16];
        time_t seconds = news->times[row] / 1000000000;
        strftime(clock, sizeof clock, "%H:%M:%S", gmtime_r(&seconds, &(struct tm){0}));
        printf("%s %8" PRId64 " ", clock, column->integers[row]);
        for (int64_t i = 0; i < column->integers[row] && i < LONGEST_BAR; i++)
            putchar('#');
        putchar('\n');
    }
    return fflush(stdout) == 0;
}

static bool follow(weir_subscriber *subscriber, weir_failure *failure)
{
    weir_heading heading = weir_subscriber_heading(subscriber);
    size_t last = heading.count - 1;
    if (heading.attributes[last].kind == WEIR_KIND_BIGINT)
        return weir_subscriber_run(subscriber, draw, &last, failure);
    *failure = (weir_failure){.message = "the last column is not a BIGINT"};
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: bars BROKERS GROUP.QUERY\n", stderr);
        return 2;
    }
    weir_failure failure;
    weir_client_options options = {.brokers = argv[1], .keys = getenv("WEIR_KEYS")};
    weir_client *client = weir_client_open(&options, &failure);
    weir_subscriber *subscriber =
        client ? weir_subscriber_open(client, argv[2], WEIR_FROM_START, &failure) : NULL;
    bool ok = subscriber && follow(subscriber, &failure);
    weir_subscriber_close(&subscriber);
    weir_client_close(&client);
    if (!ok)
        fprintf(stderr, "bars: %s\n", failure.message);
    return !ok;
}
