#include "coordination/registry/registry.h"

#include <stdlib.h>
#include <string.h>

struct weir_registry {
    weir_update all; /* in order of key, with no deletions */
};

static void insert(weir_update *self, size_t at, weir_record record)
{
    if (self->count == self->capacity) {
        self->capacity = WEIR_MAX(2 * self->capacity, (size_t)16);
        self->records = weir_realloc(self->records, self->capacity * sizeof *self->records);
    }
    memmove(self->records + at + 1, self->records + at, (self->count - at) * sizeof record);
    self->records[at] = record;
    self->count++;
}

static void release(weir_record record)
{
    free(record.key);
    json_decref(record.value);
}

void weir_update_add(weir_update *self, const char *key, json_t *value, int64_t revision)
{
    insert(self, self->count, (weir_record){weir_strdup(key), value, revision});
}

void weir_update_merge(weir_update *self, weir_update *later)
{
    if (later->whole) {
        weir_update_clear(self);
        self->whole = true;
    }
    for (size_t i = 0; i < later->count; i++)
        insert(self, self->count, later->records[i]);
    later->count = 0;
    weir_update_clear(later);
}

void weir_update_clear(weir_update *self)
{
    for (size_t i = 0; i < self->count; i++)
        release(self->records[i]);
    free(self->records);
    *self = (weir_update){0};
}

weir_registry *weir_registry_new(void)
{
    return weir_alloc(sizeof(weir_registry));
}

void weir_registry_destroy(weir_registry **self_p)
{
    if (*self_p)
        weir_update_clear(&(*self_p)->all);
    free(*self_p);
    *self_p = NULL;
}

weir_registry *weir_registry_copy(const weir_registry *self)
{
    weir_registry *copy = weir_registry_new();
    copy->all.whole = self->all.whole;
    for (size_t i = 0; i < self->all.count; i++) {
        const weir_record *record = &self->all.records[i];
        weir_update_add(&copy->all, record->key, json_deep_copy(record->value), record->revision);
    }
    return copy;
}

/* The first record whose key is not before this one. */
static size_t search(const weir_update *all, const char *key)
{
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(all->records[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_at(const weir_update *all, size_t at, const char *key)
{
    return at < all->count && strcmp(all->records[at].key, key) == 0;
}

static void change(weir_update *all, weir_record record)
{
    size_t at = search(all, record.key);
    if (is_at(all, at, record.key)) {
        release(all->records[at]);
        all->count--;
        memmove(all->records + at, all->records + at + 1, (all->count - at) * sizeof record);
    }
    if (record.value)
        insert(all, at, record);
    else
        release(record);
}

bool weir_registry_apply(weir_registry *self, weir_update *update)
{
    bool any = update->whole || update->count > 0;
    if (update->whole) {
        weir_update_clear(&self->all);
        self->all.whole = true;
    }
    for (size_t i = 0; i < update->count; i++)
        change(&self->all, update->records[i]);
    update->count = 0;
    weir_update_clear(update);
    return any;
}

bool weir_registry_loaded(const weir_registry *self)
{
    return self->all.whole;
}

weir_record weir_registry_find(const weir_registry *self, const char *prefix, const char *name)
{
    char *key = weir_format("%s%s", prefix, name);
    size_t at = search(&self->all, key);
    weir_record found = is_at(&self->all, at, key) ? self->all.records[at] : (weir_record){0};
    free(key);
    return found;
}

weir_listing weir_registry_list(const weir_registry *self, const char *prefix, const char *name)
{
    char *start = name ? weir_format("%s%s/", prefix, name) : weir_strdup(prefix);
    size_t first = search(&self->all, start), past = first, size = strlen(start);
    while (past < self->all.count && strncmp(self->all.records[past].key, start, size) == 0)
        past++;
    free(start);
    return past > first ? (weir_listing){self->all.records + first, past - first}
                        : (weir_listing){0};
}

const char *weir_record_name(const weir_record *self)
{
    const char *slash = strrchr(self->key, '/');
    return slash ? slash + 1 : self->key;
}
