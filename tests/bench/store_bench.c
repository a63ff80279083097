/* The store, beside what the disk does alone: durable publishing of 32-byte tuples with one holder
 * and with two, the time for a follower to take over, and a diary of 100 MB. Files go in $TMPDIR.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "cascade/client/diary.h"
#include "cascade/client/relay.h"
#include "cascade/deed.h"
#include "cascade/link/line.h"
#include "cascade/store/store.h"
#include "coordination/folder.h"
#include "core/disk.h"
#include "core/time.h"
#include "weir.h"

enum { TUPLES = 10 << 20, BATCH = 2048, COLUMNS = 4, COMMITS = 200, DIARY_BYTES = 100000000 };

static const weir_field fields[COLUMNS] = {{"a", {.kind = WEIR_TYPE_BIGINT}},
                                           {"b", {.kind = WEIR_TYPE_BIGINT}},
                                           {"c", {.kind = WEIR_TYPE_BIGINT}},
                                           {"d", {.kind = WEIR_TYPE_BIGINT}}};
static _Thread_local weir_error err;
static weir_failure failure;

typedef struct {
    char *folder;
    weir_transport *transport;
    weir_store *store;
    pthread_t thread;
    atomic_bool leaving;
} host;

static void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s%s\n", err.message, failure.message);
        exit(1);
    }
}

static double seconds_since(weir_time start)
{
    return (double)(weir_steady_time() - start) / WEIR_SECOND;
}

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static weir_transport *new_transport(void)
{
    weir_transport *made =
        weir_transport_new(&(weir_transport_options){.listen = "127.0.0.1:0"}, &err);
    check(made);
    return made;
}

static void open_host(host *self)
{
    *self = (host){.folder = weir_format("%s/weir-bench-XXXXXX",
                                         getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp"),
                   .transport = new_transport()};
    check(mkdtemp(self->folder));
    weir_store_options options = {.folder = self->folder, .takes_orders = true};
    self->store = weir_store_open(self->transport, &options, &err);
    check(self->store);
}

static void close_host(host *self)
{
    weir_store_destroy(&self->store);
    weir_transport_destroy(&self->transport);
    weir_folder_remove(self->folder, &err);
    free(self->folder);
}

static weir_log_policy keep_all(void *context, const char *log, uint64_t incarnation,
                                weir_arena *arena)
{
    (void)context, (void)log, (void)incarnation, (void)arena;
    return (weir_log_policy){0};
}

static void *serve(void *context)
{
    host *self = context;
    while (!self->leaving)
        check(weir_store_turn(self->store, weir_steady_time() + 20 * WEIR_MILLISECOND, -1, &err));
    return NULL;
}

static void start(host *hosts, size_t count, uint64_t epoch)
{
    for (size_t i = 0; i < count; i++) {
        weir_term term = {"g", epoch, i == 0, .follower_count = count - 1};
        term.followers[0].address = weir_transport_address(hosts[count - 1].transport);
        term.followers[0].standing = WEIR_HOLDER_WHOLE;
        weir_store_obey(hosts[i].store, &(weir_orders){&term, 1, epoch, 0, keep_all, NULL});
        hosts[i].leaving = false;
        check(pthread_create(&hosts[i].thread, NULL, serve, &hosts[i]) == 0);
    }
}

static void stop(host *hosts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        hosts[i].leaving = true;
        pthread_join(hosts[i].thread, NULL);
    }
}

static void turn(weir_transport *transport)
{
    weir_time now = weir_steady_time();
    if (weir_transport_poll(transport, now))
        return;
    weir_time due = weir_transport_deadline_ns(transport);
    weir_sleep(&(struct pollfd){weir_transport_fd(transport), POLLIN, 0}, 1,
               WEIR_MIN(due, now + 20 * WEIR_MILLISECOND));
}

/* As the group that it is published to would. */
static void open_log(const host *first)
{
    weir_arena *arena = weir_arena_new();
    weir_transport *transport = new_transport();
    weir_greeting own = {.stream = "g.in",
                         .incarnation = 1,
                         .after = WEIR_TIME_MAX - 1,
                         .credit_bytes = 1,
                         .has_schema = true,
                         .schema = weir_deed_schema(arena, &(weir_schema){fields, COLUMNS}),
                         .text = WEIR_STORE_PUBLISHED};
    weir_line line = {.inlet = weir_inlet_new(&own)};
    check(weir_line_dial(&line, transport, weir_transport_address(first->transport), &err));
    while (!line.greeted)
        turn(transport);
    weir_line_close(&line);
    weir_transport_destroy(&transport);
    weir_arena_destroy(&arena);
}

static weir_finding find(void *context, const char *name, weir_whereabouts *out, weir_error *why)
{
    (void)why;
    *out = (weir_whereabouts){
        name, weir_transport_address(((host *)context)->transport), 1, "...", false, 1};
    return WEIR_FOUND;
}

static void *answer_look_ups(void *context)
{
    host *self = context;
    while (!self->leaving)
        turn(self->transport);
    return NULL;
}

