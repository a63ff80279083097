#include "cli/console/rates.h"

#include <string.h>

#include "core/time.h"

#define WINDOW (4 * WEIR_SECOND)
#define LEAST_SPAN (400 * WEIR_MILLISECOND)

/* A group as it is now, and as it was. */
typedef struct {
    json_t *now;
    const json_t *then; /* or NULL */
    double seconds;
} change;

static bool agree(const json_t *a, const json_t *b, const char *name)
{
    const json_t *mine = json_object_get(a, name), *theirs = json_object_get(b, name);
    return mine ? json_equal(mine, theirs) : !theirs;
}

/* The item of the earlier list that is the same thing. A group counts afresh in each epoch. */
static const json_t *counterpart(const json_t *item, const json_t *owner, const char *list)
{
    WEIR_JSON_EACH (other, json_object_get(owner, list))
        if (agree(item, other, "name") && agree(item, other, "stage") &&
            agree(item, other, "index") && agree(item, other, "epoch"))
            return other;
    return NULL;
}

/* Negative if it is not known. */
static double pace(const change *self, const json_t *now, const json_t *then, const char *total)
{
    if (!json_is_integer(json_object_get(now, total)) ||
        !json_is_integer(json_object_get(then, total)))
        return -1;
    return (double)(weir_json_number(now, total) - weir_json_number(then, total)) / self->seconds;
}

static void set(json_t *item, const char *name, double figure)
{
    json_object_set_new(item, name, figure < 0 ? json_null() : json_real(figure));
}

static void raise_to(json_t *item, const char *name, double figure)
{
    if (figure >= json_number_value(json_object_get(item, name)))
        set(item, name, figure);
}

static void add_to_list(const change *self, const char *list, const char *total)
{
    WEIR_JSON_EACH (item, json_object_get(self->now, list))
        set(item, "rate", pace(self, item, counterpart(item, self->then, list), total));
}

/* A link is as held back as the worst of its senders, and a sender as the worst of its links. */
static void add_to_instance(const change *self, json_t *instance)
{
    const json_t *then = counterpart(instance, self->then, "instances");
    set(instance, "rate_in", pace(self, instance, then, "tuples_in"));
    set(instance, "rate_out", pace(self, instance, then, "tuples_out"));
    set(instance, "backpressure", -1);
    WEIR_JSON_EACH (sent, json_object_get(instance, "links")) {
        double share = pace(self, sent, counterpart(sent, then, "links"), "blocked_ns");
        share = WEIR_MIN(share / WEIR_SECOND, 1.0);
        raise_to(instance, "backpressure", share);
        WEIR_JSON_EACH (link, json_object_get(self->now, "links"))
            if (agree(link, sent, "name"))
                raise_to(link, "backpressure", share);
    }
}

static void add_to_group(const change *self)
{
    add_to_list(self, "inputs", "read");
    add_to_list(self, "links", "tuples");
    WEIR_JSON_EACH (link, json_object_get(self->now, "links"))
        set(link, "backpressure", -1);
    WEIR_JSON_EACH (instance, json_object_get(self->now, "instances"))
        add_to_instance(self, instance);
}

/* Totals are reported only now and then, so a group says how old its own are. */
static weir_time time_of(const json_t *group, weir_time seen_at)
{
    return seen_at - weir_json_number(group, "age_ns");
}

static bool is_within(const json_t *sample, weir_time now, int64_t span_ns)
{
    return sample && now - weir_json_number(sample, "time") < span_ns;
}

void weir_rates_add(weir_rates *self, json_t *overview, weir_time now)
{
    if (!self->samples)
        self->samples = json_array();
    json_t *samples = self->samples, *groups = json_object_get(overview, "groups");
    /* The last is kept however old, for a program that asks once a minute. */
    while (json_array_size(samples) > 1 && !is_within(json_array_get(samples, 0), now, WINDOW))
        json_array_remove(samples, 0);
    const json_t *oldest = json_array_get(samples, 0);
    WEIR_JSON_EACH (group, groups) {
        const json_t *then = counterpart(group, oldest, "groups");
        int64_t span_ns = time_of(group, now) - time_of(then, weir_json_number(oldest, "time"));
        add_to_group(
            &(change){group, span_ns >= LEAST_SPAN ? then : NULL, (double)span_ns / WEIR_SECOND});
    }
    if (!is_within(json_array_get(samples, json_array_size(samples) - 1), now, LEAST_SPAN))
        json_array_append_new(samples, json_pack("{sI sO}", "time", now, "groups", groups));
}

void weir_rates_free(weir_rates *self)
{
    json_decref(self->samples);
    self->samples = NULL;
}
