/* cli/console/libmicrohttpd.h: that library's functions, loaded on first use. With GnuTLS behind
 * it, it would slow the start of every command, and swell every manager that nobody looks at. */
#pragma once
#include <microhttpd.h>

#include "core/error.h"

#define WEIR_MHD_FUNCTIONS(X)      \
    X(add_response_header)         \
    X(create_response_from_buffer) \
    X(destroy_response)            \
    X(get_daemon_info)             \
    X(get_timeout)                 \
    X(lookup_connection_value)     \
    X(queue_response) X(run) X(start_daemon) X(stop_daemon)

typedef struct {
#define X(name) __typeof__(MHD_##name) *(name);
    WEIR_MHD_FUNCTIONS(X)
#undef X
} weir_libmicrohttpd;

/* Any thread may call it. It fails if the library is not installed. */
const weir_libmicrohttpd *weir_mhd(weir_error *err);
