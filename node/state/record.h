/* node/state/record.h: the unit in which state is saved. A record stands until a later one of the
 * same name replaces it, or says that it is gone. docs/snapshots.md gives the bytes. */
#pragma once
#include "cascade/wire.h"

typedef struct {
    /* Its name. The key is what decides its key range. */
    int64_t owner;
    weir_text key, row;

    bool gone;
    weir_time time; /* records that have an order go by this, and then by `owner` */
    weir_text value;
} weir_record;

/* Records that have been checked, each by the address of its bytes. */
typedef WEIR_LIST(const char *) weir_records;

void weir_record_put(weir_buffer *out, const weir_record *record);
/* Checks the next record and moves past it. Returns the bytes of its name, with which it starts. */
weir_text weir_record_skip(weir_wire *in, bool *gone);
weir_record weir_record_at(const char *bytes);
void weir_records_sort(weir_records records);

/* What values, and the rest of a snapshot, are made of. A fault sticks, as in wire.h. */
void weir_save_number(weir_buffer *out, int64_t number);
void weir_save_text(weir_buffer *out, weir_text text);
void weir_save_rows(weir_buffer *out, weir_batch *batch, size_t from, size_t count);
int64_t weir_load_number(weir_wire *in);
/* A number of things that follow, and so no more than there are bytes left. */
size_t weir_load_count(weir_wire *in);
weir_text weir_load_text(weir_wire *in);
/* Appends all the rows that are left to a batch, whose columns they must have. */
void weir_load_rows(weir_wire *in, weir_batch *batch);

static inline weir_wire weir_load_from(weir_text text)
{
    return (weir_wire){.bytes = text.bytes, .size = text.size};
}
