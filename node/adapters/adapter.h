/* node/adapters/adapter.h: the ways in and out. An adapter moves bytes, which formats turn into
 * tuples and back; it is one vtable and one option table, found by a URI's scheme. No call waits.
 */
#pragma once
#include "core/system.h"
#include "node/adapters/uri.h"
#include "node/formats/options.h"

typedef struct weir_endpoint weir_endpoint;

typedef struct {
    const char *scheme;
    weir_options options;
    size_t settings_size;
    /* Refuses what can be refused without opening anything. */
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
    const char *name; /* for messages: the path, `stdin` or `stdout` */
    const weir_adapter *adapter;
    void *settings;
    weir_read_options read;
    weir_write_options write;
};

bool weir_endpoint_for_input(weir_arena *arena, const char *uri, weir_endpoint *out,
                             weir_error *err);
bool weir_endpoint_for_output(weir_arena *arena, const char *uri, weir_endpoint *out,
                              weir_error *err);

extern const weir_adapter weir_file_input, weir_file_output;
