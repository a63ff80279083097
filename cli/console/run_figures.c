#include "cli/console/run_figures.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/console/rejects.h"
#include "core/system.h"
#include "core/time_text.h"
#include "node/adapters/adapter.h"
#include "node/worker/rejects_file.h"

/* Reports come more often than this while their figures change. */
#define OLDEST_REPORT (500 * WEIR_MILLISECOND)
enum { MOST_KEPT_RECORD_BYTES = 4096 };

typedef struct {
    const char *name;
    int64_t read;
    weir_time clock;
} partition_figures;

typedef struct {
    partition_figures *partitions;
    int64_t rejected;
} input_figures;

typedef struct {
    int64_t written, refused, dropped;
} output_figures;

struct weir_run_figures {
    const weir_group *group;
    weir_arena *arena;
    const weir_input *declared;
    size_t input_count;
    input_figures *inputs;
    output_figures *outputs;
    char *waiting_for; /* or NULL */
    size_t state_bytes;
    weir_time read_at; /* the steady time of the last such report */

    weir_buffer rejects[WEIR_REJECTS_SHOWN]; /* a ring of lines */
    size_t reject_count;
};

weir_run_figures *weir_run_figures_new(const weir_group *group)
{
    weir_run_figures *self = weir_alloc(sizeof *self);
    weir_arena *arena = self->arena = weir_arena_new();
    self->group = group;
    self->declared = weir_plan_inputs(group->plan, &self->input_count);
    self->inputs = WEIR_NEW(arena, input_figures, self->input_count);
    self->outputs = WEIR_NEW(arena, output_figures, group->job.output_count);
    for (size_t i = 0; i < self->input_count; i++) {
        const weir_strings *uris = &group->uris[i];
        self->inputs[i].partitions = WEIR_NEW(arena, partition_figures, uris->count);
        for (size_t p = 0; p < uris->count; p++) {
            weir_endpoint endpoint;
            bool checked =
                weir_endpoint_for_input(arena, uris->items[p], &endpoint, &(weir_error){0});
            WEIR_ASSERT(checked);
            self->inputs[i].partitions[p] = (partition_figures){endpoint.name, 0, WEIR_TIME_MIN};
        }
    }
    return self;
}

void weir_run_figures_destroy(weir_run_figures **self_p)
{
    weir_run_figures *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < WEIR_REJECTS_SHOWN; i++)
        weir_buffer_free(&self->rejects[i]);
    free(self->waiting_for);
    weir_arena_destroy(&self->arena);
    free(self);
}

static void keep_reject(weir_run_figures *self, weir_report reject, const char *stream,
                        const char *source)
{
    weir_buffer *line = &self->rejects[self->reject_count++ % WEIR_REJECTS_SHOWN];
    line->size = 0;
    reject.record.size = WEIR_MIN(reject.record.size, (size_t)MOST_KEPT_RECORD_BYTES);
    weir_reject_to_json(&reject, stream, source, line);
}

static void take_from_input(weir_run_figures *self, const weir_report *report)
{
    if ((size_t)report->id >= self->input_count ||
        (size_t)report->partition >= self->group->uris[report->id].count)
        return;
    input_figures *input = &self->inputs[report->id];
    partition_figures *partition = &input->partitions[report->partition];
    if (report->kind == WEIR_REPORT_READ) {
        partition->read = report->count;
        partition->clock = report->time;
        self->read_at = weir_steady_time();
    } else if (report->kind == WEIR_REPORT_RESUMED) {
        input->rejected += report->count;
    } else {
        input->rejected++;
        keep_reject(self, *report, self->declared[report->id].name,
                    report->source ? report->source : partition->name);
    }
}

void weir_run_figures_take(weir_run_figures *self, const weir_report *report,
                           const weir_budget *budget)
{
    self->state_bytes = budget ? budget->used_bytes : 0;
    switch (report->kind) {
    case WEIR_REPORT_READ:
    case WEIR_REPORT_REJECT:
    case WEIR_REPORT_RESUMED:
        take_from_input(self, report);
        break;
    case WEIR_REPORT_WRITTEN:
        if ((size_t)report->id < self->group->job.output_count)
            self->outputs[report->id] =
                (output_figures){report->count, report->size, report->position};
        break;
    case WEIR_REPORT_REFUSED:
        keep_reject(self, *report, report->query, report->query);
        break;
    case WEIR_REPORT_WAITING:
        free(self->waiting_for);
        self->waiting_for = *report->what ? weir_strdup(report->what) : NULL;
        break;
    default:
        break;
    }
}

