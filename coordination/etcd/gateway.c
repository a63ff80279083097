#include "coordination/etcd/gateway.h"

#include <stdlib.h>
#include <string.h>

#include "coordination/etcd/libcurl.h"
#include "core/buffer.h"
#include "core/system.h"
#include "core/time.h"

enum { MOST_ANSWER_BYTES = 256 << 20 };
/* With one member there is nobody to turn to, so a slow answer is better than none. */
#define LONE_PATIENCE (10 * WEIR_SECOND)
/* The gRPC status codes that say that the request, not the member, is at fault. */
enum { INVALID_ARGUMENT = 3, NOT_FOUND = 5, RESOURCE_EXHAUSTED = 8, FAILED_PRECONDITION = 9 };

typedef struct {
    CURL *easy;
    weir_buffer answer;
    bool running;
    CURLcode result;
    char cause[CURL_ERROR_SIZE];
} transfer;

struct weir_gateway {
    weir_arena *arena;
    weir_strings urls;
    size_t member;
    const char *authority, *certificate, *key;
    bool refused, distrusted;
    int cancel_fd;
    CURLM *multi;
    struct curl_slist *headers;
    transfer call, stream;
};

weir_gateway *weir_gateway_new(const weir_etcd_access *access, int cancel_fd)
{
    WEIR_ASSERT(access->urls.count > 0);

    weir_gateway *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    for (size_t i = 0; i < access->urls.count; i++)
        weir_gateway_learn(self, access->urls.items[i]);
    if (access->keys_folder) {
        const char *folder = access->keys_folder;
        self->authority = weir_arena_format(self->arena, "%s/" WEIR_TLS_AUTHORITY, folder);
        self->certificate = weir_arena_format(self->arena, "%s/" WEIR_TLS_CERTIFICATE, folder);
        self->key = weir_arena_format(self->arena, "%s/" WEIR_TLS_KEY, folder);
    }
    self->cancel_fd = cancel_fd;
    self->multi = weir_curl()->multi_init();
    self->call.easy = weir_curl()->easy_init();
    self->stream.easy = weir_curl()->easy_init();
    WEIR_ASSERT(self->multi && self->call.easy && self->stream.easy);
    /* Without this, a watch on a member that has lost its quorum stays open and says nothing. */
    self->headers = weir_curl()->slist_append(NULL, "Grpc-Metadata-hasleader: true");
    self->headers = weir_curl()->slist_append(self->headers, "Content-Type: application/json");
    self->headers = weir_curl()->slist_append(self->headers, "Expect:");
    return self;
}

static void end(weir_gateway *self, transfer *one, CURLcode result)
{
    if (!one->running)
        return;
    weir_curl()->multi_remove_handle(self->multi, one->easy);
    one->running = false;
    one->result = result;
}

static void free_transfer(weir_gateway *self, transfer *one)
{
    end(self, one, CURLE_ABORTED_BY_CALLBACK);
    weir_curl()->easy_cleanup(one->easy);
    weir_buffer_free(&one->answer);
}

void weir_gateway_destroy(weir_gateway **self_p)
{
    weir_gateway *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    free_transfer(self, &self->call);
    free_transfer(self, &self->stream);
    weir_curl()->multi_cleanup(self->multi);
    weir_curl()->slist_free_all(self->headers);
    weir_arena_destroy(&self->arena);
    free(self);
}

void weir_gateway_learn(weir_gateway *self, const char *url)
{
    for (size_t i = 0; i < self->urls.count; i++)
        if (strcmp(self->urls.items[i], url) == 0)
            return;
    WEIR_PUSH(self->arena, self->urls, weir_arena_string(self->arena, url));
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    weir_buffer *answer = context;
    if (answer->size + size * count > MOST_ANSWER_BYTES)
        return 0;
    weir_buffer_append(answer, bytes, size * count);
    return size * count;
}

