/* node/adapters/adapter.h: the ways in and out, found by a URI's scheme. Files have a weir_adapter,
 * which moves bytes on the engine's thread and never waits. Every other scheme has one of the
 * adapters of weir.h, which has a thread of its own. */
#pragma once
#include "core/system.h"
#include "node/adapters/secret.h"
#include "node/adapters/uri.h"
#include "node/formats/options.h"
#include "weir.h"

typedef struct weir_endpoint weir_endpoint;

typedef struct {
    const char *scheme;
    weir_options options;
    size_t settings_size;
    /* Refuses what can be refused without opening anything. It may be NULL. */
    bool (*check)(const weir_endpoint *endpoint, weir_error *err);
    /* Returns the connection that the others are given, and says what kind it is. */
    void *(*open)(const weir_endpoint *endpoint, weir_file_kind *kind, weir_error *err);
    /* An input has `read`, and an output `write`. */
    weir_io_result (*read)(void *self, void *bytes, size_t room, size_t *size, weir_error *err);
    weir_io_result (*write)(void *self, const void *bytes, size_t size, size_t *written,
                            weir_error *err);
    /* What to wait for after WEIR_IO_BLOCKED. */
    int (*descriptor)(const void *self);
    /* Frees the connection, even if it fails. */
    bool (*close)(void *self, weir_error *err);
} weir_adapter;

/* A URI that has been checked, with its options shared out. It lies in an arena. */
struct weir_endpoint {
    weir_uri uri;
    const char *name; /* for messages: the path, `stdin`, `stdout`, or SCHEME://ADDRESS */
    const char *file; /* the path of the file that it opens, if it names one */
    /* One of these three is set. */
    const weir_adapter *adapter;
    const weir_input_adapter *input_plugin;
    const weir_output_adapter *output_plugin;

    weir_options options; /* the adapter's table */
    void *settings;       /* with no secrets */
    weir_read_options read;
    weir_write_options write; /* with a plug-in's own format, unless the URI gives one */
    bool follow;              /* of a file that is read */

    /* The rest is for plug-ins. */
    const weir_adapter_facts *facts;
    WEIR_LIST(weir_secret) secrets;
    WEIR_LIST(weir_property) properties;
    const char *user; /* or NULL */
    struct weir_common_settings {
        const char *key;       /* of an output: columns with commas between, or NULL */
        int64_t share, shares; /* of an input: which, from 1, of how many; or 0 */
    } common;
};

bool weir_endpoint_for_input(weir_arena *arena, const char *uri, weir_endpoint *out,
                             weir_error *err);
bool weir_endpoint_for_output(weir_arena *arena, const char *uri, weir_endpoint *out,
                              weir_error *err);

/* What an output promises, if the group asks for exactly-once. */
weir_guarantee weir_endpoint_guarantee(const weir_endpoint *self);
const char *weir_guarantee_name(weir_guarantee guarantee);
/* A plug-in's table, as core reads it. It lies in the arena. */
weir_options weir_adapter_options(weir_arena *arena, const weir_adapter_facts *facts);

/* The options that Weir takes for any input that can be split, and for any output with keys. */
extern const weir_options weir_share_option_table, weir_key_option_table;

extern const weir_adapter weir_file_input, weir_file_output;