static int64_t count_read(const weir_run_figures *self, size_t input)
{
    int64_t read = 0;
    for (size_t p = 0; p < self->group->uris[input].count; p++)
        read += self->inputs[input].partitions[p].read;
    return read;
}

/* That of the hindmost partition that has a time, or WEIR_TIME_MAX. */
static weir_time clock_of(const weir_run_figures *self)
{
    weir_time least = WEIR_TIME_MAX;
    for (size_t i = 0; i < self->input_count; i++) {
        for (size_t p = 0; p < self->group->uris[i].count; p++) {
            const partition_figures *one = &self->inputs[i].partitions[p];
            if (one->read && one->clock >= WEIR_TIMESTAMP_FIRST &&
                one->clock <= WEIR_TIMESTAMP_LAST)
                least = WEIR_MIN(least, one->clock);
        }
    }
    return least;
}

static json_t *describe_instance(const weir_run_figures *self)
{
    int64_t read = 0;
    output_figures sum = {0};
    for (size_t i = 0; i < self->input_count; i++)
        read += count_read(self, i);
    for (size_t i = 0; i < self->group->job.output_count; i++) {
        sum.written += self->outputs[i].written;
        sum.refused += self->outputs[i].refused;
        sum.dropped += self->outputs[i].dropped;
    }
    weir_time clock = clock_of(self);
    bool timed = clock != WEIR_TIME_MAX;
    return json_pack("{ss si sn sn si so so sn sI sI sI sI so}", "stage",
                     weir_plan_topology(self->group->plan)->stages[0].name, "index", 1, "host",
                     "worker", "pid", getpid(), "clock",
                     weir_json_string(timed ? weir_time_name(clock).text : NULL), "clock_ns",
                     timed ? json_integer(clock) : json_null(), "lag", "tuples_in", read,
                     "tuples_out", sum.written, "refused", sum.refused, "dropped", sum.dropped,
                     "waiting_for", weir_json_string(self->waiting_for));
}

json_t *weir_run_figures_describe(const weir_run_figures *self, const char *group_name)
{
    int64_t workers = self->group->spec->parallelism;
    json_t *inputs = json_array(), *stages = json_array(), *instances = json_array();
    for (size_t i = 0; i < self->input_count; i++)
        if (self->group->uris[i].count)
            json_array_append_new(inputs, json_pack("{so sI sI}", "name",
                                                    weir_json_string(self->declared[i].name),
                                                    "read", count_read(self, i), "rejected",
                                                    self->inputs[i].rejected));
    if (!workers) {
        json_t *instance = describe_instance(self);
        json_array_append_new(
            stages,
            json_pack("{sO si}", "name", json_object_get(instance, "stage"), "instances", 1));
        json_array_append_new(instances, instance);
    }
    int64_t age_ns = weir_steady_time() - self->read_at;
    return json_pack("{ss ss sn sI so sI so so so s[] s[]}", "name", group_name, "state",
                     workers ? "starting" : "running", "error", "parallelism",
                     WEIR_MAX(workers, (int64_t)1), "state_bytes",
                     workers ? json_null() : json_integer((json_int_t)self->state_bytes), "age_ns",
                     WEIR_MIN(age_ns, OLDEST_REPORT), "inputs", inputs, "stages", stages,
                     "instances", instances, "links", "reads");
}

json_t *weir_run_figures_rejects(const weir_run_figures *self)
{
    json_t *list = json_array();
    for (size_t i = 0; i < WEIR_REJECTS_SHOWN; i++)
        weir_rejects_add(
            list, weir_buffer_text(&self->rejects[(self->reject_count + i) % WEIR_REJECTS_SHOWN]));
    return list;
}
