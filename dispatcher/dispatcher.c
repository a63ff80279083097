#include "dispatcher/dispatcher.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/key.h"
#include "core/public.h"
#include "dispatcher/method.h"

weir_dispatcher *weir_dispatcher_new(weir_method method, size_t receiver_count)
{
    WEIR_ASSERT(receiver_count > 0 && receiver_count < UINT32_MAX);
    weir_dispatcher *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->scratch = weir_arena_new();
    self->method = method;
    self->receiver_count = self->otherwise = (uint32_t)receiver_count;
    return self;
}

void weir_dispatcher_destroy(weir_dispatcher **self_p)
{
    weir_dispatcher *self = *self_p;
    if (!self)
        return;
    weir_batch_release(&self->batch);
    weir_arena_destroy(&self->arena);
    weir_arena_destroy(&self->scratch);
    if (self->library)
        dlclose(self->library);
    free(self);
    *self_p = NULL;
}

weir_dispatcher *weir_dispatcher_of_link(const weir_link *link, size_t sender,
                                         size_t receiver_count)
{
    weir_dispatcher *self = weir_dispatcher_new(WEIR_BY_BROADCAST, receiver_count);
    if (link->dispatch == WEIR_DISPATCH_FORWARD) {
        WEIR_ASSERT(sender < receiver_count);
        self->method = WEIR_BY_FORWARD;
        self->next = (uint32_t)sender;
    } else if (link->dispatch == WEIR_DISPATCH_HASH && receiver_count > 1) {
        self->method = WEIR_BY_HASH;
        self->keys = link->keys;
        self->key_count = link->key_count;
    }
    return self;
}

static bool choose_by_function(const weir_dispatcher *self, const weir_batch *batch,
                               uint32_t *choices, weir_error *err)
{
    weir_dispatch_call call = {.count = batch->count,
                               .heading = self->heading,
                               .columns = weir_vectors_of(self->scratch, batch),
                               .target_count = self->receiver_count,
                               .targets = choices};
    self->function->run(&call);
    if (call.failure)
        return weir_fail(err, "the custom dispatcher failed: %s", call.failure);
    for (size_t row = 0; row < batch->count; row++) {
        if (choices[row] > self->receiver_count)
            return weir_fail(err, "the custom dispatcher chose target %" PRIu32 " of %" PRIu32,
                             choices[row], self->receiver_count);
        choices[row] = choices[row] ? choices[row] - 1 : self->receiver_count;
    }
    return true;
}

bool weir_dispatcher_bind(weir_dispatcher *self, const weir_dispatch_function *function,
                          const weir_schema *schema, weir_error *err)
{
    if (function->abi_version != WEIR_ABI_VERSION || !function->run) {
        weir_fail(err, "the custom dispatcher has no `run`, or was built for another weir.h");
        return weir_error_hint(err, "set abi_version to WEIR_ABI_VERSION, and build it again");
    }
    self->function = function;
    self->heading = weir_heading_of(self->arena, schema);
    weir_batch *none = weir_batch_new(schema, 0);
    bool ok = weir_dispatcher_deal(self, none, err);
    weir_batch_release(&none);
    return ok;
}

weir_dispatcher *weir_dispatcher_of_function(const weir_dispatch_function *function,
                                             const weir_schema *schema, size_t receiver_count,
                                             weir_error *err)
{
    weir_dispatcher *self = weir_dispatcher_new(WEIR_BY_FUNCTION, receiver_count);
    if (!weir_dispatcher_bind(self, function, schema, err))
        weir_dispatcher_destroy(&self);
    return self;
}

weir_dispatch_traits weir_dispatcher_describe(const weir_dispatcher *self)
{
    return (weir_dispatch_traits){self->method == WEIR_BY_BROADCAST,
                                  self->method == WEIR_BY_ROUND_ROBIN, self->keys, self->key_count,
                                  self->method == WEIR_BY_HASH};
}

