/* node/replication/change.h: the change stream, in which one database's transactions travel. It
 * has the same six columns whatever the tables, so one stream carries them all in commit order, and
 * passes through the engine, links and logs with no state. Plain values and pure functions.
 *
 * A row is one line of PostgreSQL's COPY text, without its line end: fields parted by tabs, with
 * backslash escapes, and \N for NULL. \U stands for a value that an update left as it was and the
 * source did not send. Values are spelled as PostgreSQL does with DateStyle ISO, in UTC. */
#pragma once
#include "core/arena.h"
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"

typedef enum {
    WEIR_CHANGE_SUBSCRIPTION, /* VARCHAR */
    WEIR_CHANGE_TABLE,        /* VARCHAR: SCHEMA.TABLE, unquoted */
    WEIR_CHANGE_OPERATION,    /* VARCHAR: the name of a weir_change_op */
    WEIR_CHANGE_TRANSACTION,  /* BIGINT: the source's number for it, or NULL in a load */
    WEIR_CHANGE_NEW,          /* VARCHAR: a row, or NULL */
    WEIR_CHANGE_OLD,          /* VARCHAR: a row as wide, with the key filled; with no key, all */
    WEIR_CHANGE_COLUMNS,
} weir_change_column;

extern const weir_schema weir_change_schema;

typedef enum {
    /* NEW is a shape. One comes before a table's first row, and again when columns are added at its
     * end or it is loaded again. It is not repeated after a restart, so a target stores it. */
    WEIR_CHANGE_DESCRIBE,
    WEIR_CHANGE_INSERT,   /* NEW */
    WEIR_CHANGE_UPDATE,   /* NEW, and OLD if the key has changed or there is none */
    WEIR_CHANGE_DELETE,   /* OLD; the row may be missing */
    WEIR_CHANGE_UPSERT,   /* NEW, with no OLD. One with a \U does nothing if the row is missing. */
    WEIR_CHANGE_TRUNCATE, /* every row goes */
    WEIR_CHANGE_REPLACE,  /* NEW: a row of a load, whose key is not in use */
} weir_change_op;

const char *weir_change_op_name(weir_change_op op);
bool weir_change_op_parse(weir_text name, weir_change_op *out);

/* Takes the first field off a row, still escaped. After the last, `rest->bytes` is NULL. */
weir_text weir_row_next(weir_text *rest);
static inline bool weir_field_is_null(weir_text field)
{
    return field.size == 2 && field.bytes[0] == '\\' && field.bytes[1] == 'N';
}
static inline bool weir_field_is_unchanged(weir_text field)
{
    return field.size == 2 && field.bytes[0] == '\\' && field.bytes[1] == 'U';
}
/* Whether it has no field that is unchanged. */
bool weir_row_is_whole(weir_text row);
/* Writes a field's value, which is no longer than the field, and returns its size. */
size_t weir_field_unescape(weir_text field, char *out);
/* The value of a field that is not NULL: the field itself, or else a copy in the arena. */
weir_text weir_field_value(weir_arena *arena, weir_text field);
/* Appends a value as a field. */
void weir_field_escape(weir_text value, weir_buffer *out);
/* The same two for strings, of which NULL is NULL. */
const char *weir_field_string(weir_arena *arena, weir_text field);
void weir_field_put_string(const char *text, weir_buffer *out);

typedef struct {
    const char *name;
    const char *type; /* as SQL spells it, such as numeric(10,2); text for a type of the user's */
    bool is_key;
    const char *fill; /* what rows from before it was added hold, or NULL for NULL */
} weir_shape_column;
typedef WEIR_LIST(weir_shape_column) weir_shape;

void weir_shape_encode(const weir_shape *shape, weir_buffer *out);
/* The result lies in the arena. Types are checked to be fit to put into SQL as they are. */
bool weir_shape_decode(weir_arena *arena, weir_text row, weir_shape *out, weir_error *err);