/* With no request it is a GET. */
static void begin(weir_gateway *self, transfer *one, const char *path, const json_t *request)
{
    CURL *easy = one->easy;
    char *body = request ? json_dumps(request, JSON_COMPACT) : NULL;
    if (body)
        weir_curl()->easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body);
    else
        weir_curl()->easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    free(body);
    char *url = weir_format("%s%s", self->urls.items[self->member], path);
    weir_curl()->easy_setopt(easy, CURLOPT_URL, url);
    free(url);
    weir_curl()->easy_setopt(easy, CURLOPT_PROXY,
                             ""); /* Not even one that the environment names. */
    weir_curl()->easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    weir_curl()->easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    weir_curl()->easy_setopt(easy, CURLOPT_HTTPHEADER, self->headers);
    weir_curl()->easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    weir_curl()->easy_setopt(easy, CURLOPT_WRITEDATA, &one->answer);
    weir_curl()->easy_setopt(easy, CURLOPT_ERRORBUFFER, one->cause);
    if (self->authority) {
        weir_curl()->easy_setopt(easy, CURLOPT_CAINFO, self->authority);
        weir_curl()->easy_setopt(easy, CURLOPT_CAPATH, NULL);
        weir_curl()->easy_setopt(easy, CURLOPT_SSLCERT, self->certificate);
        weir_curl()->easy_setopt(easy, CURLOPT_SSLKEY, self->key);
    }
    one->answer.size = 0;
    one->cause[0] = '\0';
    one->running = true;
    weir_curl()->multi_add_handle(self->multi, easy);
}

static void advance(weir_gateway *self)
{
    int count;
    weir_curl()->multi_perform(self->multi, &count);
    for (CURLMsg *news; (news = weir_curl()->multi_info_read(self->multi, &count));)
        end(self, news->easy_handle == self->call.easy ? &self->call : &self->stream,
            news->data.result);
}

/* Returns false if one of the descriptors is readable, or the deadline has come. */
static bool doze(weir_gateway *self, int wake_fd, weir_time deadline)
{
    weir_time now = weir_steady_time();
    if (deadline <= now)
        return false;
    struct curl_waitfd fds[] = {{.fd = self->cancel_fd, .events = CURL_WAIT_POLLIN},
                                {.fd = wake_fd, .events = CURL_WAIT_POLLIN}};
    int64_t timeout_ms = WEIR_MIN(deadline - now, WEIR_MINUTE) / WEIR_MILLISECOND + 1;
    weir_curl()->multi_poll(self->multi, fds, WEIR_LENGTH(fds), (int)timeout_ms, NULL);
    return !fds[0].revents && !fds[1].revents;
}

static json_t *read_answer(weir_gateway *self, weir_error *err)
{
    const transfer *call = &self->call;
    if (call->result != CURLE_OK) {
        bool silent = call->result == CURLE_OPERATION_TIMEDOUT;
        bool absent = call->result == CURLE_COULDNT_CONNECT;
        weir_fail(err, "%s",
                  silent           ? "no answer"
                  : absent         ? "could not connect"
                  : call->cause[0] ? call->cause
                                   : weir_curl()->easy_strerror(call->result));
        return NULL;
    }
    long status = 0;
    weir_curl()->easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    json_t *answer = json_loadb(call->answer.bytes, call->answer.size, 0, NULL);
    /* A streaming call, such as a keep-alive, says 200 even when it fails. */
    const json_t *inner = json_object_get(answer, "error");
    if (status == 200 && json_is_object(answer) && !inner)
        return answer;
    const char *message = weir_json_text(json_is_object(inner) ? inner : answer, "message");
    int64_t code = weir_json_number(answer, "code");
    self->refused = code == INVALID_ARGUMENT || code == NOT_FOUND || code == RESOURCE_EXHAUSTED ||
                    code == FAILED_PRECONDITION;
    if (message[0])
        weir_fail(err, "%s", message);
    else
        weir_fail(err, "the answer is not etcd's (HTTP status %ld)", status);
    json_decref(answer);
    return NULL;
}

