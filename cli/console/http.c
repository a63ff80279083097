#include "cli/console/http.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/console/libmicrohttpd.h"
#include "core/system.h"
#include "core/time.h"

enum { MOST_CONNECTIONS = 256, MOST_FROM_ONE_ADDRESS = 128, IDLE_S = 20 };

struct weir_http {
    const weir_libmicrohttpd *mhd;
    struct MHD_Daemon *daemon;
    weir_http_handler *handler;
    void *context;
};

/* With these a browser runs no script but the page's own, and lets no other site read or frame an
 * answer. */
static const char *const standing_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static const char *look_up(const weir_http_request *self, enum MHD_ValueKind kind, const char *name)
{
    return self->server->mhd->lookup_connection_value(self->connection, kind, name);
}

const char *weir_http_header(const weir_http_request *self, const char *name)
{
    return look_up(self, MHD_HEADER_KIND, name);
}

const char *weir_http_cookie(const weir_http_request *self, const char *name)
{
    return look_up(self, MHD_COOKIE_KIND, name);
}

const char *weir_http_parameter(const weir_http_request *self, const char *name)
{
    return look_up(self, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result send_reply(const weir_libmicrohttpd *mhd, struct MHD_Connection *connection,
                                  const weir_http_reply *reply)
{
    struct MHD_Response *response = mhd->create_response_from_buffer(
        reply->body.size, reply->body.bytes, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < WEIR_LENGTH(standing_headers); i++)
        mhd->add_response_header(response, standing_headers[i][0], standing_headers[i][1]);
    mhd->add_response_header(response, "Content-Type", reply->type);
    if (reply->cookie)
        mhd->add_response_header(response, "Set-Cookie", reply->cookie);
    if (reply->status == WEIR_HTTP_UNAUTHORIZED)
        mhd->add_response_header(response, "WWW-Authenticate", "Bearer");
    if (reply->status == WEIR_HTTP_WRONG_METHOD)
        mhd->add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = mhd->queue_response(connection, reply->status, response);
    mhd->destroy_response(response);
    return result;
}

/* It is called once the headers have come, and again at the request's end. An answer to the first
 * call closes the connection, which is right only if that spares reading a body. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_size, void **begun)
{
    (void)version, (void)body, (void)body_size;
    weir_http *self = context;
    weir_http_request request = {method, path, connection, self};
    if (!*begun && !weir_http_header(&request, "Content-Length") &&
        !weir_http_header(&request, "Transfer-Encoding")) {
        *begun = self;
        return MHD_YES;
    }
    weir_http_reply reply = {.status = WEIR_HTTP_OK};
    self->handler(self->context, &request, &reply);
    enum MHD_Result result = send_reply(self->mhd, connection, &reply);
    weir_buffer_free(&reply.body);
    return result;
}

weir_http *weir_http_new(int listener, weir_http_handler *handler, void *context, weir_error *err)
{
    weir_http *self = weir_alloc(sizeof *self);
    *self = (weir_http){.mhd = weir_mhd(err), .handler = handler, .context = context};
    if (self->mhd) {
        self->daemon = self->mhd->start_daemon(
            MHD_USE_EPOLL, 0, NULL, NULL, on_request, self, MHD_OPTION_LISTEN_SOCKET, listener,
            MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
            MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MOST_FROM_ONE_ADDRESS,
            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S, MHD_OPTION_END);
        if (self->daemon)
            return self;
        weir_fail_errno(err, "could not start the console's server");
    } else {
        close(listener);
    }
    free(self);
    return NULL;
}

void weir_http_destroy(weir_http **self_p)
{
    if (*self_p)
        (*self_p)->mhd->stop_daemon((*self_p)->daemon);
    free(*self_p);
    *self_p = NULL;
}

weir_time weir_http_serve(weir_http *self)
{
    MHD_UNSIGNED_LONG_LONG wait_ms;
    self->mhd->run(self->daemon);
    /* At its limit of connections it stops listening, and starts again only in a later run. */
    self->mhd->run(self->daemon);
    return self->mhd->get_timeout(self->daemon, &wait_ms) == MHD_YES
               ? weir_steady_time() + (int64_t)wait_ms * WEIR_MILLISECOND
               : WEIR_TIME_MAX;
}

int weir_http_fd(const weir_http *self)
{
    return self->mhd->get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}
