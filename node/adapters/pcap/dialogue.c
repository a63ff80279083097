#include "node/adapters/pcap/dialogue.h"

#include <http_parser.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "core/text.h"

enum { MOST_WAITING = 1024, NO_HEADER = -1, SKIP_BODY = 1 };

/* A request that has had no response. */
typedef struct request request;
struct request {
    request *next;
    uint64_t exchange;
    enum http_method method;
    size_t uri_size;
    char uri[];
};

/* Some of a speaker's `text`. */
typedef struct {
    uint32_t start, size;
    bool present;
} span;

typedef struct {
    weir_dialogue *owner;
    http_parser parser;
    bool in_step; /* what it is parsing is known to be HTTP */
    enum { BETWEEN, FIRST_LINE, NAME, VALUE, BODY, CHUNK_EDGE, DONE } stage;
    weir_buffer text;
    span first; /* the URI or the reason */
    span *headers;
    size_t name_start;
    int header;     /* whose value is coming */
    uint64_t heads; /* that it has read */
    uint64_t exchange, body_size;
    request *answered;
} speaker;

struct weir_dialogue {
    const weir_http_audience *audience;
    const weir_peer *peers;
    uint64_t connection, exchanges;
    speaker speakers[2];
    request *oldest, *newest;
    size_t waiting, waiting_size;
    bool tunnelled; /* it has turned to another protocol */
};

static request *take_request(weir_dialogue *self)
{
    request *oldest = self->oldest;
    if (oldest) {
        self->oldest = oldest->next;
        self->waiting--;
        self->waiting_size -= sizeof *oldest + oldest->uri_size;
    }
    return oldest;
}

static void forget_requests(weir_dialogue *self)
{
    while (self->oldest)
        free(take_request(self));
}

static weir_text text_of(const speaker *self, span it)
{
    return (weir_text){!it.present ? NULL : it.size ? self->text.bytes + it.start : "", it.size};
}

static void await_response(speaker *self)
{
    weir_dialogue *owner = self->owner;
    if (owner->waiting == MOST_WAITING) /* as when only one direction is captured */
        free(take_request(owner));
    request *fresh = weir_alloc(sizeof *fresh + self->first.size);
    *fresh =
        (request){NULL, self->exchange, (enum http_method)self->parser.method, self->first.size};
    memcpy(fresh->uri, self->text.bytes + self->first.start, self->first.size);
    *(owner->oldest ? &owner->newest->next : &owner->oldest) = fresh;
    owner->newest = fresh;
    owner->waiting++;
    owner->waiting_size += sizeof *fresh + fresh->uri_size;
}

static void start_over(speaker *self)
{
    http_parser_init(&self->parser, HTTP_BOTH);
    self->parser.data = self;
    self->stage = BETWEEN;
    self->text.size = self->body_size = 0;
    self->first = (span){0};
    memset(self->headers, 0, self->owner->audience->headers.count * sizeof *self->headers);
    free(self->answered);
    self->answered = NULL;
}

static void extend(speaker *self, span *it, const char *bytes, size_t size)
{
    if (!it->present)
        *it = (span){(uint32_t)self->text.size, 0, true};
    weir_buffer_append(&self->text, bytes, size);
    it->size += (uint32_t)size;
}

static int on_begin(http_parser *parser)
{
    ((speaker *)parser->data)->stage = FIRST_LINE;
    return 0;
}

static int on_first_line(http_parser *parser, const char *bytes, size_t size)
{
    speaker *self = parser->data;
    extend(self, &self->first, bytes, size);
    return 0;
}

static int on_name(http_parser *parser, const char *bytes, size_t size)
{
    speaker *self = parser->data;
    if (self->stage > VALUE) /* a trailer */
        return 0;
    if (self->stage != NAME)
        self->name_start = self->text.size;
    self->stage = NAME;
    self->in_step |= parser->http_major == 1;
    weir_buffer_append(&self->text, bytes, size);
    return 0;
}