static json_t *call_member(weir_gateway *self, const char *path, const json_t *request,
                           int64_t patience_ns, weir_error *err)
{
    weir_time deadline = weir_steady_time() + patience_ns;
    begin(self, &self->call, path, request);
    do
        advance(self);
    while (self->call.running && doze(self, -1, deadline));
    end(self, &self->call, CURLE_OPERATION_TIMEDOUT);
    return read_answer(self, err);
}

static json_t *call_members(weir_gateway *self, const char *path, const json_t *request,
                            int64_t patience_ns, weir_error *err)
{
    json_t *answer = NULL;
    bool reached = false;
    self->refused = self->distrusted = false;
    for (size_t tries = 0; tries < self->urls.count && !self->refused; tries++) {
        weir_error why;
        if ((answer = call_member(self, path, request, patience_ns, &why)))
            break;
        /* What a member said tells more than that another was not there. */
        if (!reached || self->refused)
            weir_fail(err, "etcd at %s: %s", self->urls.items[self->member], why.message);
        if (self->call.result != CURLE_COULDNT_CONNECT)
            self->distrusted = (self->distrusted || !reached) &&
                               (self->call.result == CURLE_PEER_FAILED_VERIFICATION ||
                                self->call.result == CURLE_SSL_CONNECT_ERROR);
        reached = reached || self->call.result != CURLE_COULDNT_CONNECT;
        if (!self->refused) {
            end(self, &self->stream, CURLE_OPERATION_TIMEDOUT);
            self->member = (self->member + 1) % self->urls.count;
        }
    }
    return answer;
}

json_t *weir_gateway_call(weir_gateway *self, const char *path, json_t *request,
                          int64_t patience_ns, weir_error *err)
{
    if (self->urls.count == 1)
        patience_ns = WEIR_MAX(patience_ns, LONE_PATIENCE);
    json_t *answer = call_members(self, path, request, patience_ns, err);
    json_decref(request);
    return answer;
}

bool weir_gateway_probe(weir_gateway *self, const char *path, int64_t patience_ns)
{
    weir_error ignored;
    json_t *answer = call_members(self, path, NULL, patience_ns, &ignored);
    bool answered = answer != NULL;
    json_decref(answer);
    return answered;
}

bool weir_gateway_refused(const weir_gateway *self)
{
    return self->refused;
}

bool weir_gateway_distrusted(const weir_gateway *self)
{
    return self->distrusted;
}

void weir_gateway_open_stream(weir_gateway *self, const char *path, json_t *request)
{
    weir_gateway_close_stream(self);
    begin(self, &self->stream, path, request);
    json_decref(request);
}

void weir_gateway_close_stream(weir_gateway *self)
{
    end(self, &self->stream, CURLE_OK);
    weir_buffer_free(&self->stream.answer);
}

bool weir_gateway_streaming(const weir_gateway *self)
{
    return self->stream.running;
}

/* Each answer is one line. */
static size_t first_line_size(const weir_buffer *answers)
{
    const char *end = answers->size ? memchr(answers->bytes, '\n', answers->size) : NULL;
    return end ? (size_t)(end + 1 - answers->bytes) : 0;
}

json_t *weir_gateway_next(weir_gateway *self)
{
    weir_buffer *answers = &self->stream.answer;
    size_t size = first_line_size(answers);
    if (size == 0)
        return NULL;
    json_t *answer = json_loadb(answers->bytes, size, 0, NULL);
    weir_buffer_drop(answers, size);
    if (!answer)
        weir_gateway_close_stream(self);
    return answer;
}

void weir_gateway_wait(weir_gateway *self, int wake_fd, weir_time deadline)
{
    bool was_running = self->stream.running;
    do
        advance(self);
    while (self->stream.running == was_running && first_line_size(&self->stream.answer) == 0 &&
           doze(self, wake_fd, deadline));
}