static void publish(const char *broker, size_t holders)
{
    static weir_datum values[BATCH * COLUMNS];
    for (size_t i = 0; i < WEIR_LENGTH(values); i++)
        values[i].integer = (int64_t)i;
    weir_client *client = weir_client_open(&(weir_client_options){.brokers = broker}, &failure);
    weir_publisher *publisher = weir_publisher_open(client, "g.in", &failure);
    check(publisher);
    weir_time began = weir_steady_time();
    for (int i = 0; i < COMMITS; i++)
        check(weir_publisher_send(publisher, values, 1, &failure) &&
              weir_publisher_commit(publisher, &failure));
    double commit = seconds_since(began) / COMMITS, cpu = cpu_seconds();
    began = weir_steady_time();
    for (int i = 0; i < TUPLES / BATCH; i++)
        check(weir_publisher_send(publisher, values, BATCH, &failure));
    check(weir_publisher_close(&publisher, &failure));
    printf(
        "%zu holder(s):  %5.1f million tuples a second, %4.0f ns of CPU each, %.2f ms a commit\n",
        holders, TUPLES / seconds_since(began) / 1e6, (cpu_seconds() - cpu) / TUPLES * 1e9,
        commit * 1e3);
    weir_client_close(&client);
}

static void time_holders(size_t count)
{
    host hosts[2], broker = {.transport = new_transport()};
    for (size_t i = 0; i < count; i++)
        open_host(&hosts[i]);
    start(hosts, count, 1);
    open_log(hosts);
    weir_relay *relay = weir_relay_new(broker.transport, &(weir_directory){find, NULL, hosts});
    check(pthread_create(&broker.thread, NULL, answer_look_ups, &broker) == 0);
    publish(weir_transport_address(broker.transport), count);
    stop(&broker, 1);
    stop(hosts, count);
    if (count == 2) {
        weir_time began = weir_steady_time();
        start(hosts + 1, 1, 2);
        open_log(hosts + 1);
        printf("taking over:  %.0f ms\n", seconds_since(began) * 1e3);
        stop(hosts + 1, 1);
    }
    weir_relay_destroy(&relay);
    weir_transport_destroy(&broker.transport);
    for (size_t i = 0; i < count; i++)
        close_host(&hosts[i]);
}

/* It syncs as often as a publisher's credit makes a store do. */
static void time_disk(void)
{
    static char bytes[4 << 20];
    host place;
    open_host(&place);
    char *path = weir_format("%s/plain", place.folder);
    weir_file *file = weir_disk_open(path, WEIR_DISK_PRIVATE, &err);
    check(file);
    weir_time began = weir_steady_time();
    int64_t at = 0;
    for (int i = 0; i < COMMITS; i++, at += 100)
        check(weir_file_write_at(file, at, bytes, 100, &err) && weir_disk_sync(file, &err));
    double sync = seconds_since(began) / COMMITS;
    for (began = weir_steady_time(); at < 32L * TUPLES; at += (int64_t)sizeof bytes)
        check(weir_file_write_at(file, at, bytes, sizeof bytes, &err) &&
              weir_disk_sync(file, &err));
    printf("disk alone:   %5.1f million tuples a second, %.2f ms a sync\n",
           TUPLES / seconds_since(began) / 1e6, sync * 1e3);
    weir_file_destroy(&file);
    free(path);
    close_host(&place);
}

static void tend(weir_diary *diary, weir_transport *transport)
{
    check(weir_diary_move(diary, &(bool){false}, &err));
    turn(transport);
    check(weir_diary_move(diary, &(bool){false}, &err));
}

static void time_diary(void)
{
    host store;
    open_host(&store);
    start(&store, 1, 1);
    weir_transport *transport = new_transport();
    weir_text entry = {weir_alloc(DIARY_BYTES), DIARY_BYTES}, read;
    for (uint64_t epoch = 1; epoch <= 2; epoch++) {
        weir_time began = weir_steady_time();
        double cpu = cpu_seconds();
        weir_diary *diary =
            weir_diary_new(transport, &(weir_diary_options){"g.#a", 1, epoch, false});
        check(weir_diary_locate(diary, weir_transport_address(store.transport), &err));
        while (!weir_diary_is_open(diary))
            tend(diary, transport);
        int64_t number = epoch == 1 ? weir_diary_append(diary, entry) : 0;
        while (epoch == 1 ? weir_diary_durable(diary) < number
                          : !weir_diary_read(diary, &number, &read))
            tend(diary, transport);
        printf("%s 100 MB of a diary:  %.0f ms, %.0f ms of CPU\n",
               epoch == 1 ? "writing" : "reading", seconds_since(began) * 1e3,
               (cpu_seconds() - cpu) * 1e3);
        weir_diary_destroy(&diary);
    }
    free((char *)entry.bytes);
    weir_transport_destroy(&transport);
    stop(&store, 1);
    close_host(&store);
}

int main(void)
{
    time_disk();
    time_holders(1);
    time_holders(2);
    time_diary();
    return 0;
}
