#include "coordination/registry/transaction.h"

#include <stdlib.h>
#include <string.h>

/* By default etcd takes 128 operations and 1.5 MB. */
enum { MOST_STEPS = 100, MOST_BYTES = 512 << 10 };

static const char *join(weir_transaction *self, const char *prefix, const char *name,
                        const char *end)
{
    if (!self->arena)
        self->arena = weir_arena_new();
    return weir_arena_format(self->arena, "%s%s%s", prefix, name, end);
}

void weir_transaction_guard(weir_transaction *self, const char *prefix, const char *name,
                            int64_t revision)
{
    weir_guard guard = {join(self, prefix, name, ""), revision};
    WEIR_PUSH(self->arena, self->guards, guard);
}

static void add_write(weir_transaction *self, const char *key, json_t *value, bool leased)
{
    weir_write write = {.key = key, .leased = leased};
    if (value) {
        char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        WEIR_ASSERT(text);
        write.text = weir_arena_string(self->arena, text);
        free(text);
        json_decref(value);
    }
    WEIR_PUSH(self->arena, self->writes, write);
}

void weir_transaction_put(weir_transaction *self, const char *prefix, const char *name,
                          json_t *value)
{
    WEIR_ASSERT(value);
    add_write(self, join(self, prefix, name, ""), value, false);
}

void weir_transaction_lease(weir_transaction *self, const char *prefix, const char *name,
                            json_t *value)
{
    WEIR_ASSERT(value);
    add_write(self, join(self, prefix, name, ""), value, true);
}

void weir_transaction_delete(weir_transaction *self, const char *prefix, const char *name)
{
    add_write(self, join(self, prefix, name, ""), NULL, false);
}

void weir_transaction_delete_under(weir_transaction *self, const char *prefix, const char *name)
{
    add_write(self, join(self, prefix, name, "/"), NULL, false);
}

bool weir_transaction_full(const weir_transaction *self)
{
    size_t bytes = 0;
    for (size_t i = 0; i < self->writes.count; i++)
        bytes += self->writes.items[i].text ? strlen(self->writes.items[i].text) : 0;
    return WEIR_MAX(self->guards.count, self->writes.count) >= MOST_STEPS || bytes >= MOST_BYTES;
}

void weir_transaction_clear(weir_transaction *self)
{
    weir_arena_destroy(&self->arena);
    *self = (weir_transaction){0};
}
