#include "node/worker/line_set.h"

#include <stdlib.h>

#include "node/state/map.h"

struct weir_line_set {
    weir_budget budget;
    weir_map hashes;
};

weir_line_set *weir_line_set_new(void)
{
    weir_line_set *self = weir_alloc(sizeof *self);
    weir_map_init(&self->hashes, weir_pool_new(&self->budget), 0);
    return self;
}

void weir_line_set_destroy(weir_line_set **self_p)
{
    if (*self_p)
        weir_pool_destroy(&(*self_p)->hashes.pool);
    free(*self_p);
    *self_p = NULL;
}

bool weir_line_set_has(const weir_line_set *self, weir_text line)
{
    uint64_t hash = weir_key_hash(line);
    return weir_map_find(&self->hashes, 0, (weir_text){(char *)&hash, sizeof hash}, hash) != NULL;
}

bool weir_line_set_add(weir_line_set *self, weir_text line)
{
    uint64_t hash = weir_key_hash(line);
    size_t before = self->hashes.count;
    weir_map_put(&self->hashes, 0, (weir_text){(char *)&hash, sizeof hash}, hash);
    return self->hashes.count > before;
}
