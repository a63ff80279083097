#include "cli/console/routes.h"

#include <stdlib.h>

#include "cli/console/metrics.h"
#include "cli/console/page.h"
#include "core/system.h"
#include "core/text.h"

#define JSON_TYPE "application/json"
#define INDEX "index.html"

static int append_piece(const char *bytes, size_t size, void *body)
{
    weir_buffer_append(body, bytes, size);
    return 0;
}

/* Takes the value. */
static void give(weir_http_reply *reply, json_t *value)
{
    reply->type = JSON_TYPE;
    json_dump_callback(value, append_piece, &reply->body, JSON_COMPACT | JSON_REAL_PRECISION(9));
    weir_buffer_append(&reply->body, "\n", 1);
    json_decref(value);
}

static void refuse(weir_http_reply *reply, weir_http_status status, const weir_error *why)
{
    reply->status = status;
    give(reply, json_pack("{so so}", "error", weir_json_string(why->message), "hint",
                          weir_json_string(why->hint[0] ? why->hint : NULL)));
}

/* NULL if it has refused the request for lack of it. */
static const char *required(const weir_http_request *request, const char *name,
                            weir_http_reply *reply)
{
    const char *value = weir_http_parameter(request, name);
    weir_error err;
    if (!value && !weir_fail(&err, "%s needs ?%s=NAME", request->path, name))
        refuse(reply, WEIR_HTTP_BAD_REQUEST, &err);
    return value;
}

static void overview(weir_routes *self, const weir_http_request *request, weir_http_reply *reply)
{
    (void)request;
    json_t *all = self->scene->type->overview(self->scene);
    weir_rates_add(&self->rates, all, weir_steady_time());
    give(reply, all);
}

static void rows(weir_routes *self, const weir_http_request *request, weir_http_reply *reply)
{
    const char *stream = required(request, "stream", reply);
    weir_rows_wish wish;
    weir_error err;
    if (!stream)
        return;
    reply->type = JSON_TYPE;
    if (!weir_rows_wish_read(weir_http_parameter(request, "limit"),
                             weir_http_parameter(request, "after"), &wish, &err))
        refuse(reply, WEIR_HTTP_BAD_REQUEST, &err);
    else if (!self->scene->type->rows(self->scene, stream, wish, &reply->body, &err))
        refuse(reply, WEIR_HTTP_NOT_FOUND, &err);
}

static void rejects(weir_routes *self, const weir_http_request *request, weir_http_reply *reply)
{
    const char *group = required(request, "group", reply);
    weir_error err;
    if (!group)
        return;
    json_t *list = self->scene->type->rejects(self->scene, group, &err);
    if (list)
        give(reply, list);
    else
        refuse(reply, WEIR_HTTP_NOT_FOUND, &err);
}

static void replication(weir_routes *self, const weir_http_request *request, weir_http_reply *reply)
{
    (void)request;
    give(reply, self->scene->type->replication(self->scene));
}

static void session(weir_routes *self, const weir_http_request *request, weir_http_reply *reply)
{
    (void)request;
    reply->cookie = self->cookie;
    give(reply, json_object());
}

static void metrics(weir_routes *self, const weir_http_request *request, weir_http_reply *reply)
{
    (void)request;
    weir_scene *scene = self->scene;
    json_t *all = scene->type->overview(scene);
    json_object_update_new(all, scene->type->replication(scene));
    reply->type = "text/plain; version=0.0.4; charset=utf-8";
    weir_metrics_write(all, &reply->body);
    json_decref(all);
}

static void health(weir_routes *self, const weir_http_request *request, weir_http_reply *reply)
{
    (void)request;
    const char *ailment = self->scene->type->ailment(self->scene);
    reply->status = ailment ? WEIR_HTTP_UNAVAILABLE : WEIR_HTTP_OK;
    give(reply, json_pack("{ss ss ss?}", "status", ailment ? "failing" : "ok", "host", self->host,
                          "error", ailment));
}

static const struct {
    const char *path;
    void (*answer)(weir_routes *self, const weir_http_request *request, weir_http_reply *reply);
    bool open; /* to those who have no token */
} routes[] = {
    {"/api/overview", overview, false}, {"/api/rows", rows, false},
    {"/api/rejects", rejects, false},   {"/api/replication", replication, false},
    {"/api/session", session, false},   {"/metrics", metrics, false},
    {"/health", health, true},
};

/* The page holds no secret, and is what asks a user for the token. */
static bool give_file(const char *path, bool admitted, weir_http_reply *reply)
{
    const char *name = strcmp(path, "/") == 0 ? INDEX : path + (*path == '/');
    for (const weir_page_file *file = weir_page_files; file->name; file++) {
        if (strcmp(file->name, name) != 0)
            continue;
        if (!admitted && strcmp(name, INDEX) == 0)
            reply->status = WEIR_HTTP_UNAUTHORIZED;
        reply->type = file->type;
        weir_buffer_append(&reply->body, file->bytes, file->size);
        return true;
    }
    return false;
}

static weir_http_status route(weir_routes *self, const weir_http_request *request,
                              weir_http_reply *reply, weir_error *err)
{
    if (!weir_gate_check_site(&self->gate, weir_http_header(request, "Host"),
                              weir_http_header(request, "Origin"), err))
        return WEIR_HTTP_FORBIDDEN;
    if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0) {
        weir_fail(err, "the console changes nothing, so it takes only GET and HEAD");
        return WEIR_HTTP_WRONG_METHOD;
    }
    bool admitted = weir_gate_admits(&self->gate, weir_http_header(request, "Authorization"),
                                     weir_http_cookie(request, self->cookie_name));
    for (size_t i = 0; i < WEIR_LENGTH(routes); i++) {
        if (strcmp(routes[i].path, request->path) != 0)
            continue;
        if (!admitted && !routes[i].open) {
            weir_fail(err, "this console needs its token");
            weir_error_hint(err, "send it as \"Authorization: Bearer TOKEN\"");
            return WEIR_HTTP_UNAUTHORIZED;
        }
        routes[i].answer(self, request, reply);
        return WEIR_HTTP_OK;
    }
    if (give_file(request->path, admitted, reply))
        return WEIR_HTTP_OK;
    weir_fail(err, "there is no %s", weir_quote(weir_text_of(request->path)).text);
    weir_error_hint(err, "try /, /metrics or /health");
    return WEIR_HTTP_NOT_FOUND;
}

void weir_routes_answer(void *context, const weir_http_request *request, weir_http_reply *reply)
{
    weir_error err;
    weir_http_status status = route(context, request, reply, &err);
    if (status != WEIR_HTTP_OK)
        refuse(reply, status, &err);
}
