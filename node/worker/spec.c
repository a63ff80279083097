#include "node/worker/spec.h"

#include <string.h>

#include "cascade/wire.h"

enum { FORMAT_VERSION = 1 };

static void put_strings(weir_buffer *out, const weir_strings *strings)
{
    weir_wire_put_unsigned(out, strings->count);
    for (size_t i = 0; i < strings->count; i++)
        weir_wire_put_string(out, strings->items[i]);
}

void weir_spec_encode(const weir_spec *self, weir_buffer *out)
{
    weir_wire_put_unsigned(out, FORMAT_VERSION);
    weir_wire_put_string(out, self->cql.name);
    weir_wire_put_string(out, self->cql.text);
    put_strings(out, &self->parameters);
    weir_wire_put_string(out, self->library_folder);
    weir_wire_put_unsigned(out, self->inputs.count);
    for (size_t i = 0; i < self->inputs.count; i++) {
        weir_wire_put_string(out, self->inputs.items[i].stream);
        put_strings(out, &self->inputs.items[i].uris);
        weir_wire_put_unsigned(out, self->inputs.items[i].large);
        weir_wire_put_unsigned(out, self->inputs.items[i].apart);
        weir_wire_put_string(out, self->inputs.items[i].dispatch);
        weir_wire_put_schema(out, &self->inputs.items[i].linked);
    }
    weir_wire_put_unsigned(out, self->outputs.count);
    for (size_t i = 0; i < self->outputs.count; i++) {
        weir_wire_put_string(out, self->outputs.items[i].query);
        weir_wire_put_string(out, self->outputs.items[i].uri);
        weir_wire_put_unsigned(out, self->outputs.items[i].apart);
    }
    weir_wire_put_unsigned(out, (uint64_t)self->memory_bytes);
    weir_wire_put_unsigned(out, (uint64_t)self->batch_rows);
    weir_wire_put_unsigned(out, (uint64_t)self->parallelism);
    weir_wire_put_unsigned(out, self->traced);
    weir_wire_put_unsigned(out, self->delivery);
    weir_wire_put_unsigned(out, self->lossy);
    weir_wire_put_unsigned(out, self->skips);
    weir_wire_put_unsigned(out, (uint64_t)self->checkpoint_ns);
    weir_wire_put_unsigned(out, (uint64_t)self->readers);
    weir_wire_put_unsigned(out, self->fed.count);
    for (size_t i = 0; i < self->fed.count; i++) {
        weir_wire_put_string(out, self->fed.items[i].stream);
        weir_wire_put_string(out, self->fed.items[i].subscription);
        weir_wire_put_string(out, self->fed.items[i].carrier);
    }
    if (self->watched)
        weir_wire_put_unsigned(out, self->unwritten);
}

/* Each item takes at least a byte, which bounds what a damaged count can allocate. */
static size_t get_count(weir_wire *in)
{
    return weir_wire_get_unsigned(in, in->size - in->offset);
}

static weir_strings get_strings(weir_wire *in, weir_arena *arena)
{
    weir_strings strings = {0};
    for (size_t left = get_count(in); left > 0; left--)
        WEIR_PUSH(arena, strings, weir_wire_get_string(in, arena));
    return strings;
}

static weir_fed_inputs get_fed(weir_wire *in, weir_arena *arena)
{
    weir_fed_inputs fed = {0};
    for (size_t left = get_count(in); left > 0; left--) {
        weir_fed_input input = {.stream = weir_wire_get_string(in, arena)};
        input.subscription = weir_wire_get_string(in, arena);
        input.carrier = weir_wire_get_string(in, arena);
        WEIR_PUSH(arena, fed, *input.carrier ? input : (weir_fed_input){.stream = input.stream});
    }
    return fed;
}

bool weir_spec_decode(weir_arena *arena, weir_text bytes, weir_spec *out, weir_error *err)
{
    weir_wire in = {.bytes = bytes.bytes, .size = bytes.size};
    if (weir_wire_get_unsigned(&in, UINT64_MAX) != FORMAT_VERSION)
        weir_wire_fail(&in, "it is from another version of weir");
    *out = (weir_spec){.cql.name = weir_wire_get_string(&in, arena)};
    out->cql.text = weir_wire_get_string(&in, arena);
    out->cql.size = strlen(out->cql.text);
    out->parameters = get_strings(&in, arena);
    out->library_folder = weir_wire_get_string(&in, arena);
    for (size_t left = get_count(&in); left > 0; left--) {
        weir_spec_input input = {.stream = weir_wire_get_string(&in, arena)};
        input.uris = get_strings(&in, arena);
        input.large = weir_wire_get_unsigned(&in, 1);
        input.apart = weir_wire_get_unsigned(&in, 1);
        input.dispatch = weir_wire_get_string(&in, arena);
        input.dispatch = *input.dispatch ? input.dispatch : NULL;
        input.linked = weir_wire_get_schema(&in, arena);
        WEIR_PUSH(arena, out->inputs, input);
    }
    for (size_t left = get_count(&in); left > 0; left--) {
        weir_spec_output output = {.query = weir_wire_get_string(&in, arena)};
        output.uri = weir_wire_get_string(&in, arena);
        output.apart = weir_wire_get_unsigned(&in, 1);
        WEIR_PUSH(arena, out->outputs, output);
    }
    out->memory_bytes = (int64_t)weir_wire_get_unsigned(&in, INT64_MAX);
    out->batch_rows = (int64_t)weir_wire_get_unsigned(&in, INT64_MAX);
    out->parallelism = (int64_t)weir_wire_get_unsigned(&in, INT64_MAX);
    out->traced = weir_wire_get_unsigned(&in, 1);
    if (in.offset < in.size) { /* The first release ended here. */
        out->delivery = (weir_delivery)weir_wire_get_unsigned(&in, WEIR_AT_MOST_ONCE);
        out->lossy = weir_wire_get_unsigned(&in, 1);
        out->skips = weir_wire_get_unsigned(&in, 1);
        out->checkpoint_ns = (int64_t)weir_wire_get_unsigned(&in, INT64_MAX);
        out->readers = (int64_t)weir_wire_get_unsigned(&in, INT64_MAX);
        out->fed = get_fed(&in, arena);
    }
    if ((out->watched = in.offset < in.size))
        out->unwritten = weir_wire_get_unsigned(&in, out->outputs.count);
    return !in.fault || weir_fail(err, "could not read the job: %s", in.fault);
}
