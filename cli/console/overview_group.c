/* cli/console/overview_group.c: one group's part of an overview: its links, and how far behind
 * each of its parts is. */
#include <string.h>

#include "cli/cluster/survey.h"
#include "cli/console/overview.h"
#include "core/time.h"
#include "node/worker/linking.h"
#include "node/worker/service/job_record.h"

/* A worker whose figures change reports them more often than this. */
#define OLDEST_REPORT (1200 * WEIR_MILLISECOND)

typedef struct {
    weir_arena *arena;
    const weir_registry *registry;
    const weir_deployment *group;
    json_t *out;
} sketch;

/* The least and the greatest of some clocks. */
typedef struct {
    weir_time least, greatest;
} spread;
#define NO_CLOCKS ((spread){WEIR_TIME_MAX, WEIR_TIME_MIN})

static bool has_clock(const json_t *report)
{
    weir_time clock = weir_json_number(report, "clock");
    return report && clock >= WEIR_TIMESTAMP_FIRST && clock <= WEIR_TIMESTAMP_LAST;
}

static void widen(spread *self, const json_t *report)
{
    weir_time clock = weir_json_number(report, "clock");
    if (has_clock(report))
        *self = (spread){WEIR_MIN(self->least, clock), WEIR_MAX(self->greatest, clock)};
}

static json_t *lag_of(weir_time clock, weir_time ahead)
{
    if (clock == WEIR_TIME_MAX || ahead == WEIR_TIME_MIN || ahead == WEIR_TIME_MAX)
        return json_null();
    return json_real(ahead > clock ? (double)((weir_int128)ahead - clock) / WEIR_SECOND : 0);
}

static const json_t *stage_at(const sketch *self, size_t stage)
{
    return json_array_get(json_object_get(self->group->wanted.value, "stages"), stage);
}

static size_t width_of(const sketch *self, size_t stage)
{
    return json_array_size(json_object_get(stage_at(self, stage), "hosts"));
}

static spread clocks_of(const sketch *self, size_t stage)
{
    spread clocks = NO_CLOCKS;
    for (size_t i = 0; i < width_of(self, stage); i++)
        widen(&clocks, weir_survey_report(self->registry, self->group, stage, i));
    return clocks;
}

static void add_up(json_t *sum, const json_t *part, const char *name)
{
    json_object_set_new(sum, name,
                        json_integer(weir_json_number(sum, name) + weir_json_number(part, name)));
}

/* A link's figures are the sums of its senders'. */
static void add_sender(const sketch *self, size_t stage, const json_t *sent, const spread *clocks)
{
    json_t *links = json_object_get(self->out, "links"), *link = NULL;
    size_t to = (size_t)weir_json_number(sent, "to");
    if (!stage_at(self, to))
        return;
    WEIR_JSON_EACH (other, links)
        if (weir_json_is(other, "name", weir_json_text(sent, "name")))
            link = other;
    if (!link) {
        link = json_pack("{ss ss ss ss so}", "name", weir_json_text(sent, "name"), "from",
                         weir_json_text(stage_at(self, stage), "name"), "to",
                         weir_json_text(stage_at(self, to), "name"), "dispatch",
                         weir_json_text(sent, "dispatch"), "lag",
                         lag_of(clocks[to].least, clocks[stage].greatest));
        json_array_append_new(links, link);
    }
    add_up(link, sent, "tuples");
    add_up(link, sent, "kept_bytes");
}

/* Links lead only to later stages, so each stage's feeders have been seen before it. */
static void add_stages(const sketch *self)
{
    size_t count = json_array_size(json_object_get(self->group->wanted.value, "stages")), next = 0;
    spread *clocks = WEIR_NEW(self->arena, spread, count);
    weir_time *ahead = WEIR_NEW(self->arena, weir_time, count);
    for (size_t stage = 0; stage < count; stage++)
        ahead[stage] = (clocks[stage] = clocks_of(self, stage)).greatest;
    for (size_t stage = 0; stage < count; stage++) {
        json_array_append_new(json_object_get(self->out, "stages"),
                              json_pack("{ss sI}", "name",
                                        weir_json_text(stage_at(self, stage), "name"), "instances",
                                        (json_int_t)width_of(self, stage)));
        for (size_t i = 0; i < width_of(self, stage); i++) {
            const json_t *report = weir_survey_report(self->registry, self->group, stage, i);
            json_t *clock = has_clock(report) ? json_object_get(report, "clock") : NULL;
            json_object_update_new(
                json_array_get(json_object_get(self->out, "instances"), next++),
                json_pack("{sO? so sO*}", "clock_ns", clock, "lag",
                          lag_of(clock ? json_integer_value(clock) : WEIR_TIME_MAX, ahead[stage]),
                          "links", json_object_get(report, "links")));
            WEIR_JSON_EACH (sent, json_object_get(report, "links")) {
                size_t to = (size_t)weir_json_number(sent, "to");
                add_sender(self, stage, sent, clocks);
                if (to < count)
                    ahead[to] = WEIR_MAX(ahead[to], clocks[stage].greatest);
            }
        }
    }
}

