/* cli/console/http.h: an HTTP server with no thread of its own, for short requests with no body.
 * It belongs to one thread. */
#pragma once
#include "core/buffer.h"
#include "core/error.h"

typedef struct weir_http weir_http;

typedef enum {
    WEIR_HTTP_OK = 200,
    WEIR_HTTP_BAD_REQUEST = 400,
    WEIR_HTTP_UNAUTHORIZED = 401,
    WEIR_HTTP_FORBIDDEN = 403,
    WEIR_HTTP_NOT_FOUND = 404,
    WEIR_HTTP_WRONG_METHOD = 405,
    WEIR_HTTP_UNAVAILABLE = 503,
} weir_http_status;

typedef struct {
    const char *method, *path;
    struct MHD_Connection *connection;
    const weir_http *server;
} weir_http_request;

/* Each gives NULL if the request has no such thing. */
const char *weir_http_header(const weir_http_request *self, const char *name);
const char *weir_http_cookie(const weir_http_request *self, const char *name);
const char *weir_http_parameter(const weir_http_request *self, const char *name);

typedef struct {
    weir_http_status status;
    const char *type;
    const char *cookie; /* for Set-Cookie, or NULL */
    weir_buffer body;
} weir_http_reply;

/* The reply starts empty, with a status of 200. */
typedef void weir_http_handler(void *context, const weir_http_request *request,
                               weir_http_reply *reply);

/* Takes the listening socket, even if it fails. */
weir_http *weir_http_new(int listener, weir_http_handler *handler, void *context, weir_error *err);
void weir_http_destroy(weir_http **self_p);

/* Does what can be done. Call it again when the descriptor is readable, or at the steady time that
 * it returns. */
weir_time weir_http_serve(weir_http *self);
int weir_http_fd(const weir_http *self);
