/* paced BROKER STREAM SECONDS [QUERY RATE STEP_US]: publishes tuples of four BIGINTs, for
 * benchmarks.
 *
 * With no query it publishes as fast as it can, and prints the durable tuples a second. With one it
 * keeps to the rate, and prints the median, the 99th percentile and the worst of the milliseconds
 * from when each tuple was due to be sent, which is its second column, until the query gave it. It
 * sends what is due at each step, and the wait for that is counted too. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/system.h"
#include "core/time.h"
#include "weir.h"

enum { COLUMNS = 4, MOST_A_SEND = 2048, KEYS = 10007 };

typedef struct {
    weir_subscriber *subscriber;
    int64_t *waits_ns;
    size_t count, wanted;
} listener;

static _Thread_local weir_failure failure;

static void must(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", failure.message);
        exit(1);
    }
}

static weir_client *connect_to(const char *broker)
{
    weir_client *client = weir_client_open(&(weir_client_options){.brokers = broker}, &failure);
    must(client);
    return client;
}

static void send_some(weir_publisher *publisher, int64_t first, int64_t count, weir_time start,
                      int64_t gap_ns)
{
    static weir_datum values[MOST_A_SEND][COLUMNS];
    for (int64_t i = 0; i < count; i++) {
        values[i][0].integer = (first + i) % KEYS;
        values[i][1].integer = start + (first + i) * gap_ns;
        values[i][2].integer = values[i][3].integer = first + i;
    }
    must(weir_publisher_send(publisher, values[0], (size_t)count, &failure));
}

static void flood(weir_publisher *publisher, int64_t seconds)
{
    weir_time start = weir_steady_time();
    int64_t sent = 0;
    for (; weir_steady_time() < start + seconds * WEIR_SECOND; sent += MOST_A_SEND)
        send_some(publisher, sent, MOST_A_SEND, start, 0);
    must(weir_publisher_commit(publisher, &failure));
    printf("%.0f\n", (double)sent * 1e9 / (double)(weir_steady_time() - start));
}

static bool note_waits(void *context, const weir_news *news)
{
    listener *self = context;
    weir_time now = weir_steady_time();
    for (size_t row = 0; row < news->count && self->count < self->wanted; row++)
        self->waits_ns[self->count++] = now - news->columns[2].integers[row];
    return self->count < self->wanted;
}

static void *listen_to_all(void *context)
{
    must(weir_subscriber_run(((listener *)context)->subscriber, note_waits, context, &failure));
    return NULL;
}

static int compare_waits(const void *a, const void *b)
{
    return WEIR_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The first second warms up, and is left out. */
static void print_waits(listener *self, size_t rate)
{
    int64_t *waits = self->waits_ns + rate;
    size_t count = self->count - rate;
    qsort(waits, count, sizeof *waits, compare_waits);
    int64_t median = waits[count / 2], high = waits[count * 99 / 100], worst = waits[count - 1];
    printf("%.2f %.2f %.2f\n", (double)median / 1e6, (double)high / 1e6, (double)worst / 1e6);
}

static void pace(weir_publisher *publisher, weir_subscriber *subscriber, int64_t seconds,
                 int64_t rate, int64_t step_ns)
{
    int64_t total = (seconds + 1) * rate, gap_ns = WEIR_SECOND / rate;
    listener heard = {subscriber, weir_alloc((size_t)total * sizeof(int64_t)), 0, (size_t)total};
    pthread_t thread;
    WEIR_ASSERT(pthread_create(&thread, NULL, listen_to_all, &heard) == 0);
    weir_time start = weir_steady_time();
    for (int64_t sent = 0, due; sent < total; sent += due) {
        weir_time now = weir_steady_time();
        due = WEIR_MIN(WEIR_MIN((now - start) / gap_ns + 1, total) - sent, (int64_t)MOST_A_SEND);
        if (due > 0)
            send_some(publisher, sent, due, start, gap_ns);
        if (due < MOST_A_SEND)
            weir_sleep(NULL, 0, now + step_ns);
    }
    must(weir_publisher_commit(publisher, &failure));
    pthread_join(thread, NULL);
    WEIR_ASSERT(heard.count == heard.wanted);
    print_waits(&heard, (size_t)rate);
    free(heard.waits_ns);
}

int main(int count, char **arguments)
{
    if (count != 4 && count != 7)
        return 2;
    int64_t seconds = strtol(arguments[3], NULL, 10);
    weir_client *sending = connect_to(arguments[1]), *receiving = connect_to(arguments[1]);
    weir_publisher *publisher = weir_publisher_open(sending, arguments[2], &failure);
    must(publisher);
    if (count == 4) {
        flood(publisher, seconds);
    } else {
        weir_subscriber *subscriber =
            weir_subscriber_open(receiving, arguments[4], WEIR_FROM_NOW, &failure);
        must(subscriber);
        pace(publisher, subscriber, seconds, strtol(arguments[5], NULL, 10),
             strtol(arguments[6], NULL, 10) * WEIR_MICROSECOND);
        weir_subscriber_close(&subscriber);
    }
    must(weir_publisher_close(&publisher, &failure));
    weir_client_close(&sending);
    weir_client_close(&receiving);
    return 0;
}