/* The clock of the hindmost instance that has that "input" or "output". */
static weir_time clock_at_edge(const weir_registry *registry, const weir_deployment *group,
                               const char *kind, const char *name)
{
    spread clocks = NO_CLOCKS;
    const char *worker;
    json_t *boot;
    json_object_foreach (json_object_get(group->placement.value, "workers"), worker, boot) {
        const json_t *news = weir_deployment_news(group, registry, WEIR_KEY_STREAMS, worker);
        WEIR_JSON_EACH (port, json_object_get(news, "streams"))
            if (weir_json_is(port, "kind", kind) &&
                strcasecmp(weir_json_text(port, "stream"), name) == 0)
                widen(&clocks,
                      weir_survey_report(registry, group, (size_t)weir_json_number(port, "stage"),
                                         (size_t)weir_json_number(port, "index")));
    }
    return clocks.least;
}

static void add_read(const sketch *self, const char *input, const char *uri)
{
    weir_log_uri log;
    weir_deployment writer;
    if (!weir_log_uri_parse(self->arena, uri, &log, &(weir_error){0}) || !log.name ||
        log.published || !weir_log_group(self->registry, log.name, &writer))
        return;
    weir_time written =
        clock_at_edge(self->registry, &writer, "output", log.name + strlen(writer.name) + 1);
    weir_time read = clock_at_edge(self->registry, self->group, "input", input);
    json_array_append_new(json_object_get(self->out, "reads"),
                          json_pack("{so ss so so}", "stream", weir_json_string(log.name), "group",
                                    writer.name, "input", weir_json_string(input), "lag",
                                    lag_of(read, written)));
}

static void add_reads(const sketch *self)
{
    const json_t *wanted = self->group->wanted.value;
    weir_spec spec;
    if (json_array_size(json_object_get(wanted, "reads")) == 0 ||
        !weir_job_record_read(self->arena, wanted, &spec, &(weir_error){0}))
        return;
    for (size_t i = 0; i < spec.inputs.count; i++)
        for (size_t u = 0; u < spec.inputs.items[i].uris.count; u++)
            add_read(self, spec.inputs.items[i].stream, spec.inputs.items[i].uris.items[u]);
}

static bool has_all_counts(const sketch *self)
{
    WEIR_JSON_EACH (instance, json_object_get(self->out, "instances"))
        if (!json_is_integer(json_object_get(instance, "tuples_in")))
            return false;
    return true;
}

/* A sum that lacks a worker's part would look like a counter that has started again. */
static void withhold_sums(const sketch *self)
{
    json_object_set_new(self->out, "state_bytes", json_null());
    WEIR_JSON_EACH (link, json_object_get(self->out, "links"))
        json_object_update_new(link, json_pack("{sn sn}", "tuples", "kept_bytes"));
}

/* A report's age is bounded, since hosts' clocks may differ and a quiet worker sends none. */
static void add_workers(const sketch *self, weir_time now)
{
    json_t *workers = json_object_get(self->group->placement.value, "workers"), *boot;
    int64_t age_ns = 0, count = 0;
    const char *worker;
    json_object_foreach (workers, worker, boot) {
        const json_t *report =
            weir_deployment_news(self->group, self->registry, WEIR_KEY_REPORTS, worker);
        weir_time time = weir_json_number(report, "time");
        age_ns += now - WEIR_MAX(WEIR_MIN(time, now), now - OLDEST_REPORT);
        count += report != NULL;
        add_up(self->out, report, "state_bytes");
    }
    size_t placed = json_object_size(workers);
    json_object_set_new(self->out, "age_ns", json_integer(placed ? age_ns / (int64_t)placed : 0));
    if (!self->group->epoch)
        json_object_set_new(self->out, "state_bytes", json_null());
    else if ((size_t)count < placed || !has_all_counts(self))
        withhold_sums(self);
}

json_t *weir_overview_of_group(const weir_registry *registry, const weir_deployment *group,
                               weir_time now)
{
    sketch self = {weir_arena_new(), registry, group, NULL};
    self.out = weir_survey_group(self.arena, registry, group);
    json_object_update_new(
        self.out, json_pack("{sI s[] s[] s[]}", "epoch", group->epoch, "stages", "links", "reads"));
    add_stages(&self);
    add_reads(&self);
    add_workers(&self, now);
    weir_arena_destroy(&self.arena);
    return self.out;
}
