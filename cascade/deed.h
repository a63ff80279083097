/* cascade/deed.h: what publishers do, checked on the way into a log, and as rows on the way out.
 *
 * A store stamps every deed with its time of arrival, so a published log is a stream like any
 * other, whose position is its time. Its readers see the published columns and two more, and a deed
 * that has no records is one row whose published columns are NULL. */
#pragma once
#include "cascade/frame.h"

enum {
    /* So that a tuple's [NOW] window has emptied before the next one comes. */
    WEIR_ARRIVAL_GAP_NS = 2,
    /* The added columns: who did what, and the time of a heartbeat. */
    WEIR_DEED_COLUMNS = 2,
    WEIR_DEED_KIND_BITS = 3,
};
#define WEIR_MOST_PUBLISHER_ID (UINT64_MAX >> (WEIR_DEED_KIND_BITS + 1))
/* Who leaves, in a reader's rows, where a log has dropped deeds: any of those may have been a
 * leave. */
#define WEIR_EVERY_PUBLISHER (UINT64_MAX >> WEIR_DEED_KIND_BITS)

/* Checks that every value is one that its column's type allows, since clients are users' code. */
bool weir_deed_check_values(const weir_batch *batch, const weir_schema *schema, weir_error *err);
bool weir_deed_check_heartbeat(weir_time time, weir_error *err);

/* Adds some rows to a tally. Logs keep these, so the checksum of given values never changes. */
weir_tally weir_deed_tally(weir_tally tally, const weir_batch *batch, size_t from, size_t count);
/* The id of the publisher with that name, which never changes either. */
uint64_t weir_deed_publisher_named(const char *name);

/* The schema that readers see, and back again. */
weir_schema weir_deed_schema(weir_arena *arena, const weir_schema *published);
weir_schema weir_deed_published_schema(const weir_schema *logged);
/* The rows that readers see, in a batch to release. `arrived` is the time of the last. */
weir_batch *weir_deed_rows(const weir_frame *deed, uint64_t publisher, weir_time arrived,
                           const weir_schema *logged);

/* Some of those rows, which one publisher sent at one time. */
typedef struct {
    weir_deed kind;
    uint64_t publisher;
    weir_time heartbeat;
    size_t count;
} weir_deed_run;
weir_deed_run weir_deed_at(const weir_batch *rows, size_t from);
