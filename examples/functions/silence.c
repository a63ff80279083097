/* A stream function. silence[limit, 'column'](stream) emits a name from that column, and when it
 * was last heard, once nothing has come from it for longer than the limit.
 *
 *   cc -shared -fPIC -o silence.so silence.c */
#include <string.h>
#include <strings.h>
#include <sys/queue.h>

#include <weir.h>

enum { BUCKETS = 4096 };

typedef struct sender {
    LIST_ENTRY(sender) in_bucket;
    TAILQ_ENTRY(sender) in_order;
    int64_t heard;
    size_t size;
    char name[];
} sender;

typedef struct {
    int64_t limit_ns;
    size_t column;
    TAILQ_HEAD(queue, sender) senders; /* the longest silent first */
    LIST_HEAD(bucket, sender) buckets[BUCKETS];
} watch;

static bool has_kind(weir_heading heading, size_t at, weir_kind kind)
{
    return heading.count == 2 && heading.attributes[at].kind == kind;
}

static bool is_text_named(weir_attribute column, weir_string name)
{
    return column.kind == WEIR_KIND_VARCHAR && strlen(column.name) == name.size &&
           strncasecmp(column.name, name.bytes, name.size) == 0;
}

static void start(weir_stream_call *call)
{
    int64_t limit_ns = call->duration(call, 0);
    if (limit_ns <= 0 || !has_kind(call->constant_types, 1, WEIR_KIND_VARCHAR) ||
        call->input_count != 1 || !has_kind(call->output, 0, WEIR_KIND_VARCHAR) ||
        !has_kind(call->output, 1, WEIR_KIND_TIMESTAMP)) {
        call->fail(call, "it takes [limit, 'column'](stream), and returns VARCHAR and TIMESTAMP");
        return;
    }
    watch *self = call->state = call->allocate(call, sizeof *self);
    self->limit_ns = limit_ns;
    TAILQ_INIT(&self->senders);

    weir_heading input = call->inputs[0];
    weir_string name = call->constants[1].string;
    while (self->column < input.count && !is_text_named(input.attributes[self->column], name))
        self->column++;
    if (self->column == input.count)
        call->fail(call, "the stream has no VARCHAR column \"%.*s\"", (int)name.size, name.bytes);
    else
        call->declare_key(call, 0, self->column);
}

static void forget(weir_stream_call *call, sender *gone)
{
    watch *self = call->state;
    LIST_REMOVE(gone, in_bucket);
    TAILQ_REMOVE(&self->senders, gone, in_order);
    call->release(call, gone, sizeof *gone + gone->size);
}

static void hear(weir_stream_call *call, weir_string name, int64_t time)
{
    watch *self = call->state;
    size_t bucket = 0;
    for (size_t i = 0; i < name.size; i++)
        bucket = (bucket * 31 + (unsigned char)name.bytes[i]) % BUCKETS;
    sender *known = LIST_FIRST(&self->buckets[bucket]);
    while (known && (known->size != name.size || memcmp(known->name, name.bytes, name.size) != 0))
        known = LIST_NEXT(known, in_bucket);
    if (known)
        forget(call, known);

    sender *fresh = call->allocate(call, sizeof *fresh + name.size);
    fresh->heard = time;
    fresh->size = name.size;
    memcpy(fresh->name, name.bytes, name.size);
    LIST_INSERT_HEAD(&self->buckets[bucket], fresh, in_bucket);
    TAILQ_INSERT_TAIL(&self->senders, fresh, in_order);
}

static int64_t next_alarm(const watch *self)
{
    const sender *first = TAILQ_FIRST(&self->senders);
    if (!first || first->heard > WEIR_NEVER - self->limit_ns)
        return WEIR_NEVER;
    return first->heard + self->limit_ns;
}

static void instant(weir_stream_call *call, const weir_tuples *inputs)
{
    const watch *self = call->state;
    weir_vector names = inputs[0].columns[self->column];
    for (size_t row = inputs[0].from; row < inputs[0].to; row++)
        if (!names.nulls[row])
            hear(call, names.strings[row], call->now);
    call->wake_at(call, next_alarm(self));
}

static void wake(weir_stream_call *call)
{
    watch *self = call->state;
    while (next_alarm(self) <= call->now) {
        sender *silent = TAILQ_FIRST(&self->senders);
        weir_datum tuple[] = {{.string = {silent->name, silent->size}}, {.integer = silent->heard}};
        call->emit(call, call->now, tuple);
        forget(call, silent);
    }
    call->wake_at(call, next_alarm(self));
}

/* Each sender is saved as this, and then its name. */
typedef struct {
    int64_t heard;
    uint64_t size;
} saved_sender;

static void save(weir_stream_call *call)
{
    const watch *self = call->state;
    for (const sender *at = TAILQ_FIRST(&self->senders); at; at = TAILQ_NEXT(at, in_order)) {
        call->write(call, &(saved_sender){at->heard, at->size}, sizeof(saved_sender));
        call->write(call, at->name, at->size);
    }
}

static void restore(weir_stream_call *call, const void *bytes, size_t size)
{
    const char *at = bytes, *end = at + size;
    for (saved_sender next; (size_t)(end - at) >= sizeof next; at += sizeof next + next.size) {
        memcpy(&next, at, sizeof next);
        if (next.size > (size_t)(end - at) - sizeof next)
            break;
        hear(call, (weir_string){at + sizeof next, next.size}, next.heard);
    }
    if (at != end)
        call->fail(call, "its saved state is cut short");
}

WEIR_STREAM_FUNCTION(silence) = {
    .abi_version = WEIR_ABI_VERSION,
    .start = start,
    .instant = instant,
    .wake = wake,
    .save = save,
    .restore = restore,
};
