/* node/databases/settings.h: the options that every database output has. */
#pragma once
#include "weir.h"

typedef struct {
    const char *user, *password, *table, *schema, *handler, *move;
    bool changes, audit, history, clear, add_columns;
} weir_target_settings;

#define WEIR_TARGET_SETTING(field, kind, words)                          \
    {                                                                    \
        .name = #field, .type = WEIR_SETTING_##kind,                     \
        .offset = offsetof(weir_target_settings, field), .help = (words) \
    }

#define WEIR_TARGET_SETTINGS                                                                       \
    WEIR_TARGET_SETTING(table, TEXT, "the table; by default the query's name, or the source's"),   \
        WEIR_TARGET_SETTING(clear, FLAG, "empty the table when the output starts from nothing"),   \
        WEIR_TARGET_SETTING(add_columns, FLAG, "add the query's columns that the table lacks"),    \
        WEIR_TARGET_SETTING(audit, FLAG,                                                           \
                            "add the time, operation and transaction of each change"),             \
        WEIR_TARGET_SETTING(history, FLAG, "append every change, with those columns"),             \
        WEIR_TARGET_SETTING(handler, TEXT, "apply changes with this SQL handler, or plugin:NAME"), \
        WEIR_TARGET_SETTING(changes, FLAG, "the query is the change stream of a subscription"),    \
        WEIR_TARGET_SETTING(move, TEXT, "with changes: the source to delete committed rows from")