/* A header that comes again is joined to the first by a comma, which means the same. */
static void choose_header(speaker *self)
{
    const weir_strings *wanted = &self->owner->audience->headers;
    weir_text name = {self->text.bytes + self->name_start, self->text.size - self->name_start};
    self->header = NO_HEADER;
    for (size_t i = wanted->count; i-- > 0;)
        self->header = weir_text_is(name, wanted->items[i]) ? (int)i : self->header;
    self->text.size = self->name_start;
    span *earlier = self->header == NO_HEADER ? NULL : &self->headers[self->header];
    if (!earlier || !earlier->present)
        return;
    if (self->text.size > HTTP_MAX_HEADER_SIZE) {
        self->header = NO_HEADER;
        return;
    }
    span old = *earlier;
    earlier->present = false;
    weir_buffer_reserve(&self->text, old.size);
    extend(self, earlier, self->text.bytes + old.start, old.size);
    extend(self, earlier, ", ", 2);
}

static int on_value(http_parser *parser, const char *bytes, size_t size)
{
    speaker *self = parser->data;
    if (self->stage == NAME) {
        choose_header(self);
        self->stage = VALUE;
    }
    if (self->stage == VALUE && self->header != NO_HEADER)
        extend(self, &self->headers[self->header], bytes, size);
    return 0;
}

static bool is_interim(const http_parser *parser)
{
    return parser->type == HTTP_RESPONSE && parser->status_code / 100 == 1 &&
           parser->status_code != HTTP_STATUS_SWITCHING_PROTOCOLS;
}

static int on_head(http_parser *parser)
{
    speaker *self = parser->data;
    weir_dialogue *owner = self->owner;
    if (parser->http_major != 1)
        return -1;
    self->in_step = true;
    self->heads++;
    self->stage = parser->flags & F_CHUNKED ? CHUNK_EDGE : BODY;
    if (is_interim(parser))
        return SKIP_BODY;
    self->answered = parser->type == HTTP_RESPONSE ? take_request(owner) : NULL;
    self->exchange = self->answered ? self->answered->exchange : ++owner->exchanges;
    if (parser->type == HTTP_REQUEST) {
        await_response(self);
        return 0;
    }
    unsigned status = parser->status_code;
    enum http_method method = self->answered ? self->answered->method : HTTP_GET;
    owner->tunnelled = status / 100 == 1 || (method == HTTP_CONNECT && status / 100 == 2);
    return owner->tunnelled || method == HTTP_HEAD || status == HTTP_STATUS_NO_CONTENT ||
           status == HTTP_STATUS_NOT_MODIFIED;
}

static int on_body(http_parser *parser, const char *bytes, size_t size)
{
    (void)bytes;
    ((speaker *)parser->data)->body_size += size;
    return 0;
}

static int on_chunk(http_parser *parser)
{
    ((speaker *)parser->data)->stage = BODY;
    return 0;
}

static int on_chunk_end(http_parser *parser)
{
    ((speaker *)parser->data)->stage = CHUNK_EDGE;
    return 0;
}

static int on_end(http_parser *parser)
{
    ((speaker *)parser->data)->stage = DONE;
    http_parser_pause(parser, 1);
    return 0;
}

static const http_parser_settings callbacks = {
    .on_message_begin = on_begin,
    .on_url = on_first_line,
    .on_status = on_first_line,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_headers_complete = on_head,
    .on_body = on_body,
    .on_chunk_header = on_chunk,
    .on_chunk_complete = on_chunk_end,
    .on_message_complete = on_end,
};

static void announce(const speaker *self)
{
    const weir_dialogue *owner = self->owner;
    const weir_http_audience *audience = owner->audience;
    bool is_response = self->parser.type == HTTP_RESPONSE;
    size_t client = (size_t)(self - owner->speakers) ^ is_response;
    weir_text *headers = weir_alloc((audience->headers.count + 1) * sizeof *headers);
    for (size_t i = 0; i < audience->headers.count; i++)
        headers[i] = text_of(self, self->headers[i]);
    weir_http_message message = {.is_response = is_response,
                                 .client = &owner->peers[client],
                                 .server = &owner->peers[!client],
                                 .connection = owner->connection,
                                 .exchange = self->exchange,
                                 .status = self->parser.status_code,
                                 .minor_version = self->parser.http_minor,
                                 .body_size = self->body_size,
                                 .headers = headers};
    *(is_response ? &message.reason : &message.uri) = text_of(self, self->first);
    if (!is_response) {
        message.method = weir_text_of(http_method_str((enum http_method)self->parser.method));
    } else if (self->answered) {
        message.method = weir_text_of(http_method_str(self->answered->method));
        message.uri = (weir_text){self->answered->uri, self->answered->uri_size};
    }
    audience->message(audience->context, &message);
    free(headers);
}

