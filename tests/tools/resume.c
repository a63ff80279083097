/* resume BROKER STREAM QUERY: takes the named clients of weir.h through their paces, and prints
 * what each step gives. The stream has a time and a number, and the query passes the number on. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "weir.h"

enum { TUPLES = 30000, AN_INSTANT = 20000 };

static weir_failure failure;

static void must(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", failure.message);
        exit(1);
    }
}

static void show(const char *step, bool ok)
{
    printf("%s: %s\n", step, ok ? "ok" : failure.message);
}

/* Sends the numbers in that range, `step` at a time. */
static bool send_range(weir_publisher *publisher, int64_t from, int64_t to, int64_t step)
{
    static weir_datum values[TUPLES][2];
    for (int64_t n = from; n < to; n++) {
        values[n][0].integer = n / AN_INSTANT * 1000000000;
        values[n][1].integer = n;
    }
    for (int64_t n = from; n < to; n += step)
        if (!weir_publisher_send(publisher, values[n], (size_t)(n + step < to ? step : to - n),
                                 &failure))
            return false;
    return true;
}

static void publish(weir_client *client, const char *stream)
{
    weir_publisher *first = weir_publisher_open_named(client, stream, "p", NULL, &failure);
    must(first && send_range(first, 0, 100, 7) && weir_publisher_commit(first, &failure));
    weir_sequence saved = weir_publisher_sequence(first);
    must(send_range(first, 100, 300, 200) && weir_publisher_commit(first, &failure));

    weir_publisher *second = weir_publisher_open_named(client, stream, "p", &saved, &failure);
    must(second);
    printf("to repeat: %" PRIu64 "\n", weir_publisher_to_repeat(second));
    show("the first", weir_publisher_close(&first, &failure));
    show("other tuples", send_range(second, 101, 400, 299));
    must(send_range(second, 100, 150, 1));
    show("an early commit", weir_publisher_commit(second, &failure));
    must(send_range(second, 150, TUPLES, 999) && weir_publisher_end(second, &failure));
    printf("sequence: %" PRIu64 "\n", weir_publisher_sequence(second).number);
    must(weir_publisher_close(&second, &failure));

    saved.number = TUPLES + 1;
    show("a later sequence", weir_publisher_open_named(client, stream, "p", &saved, &failure));
}

/* Each subscriber uses some rows, commits, and is then given more that it does not commit. */
static void subscribe(weir_client *client, const char *query)
{
    static bool seen[TUPLES];
    size_t total = 0, wanted = 1;
    for (weir_news news = {0}; !news.ended || news.count; wanted = 3 * wanted + 1) {
        weir_subscriber *reader =
            weir_subscriber_open_named(client, query, "s", WEIR_FROM_START, &failure);
        must(reader);
        size_t used, left = wanted;
        do {
            must(weir_subscriber_poll(reader, -1, &news, &failure));
            for (used = 0; used < news.count && left > 0; used++, left--) {
                int64_t n = news.columns[1].integers[used];
                total += seen[n] ? TUPLES : 1;
                seen[n] = true;
            }
        } while (left > 0 && !news.ended);
        must(weir_subscriber_commit(reader, news.count - used, &failure) &&
             weir_subscriber_poll(reader, 0, &(weir_news){0}, &failure));
        weir_subscriber_close(&reader);
    }
    printf("received once: %zu\n", total);
    show("forgetting", weir_subscriber_forget(client, query, "s", &failure));
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    weir_client *client =
        weir_client_open(&(weir_client_options){.brokers = arguments[1]}, &failure);
    must(client);
    publish(client, arguments[2]);
    subscribe(client, arguments[3]);
    weir_client_close(&client);
    return 0;
}
