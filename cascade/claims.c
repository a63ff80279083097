/* What the readers of groups still need. None of it is written down: after a restart, a reader
 * needs all that is left until it has said otherwise. */
#include <stdlib.h>

#include "cascade/holding.h"

struct weir_claim {
    LIST_ENTRY(weir_claim) siblings;
    char *name, *group;
    uint64_t epoch;
    weir_time acknowledged;
    size_t connections;
};

weir_claim *weir_claim_join(weir_holding *self, const weir_greeting *greeting)
{
    const char *slash = strchr(greeting->name, '/');
    if (!slash)
        return NULL;
    weir_claim *claim = LIST_FIRST(&self->claims);
    while (claim && strcmp(claim->name, greeting->name) != 0)
        claim = LIST_NEXT(claim, siblings);
    if (!claim) {
        claim = weir_alloc(sizeof *claim);
        *claim = (weir_claim){
            .name = weir_strdup(greeting->name),
            .group = weir_format("%.*s", (int)(slash - greeting->name), greeting->name),
            .acknowledged = WEIR_TIME_MIN,
        };
        LIST_INSERT_HEAD(&self->claims, claim, siblings);
    }
    claim->epoch = WEIR_MAX(claim->epoch, greeting->epoch);
    claim->acknowledged = WEIR_MIN(claim->acknowledged, greeting->after); /* it may be reset */
    claim->connections++;
    return claim;
}

void weir_claim_acknowledge(weir_claim *self, uint64_t epoch, weir_time through)
{
    if (epoch == self->epoch)
        self->acknowledged = WEIR_MAX(self->acknowledged, through);
}

void weir_claim_leave(weir_claim **self_p)
{
    if (*self_p)
        (*self_p)->connections--;
    *self_p = NULL;
}

static void drop(weir_claim *claim)
{
    LIST_REMOVE(claim, siblings);
    free(claim->name);
    free(claim->group);
    free(claim);
}

void weir_claims_close(weir_holding *self)
{
    for (weir_claim *each = LIST_FIRST(&self->claims), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        drop(each);
    }
}

/* How many more of a group's readers have been heard from than it has. */
static int64_t count_surplus(const weir_holding *self, const char *group)
{
    int64_t count = 0;
    for (weir_claim *each = LIST_FIRST(&self->claims); each; each = LIST_NEXT(each, siblings))
        count += strcasecmp(each->group, group) == 0;
    for (size_t i = 0; i < self->policy.readers.count; i++)
        count -= strcasecmp(self->policy.readers.items[i], group) == 0;
    return count;
}

/* A group that has changed may have left names behind. Any that is absent could be one of those. */
static void drop_absent(weir_holding *self, const char *name)
{
    char *group = weir_strdup(name);
    for (weir_claim *each = LIST_FIRST(&self->claims), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        if (each->connections == 0 && strcasecmp(each->group, group) == 0)
            drop(each);
    }
    free(group);
}

weir_time weir_claims_needed(weir_holding *self, const char **group)
{
    for (weir_claim *each = LIST_FIRST(&self->claims); each; each = LIST_NEXT(each, siblings)) {
        if (each->connections == 0 && count_surplus(self, each->group) > 0) {
            drop_absent(self, each->group);
            break;
        }
    }
    for (size_t i = 0; i < self->policy.readers.count; i++)
        if (count_surplus(self, *group = self->policy.readers.items[i]) < 0)
            return WEIR_TIME_MIN;
    weir_time needed = WEIR_TIME_MAX;
    *group = NULL;
    for (weir_claim *each = LIST_FIRST(&self->claims); each; each = LIST_NEXT(each, siblings)) {
        *group = each->acknowledged < needed ? each->group : *group;
        needed = WEIR_MIN(needed, each->acknowledged);
    }
    return needed;
}
