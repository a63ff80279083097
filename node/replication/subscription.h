/* node/replication/subscription.h: what is wanted of a source database, and how that travels in the
 * URI of its one capture. Plain values that lie in an arena. */
#pragma once
#include "core/options.h"
#include "core/types.h"
#include "node/cql/input.h"

/* Bits for the kinds of change. */
enum {
    WEIR_TAKES_INSERTS = 1,
    WEIR_TAKES_UPDATES = 2,
    WEIR_TAKES_DELETES = 4,
    WEIR_TAKES_TRUNCATES = 8,
    WEIR_TAKES_ALL = 15,
};

typedef struct {
    const char *name;
    weir_strings tables, excluded; /* names, or patterns with * and ? */
    weir_strings columns;          /* with none, all that the table has or gains */
    weir_strings key;              /* with none, the table's own */
    const char *filter;            /* in the source's SQL, or NULL */
    unsigned operations;
    const char *destination; /* changes when its rows go somewhere new; or NULL */

    /* It feeds a declared table or stream: `key` is that one's even if it is empty, and these are
     * the weir_type_kinds of `columns`, or WEIR_TYPE_NULL where a FORMAT reads any. */
    bool declared;
    WEIR_LIST(weir_type_kind) kinds;

    bool moves;
    bool manual; /* it takes each step of its life when it is told to */
    bool pushes; /* the source may be asked to leave out columns and rows */
} weir_subscription_spec;
typedef WEIR_LIST(weir_subscription_spec) weir_subscription_specs;

/* Reads the names of operations, such as insert, and returns their bits. */
bool weir_operations_parse(const weir_strings *names, unsigned *out, weir_error *err);
/* Whether it needs to know which row a change is about. */
bool weir_subscription_needs_identity(const weir_subscription_spec *self);
/* Whether its target keeps rows that have gone from the source, so that a load must not empty it.
 */
bool weir_subscription_archives(const weir_subscription_spec *self);
bool weir_table_is_pattern(const char *table);
/* The names in a list with commas between, or none for NULL. A name keeps its quotes. */
weir_strings weir_names_split(weir_arena *arena, const char *list);

/* Makes it give the columns of a declared table or stream. */
bool weir_subscription_declare(weir_subscription_spec *self, weir_arena *arena,
                               const weir_input *input, weir_error *err);

/* What its records carry as their subscription. That of a declared one shows its columns, so that
 * while a declaration is being changed, no reader takes rows that are laid out for another. */
const char *weir_subscription_label(weir_arena *arena, const weir_subscription_spec *self);
/* Differs if a table that was loaded under one would have to be loaded again under the other. */
uint64_t weir_subscription_fingerprint(const weir_subscription_spec *self);

const char *weir_subscriptions_encode(weir_arena *arena, const weir_subscription_specs *list);
bool weir_subscriptions_decode(weir_arena *arena, const char *text, weir_subscription_specs *out,
                               weir_error *err);
