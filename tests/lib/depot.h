/* tests/lib/depot.h: three stores on real sockets and files, in the test's own thread, which plays
 * the leader, and the writer and the readers of the log `g.out`. Tuple `id` is at time id / 3. */
#pragma once
#include "cascade/link/line.h"
#include "cascade/store/store.h"
#include "tests/lib/rig.h"

enum { DEPOT_HOSTS = 3 };

typedef struct {
    char *folder, *address;
    weir_transport *transport;
    weir_store *store; /* NULL while it is down */
    bool paused;
} depot_host;

typedef struct {
    weir_line line;
    int64_t next; /* the id that it expects, or -1 for any */
    int64_t skipped;
    bool acknowledges;
} depot_reader;

typedef struct {
    depot_host hosts[DEPOT_HOSTS];
    weir_transport *transport;
    /* The holders in order, each as its digit, then "?" if it is filling or "+" if joining. */
    char holders[2 * DEPOT_HOSTS + 1];
    uint64_t epoch;
    int64_t limit_bytes;
    weir_log_policy policy;
    weir_line writer;
    int64_t written;
} depot;

int depot_set_up(void **state);
int depot_tear_down(void **state);
#define DEPOT_TEST(name) cmocka_unit_test_setup_teardown(name, depot_set_up, depot_tear_down)

void depot_start(depot *self, int host);
void depot_stop(depot *self, int host);
/* Starts a new epoch, and tells every store that is running. */
void depot_order(depot *self, const char *holders);
/* Promotes every follower that the first has levelled, and returns whether all are whole. */
bool depot_promote(depot *self);
void depot_turn(depot *self);

void depot_open_writer(depot *self, const char *retain);
/* Adds that many instants, without waiting. */
void depot_write(depot *self, int64_t instants);
bool depot_is_acknowledged(const depot *self);
/* Writes in small steps, and waits for each to be acknowledged. */
void depot_fill(depot *self, int64_t instants);

/* The name may be NULL. */
depot_reader depot_reader_new(const char *name, weir_time after);
/* Takes a turn, checks what has come, and returns false if it has been refused for good. */
bool depot_read(depot *self, depot_reader *reader, weir_error *err);
/* Checks that a new reader gets every tuple. */
void depot_expect_all(depot *self);

/* The path of a host's segment, counted from its oldest, or from its newest if negative. The
 * caller frees it. */
char *depot_segment(const depot *self, int host, int index);
/* Whether two hosts have the same files with the same bytes. */
bool depot_are_equal(const depot *self, int a, int b);
weir_log_report depot_report(const depot *self, int host);