static void choose_by_hash(const weir_dispatcher *self, const weir_batch *batch, uint32_t *choices)
{
    const uint64_t *hashes = weir_key_hashes(self->scratch, batch, self->keys, self->key_count);
    for (size_t row = 0; row < batch->count; row++)
        choices[row] = weir_key_range_owner(weir_key_range(hashes[row]), self->receiver_count);
}

static void choose_in_turn(weir_dispatcher *self, size_t count, uint32_t *choices)
{
    for (size_t row = 0; row < count; row++) {
        choices[row] = self->next;
        self->next = self->next + 1 == self->receiver_count ? 0 : self->next + 1;
    }
}

int weir_rule_compare(const void *a, const void *b)
{
    return weir_text_compare(((const weir_rule *)a)->key, ((const weir_rule *)b)->key);
}

static void choose_by_rule(const weir_dispatcher *self, const weir_batch *batch, uint32_t *choices)
{
    const weir_text *keys =
        weir_key_encode(self->scratch, &batch->columns[self->keys[0]], NULL, 1, batch->count);
    for (size_t row = 0; row < batch->count; row++) {
        const weir_rule *match = bsearch(&(weir_rule){.key = keys[row]}, self->rules.items,
                                         self->rules.count, sizeof *match, weir_rule_compare);
        choices[row] = match ? match->receiver : self->otherwise;
    }
}

/* A counting sort, which keeps each receiver's rows in their order. */
static void sort_rows(weir_dispatcher *self, const uint32_t *choices, size_t count)
{
    uint32_t *ends = WEIR_NEW(self->scratch, uint32_t, (size_t)self->receiver_count + 3) + 1;
    for (size_t row = 0; row < count; row++)
        ends[choices[row] + 1]++;
    for (size_t r = 1; r <= self->receiver_count; r++)
        ends[r] += ends[r - 1];
    self->rows = WEIR_TAKE(self->scratch, uint32_t, count);
    for (size_t row = 0; row < count; row++)
        self->rows[ends[choices[row]]++] = (uint32_t)row;
    self->starts = ends - 1;
}

static bool deals_whole_batches(const weir_dispatcher *self)
{
    return self->method == WEIR_BY_BROADCAST || self->method == WEIR_BY_FORWARD;
}

bool weir_dispatcher_deal(weir_dispatcher *self, weir_batch *batch, weir_error *err)
{
    weir_batch_release(&self->batch);
    weir_arena_reset(self->scratch);
    if (!deals_whole_batches(self)) {
        WEIR_ASSERT(batch->count <= UINT32_MAX);
        uint32_t *choices = WEIR_NEW(self->scratch, uint32_t, batch->count);
        if (self->method == WEIR_BY_HASH)
            choose_by_hash(self, batch, choices);
        else if (self->method == WEIR_BY_ROUND_ROBIN)
            choose_in_turn(self, batch->count, choices);
        else if (self->method == WEIR_BY_RULE)
            choose_by_rule(self, batch, choices);
        else if (!choose_by_function(self, batch, choices, err))
            return false;
        sort_rows(self, choices, batch->count);
    }
    self->batch = weir_batch_retain(batch);
    return true;
}

weir_batch *weir_dispatcher_share(const weir_dispatcher *self, size_t receiver)
{
    size_t count = self->batch->count;
    if (!deals_whole_batches(self))
        count = self->starts[receiver + 1] - self->starts[receiver];
    else if (self->method == WEIR_BY_FORWARD ? receiver != self->next
                                             : receiver == self->receiver_count)
        count = 0;
    if (count == 0)
        return NULL;
    if (count == self->batch->count)
        return weir_batch_retain(self->batch);
    return weir_batch_gather(self->batch, self->rows + self->starts[receiver], count);
}

weir_batch *weir_dispatcher_unmatched(const weir_dispatcher *self)
{
    return weir_dispatcher_share(self, self->receiver_count);
}

uint32_t weir_dispatcher_save(const weir_dispatcher *self)
{
    return self->next;
}

void weir_dispatcher_restore(weir_dispatcher *self, uint32_t saved)
{
    if (self->method == WEIR_BY_ROUND_ROBIN)
        self->next = saved % self->receiver_count;
}