/* Rejects what it was reading, if that is known to be HTTP, and looks for the next message. */
static void lose_step(speaker *self, const char *reason, const char *detail)
{
    weir_dialogue *owner = self->owner;
    size_t side = (size_t)(self - owner->speakers);
    if (self->in_step) {
        char *why = weir_format("%s%s", reason, detail);
        char *about =
            weir_format("%s to %s%s%s", weir_peer_name(&owner->peers[side]).whole,
                        weir_peer_name(&owner->peers[!side]).whole, self->first.size ? ": " : "",
                        self->first.size ? weir_quote(text_of(self, self->first)).text : "");
        owner->audience->reject(owner->audience->context, why, about);
        free(why);
        free(about);
    }
    /* Responses may be lost, or the requests of some. None is better than the wrong one. */
    if (self->in_step || self->parser.type == HTTP_RESPONSE)
        forget_requests(owner);
    self->in_step = false;
    start_over(self);
}

static void finish_message(speaker *self)
{
    if (!is_interim(&self->parser))
        announce(self);
    start_over(self);
}

/* Returns false if the bytes are not HTTP. */
static bool parse(speaker *self, weir_text bytes)
{
    while (bytes.size && !(self->owner->tunnelled && self->stage == BETWEEN)) {
        size_t used = http_parser_execute(&self->parser, &callbacks, bytes.bytes, bytes.size);
        bytes = (weir_text){bytes.bytes + used, bytes.size - used};
        if (self->stage == DONE) {
            finish_message(self);
        } else if (self->parser.http_errno || bytes.size) {
            lose_step(self, "it is not valid HTTP/1: ",
                      http_errno_description(HTTP_PARSER_ERRNO(&self->parser)));
            return false;
        }
    }
    return true;
}

void weir_dialogue_take(weir_dialogue *self, int side, weir_text bytes)
{
    speaker *it = &self->speakers[side];
    bool tentative = !it->in_step && it->stage != BETWEEN;
    uint64_t heads = it->heads;
    /* The end of some body may only have looked like the start of a message. */
    if (!parse(it, bytes) && tentative && it->heads == heads)
        parse(it, bytes);
}

void weir_dialogue_miss(weir_dialogue *self, int side, size_t size)
{
    static const char filler[4096];
    speaker *it = &self->speakers[side];
    if (self->tunnelled)
        return;
    /* A body is only counted, so its message loses nothing. */
    if (it->stage == BODY && size <= it->parser.content_length) {
        for (size_t part; size; size -= part) {
            part = WEIR_MIN(size, sizeof filler);
            parse(it, (weir_text){filler, part});
        }
        return;
    }
    it->in_step |= self->oldest != NULL;
    lose_step(it, "the capture lacks some of its bytes", "");
}

void weir_dialogue_end(weir_dialogue *self, int side, const char *reason)
{
    speaker *it = &self->speakers[side];
    if (!reason && it->stage == BODY)
        http_parser_execute(&it->parser, &callbacks, NULL, 0);
    if (it->stage == DONE)
        finish_message(it);
    else if (it->stage != BETWEEN)
        lose_step(it, "it is not complete, and ", reason ? reason : "its connection has closed");
}

weir_dialogue *weir_dialogue_new(const weir_http_audience *audience,
                                 const weir_peer peers[static 2], uint64_t connection)
{
    weir_dialogue *self = weir_alloc(sizeof *self);
    *self = (weir_dialogue){.audience = audience, .peers = peers, .connection = connection};
    for (int side = 0; side < 2; side++) {
        self->speakers[side].owner = self;
        self->speakers[side].headers = weir_alloc((audience->headers.count + 1) * sizeof(span));
        start_over(&self->speakers[side]);
    }
    return self;
}

void weir_dialogue_destroy(weir_dialogue **self_p)
{
    weir_dialogue *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    forget_requests(self);
    for (int side = 0; side < 2; side++) {
        weir_buffer_free(&self->speakers[side].text);
        free(self->speakers[side].headers);
        free(self->speakers[side].answered);
    }
    free(self);
}

size_t weir_dialogue_size(const weir_dialogue *self)
{
    size_t size = sizeof *self + self->waiting_size;
    for (int side = 0; side < 2; side++) {
        const speaker *it = &self->speakers[side];
        size += it->text.capacity + self->audience->headers.count * sizeof(span) +
                (it->answered ? it->answered->uri_size : 0);
    }
    return size;
}
