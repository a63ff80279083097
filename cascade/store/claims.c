/* What the readers of groups still need. None of it is written down: after a restart, a reader
 * needs all that is left until it has said otherwise. */
#include <stdlib.h>

#include "cascade/store/holding.h"

struct weir_claim {
    weir_claim *next;
    char *name, *group;
    uint64_t epoch;
    weir_time acknowledged;
    size_t connections;
    bool is_doubted;
};

weir_claim *weir_claim_join(weir_holding *self, const weir_greeting *greeting)
{
    const char *slash = strchr(greeting->name, '/');
    if (!slash)
        return NULL;
    weir_claim *claim = self->claims;
    while (claim && strcmp(claim->name, greeting->name) != 0)
        claim = claim->next;
    if (!claim) {
        claim = weir_alloc(sizeof *claim);
        *claim = (weir_claim){
            .next = self->claims,
            .name = weir_strdup(greeting->name),
            .group = weir_format("%.*s", (int)(slash - greeting->name), greeting->name),
            .acknowledged = WEIR_TIME_MIN,
        };
        self->claims = claim;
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

static void drop(weir_claim **link)
{
    weir_claim *claim = *link;
    *link = claim->next;
    free(claim->name);
    free(claim->group);
    free(claim);
}

void weir_claims_close(weir_holding *self)
{
    while (self->claims)
        drop(&self->claims);
}

/* How many more of a group's readers have been heard from than it has. */
static int64_t count_surplus(const weir_holding *self, const char *group)
{
    int64_t count = 0;
    for (weir_claim *each = self->claims; each; each = each->next)
        count += strcasecmp(each->group, group) == 0;
    for (size_t i = 0; i < self->policy.readers.count; i++)
        count -= strcasecmp(self->policy.readers.items[i], group) == 0;
    return count;
}

/* A group that has changed may have left names behind. Any that is absent could be one of those. */
static void drop_absent(weir_holding *self)
{
    for (weir_claim *each = self->claims; each; each = each->next)
        each->is_doubted = each->connections == 0 && count_surplus(self, each->group) > 0;
    for (weir_claim **link = &self->claims; *link;) {
        if ((*link)->is_doubted)
            drop(link);
        else
            link = &(*link)->next;
    }
}

weir_time weir_claims_needed(weir_holding *self, const char **group)
{
    drop_absent(self);
    for (size_t i = 0; i < self->policy.readers.count; i++)
        if (count_surplus(self, *group = self->policy.readers.items[i]) < 0)
            return WEIR_TIME_MIN;
    weir_time needed = WEIR_TIME_MAX;
    *group = NULL;
    for (weir_claim *each = self->claims; each; each = each->next) {
        *group = each->acknowledged < needed ? each->group : *group;
        needed = WEIR_MIN(needed, each->acknowledged);
    }
    return needed;
}
