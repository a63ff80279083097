#include "cli/console/run_console.h"

#include <pthread.h>
#include <stdlib.h>

#include "cli/console/console.h"
#include "cli/console/databases.h"
#include "cli/console/libmicrohttpd.h"
#include "cli/console/overview.h"
#include "cli/console/run_figures.h"
#include "cli/console/streams.h"
#include "cli/console/token.h"
#include "coordination/config/address.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time_text.h"

#define HOST "local"
#define LOOPBACK "127.0.0.1"
/* The same each time if it is free, so that a page which is left open finds the next run. */
enum { USUAL_PORT = 7300, GREATEST_PORT = 65535 };

struct weir_run_console {
    weir_scene scene;
    const weir_group *group;
    const char *group_name, *link;
    weir_arena *arena;
    weir_console *console;
    weir_reporter next;
    const weir_budget *budget;

    json_t *streams; /* this and the next belong to the console's thread */
    weir_inquiry databases;

    pthread_mutex_t mutex; /* for all that follows */
    weir_rows *rows;       /* by output */
    weir_run_figures *figures;
    weir_registry *registry; /* of the temporary cluster, or NULL */
    bool finished;
};

static json_t *describe_group(const weir_run_console *self, weir_time now)
{
    json_t *group = weir_run_figures_describe(self->figures, self->group_name);
    weir_deployment deployed = {0};
    if (self->registry)
        deployed = weir_deployment_find(self->registry, self->group_name);
    if (deployed.wanted.value) {
        /* A temporary cluster's record lists no inputs, and gives no parallelism. */
        json_t *own = group;
        group = weir_overview_of_group(self->registry, &deployed, now);
        json_object_set(group, "inputs", json_object_get(own, "inputs"));
        json_object_set(group, "parallelism", json_object_get(own, "parallelism"));
        json_decref(own);
    }
    if (self->finished)
        json_object_set_new(group, "state", json_string("finished"));
    /* It may share values with the registry, which the other thread frees. */
    json_t *copy = json_deep_copy(group);
    json_decref(group);
    return copy;
}

static json_t *overview(weir_scene *scene)
{
    weir_run_console *self = (weir_run_console *)scene;
    weir_time now = weir_wall_time();
    pthread_mutex_lock(&self->mutex);
    json_t *group = describe_group(self, now);
    pthread_mutex_unlock(&self->mutex);
    return json_pack("{ss so ss ss sn s[] s[o] sO s[] s[]}", "mode", "run", "name",
                     weir_json_string(basename(self->group->spec->cql.name)), "host", HOST, "now",
                     weir_time_name(now).text, "stale", "hosts", "groups", group, "streams",
                     self->streams, "events", "dashboards");
}

static bool rows(weir_scene *scene, const char *name, weir_rows_wish wish, weir_buffer *out,
                 weir_error *err)
{
    weir_run_console *self = (weir_run_console *)scene;
    WEIR_JSON_EACH (stream, self->streams) {
        if (strcasecmp(weir_json_text(stream, "name"), name) != 0)
            continue;
        pthread_mutex_lock(&self->mutex);
        weir_rows_write(&self->rows[weir_json_number(stream, "output")], wish, out);
        pthread_mutex_unlock(&self->mutex);
        return true;
    }
    weir_fail(err, "there is no query %s", weir_quote(weir_text_of(name)).text);
    return weir_error_hint(err, "a run's queries are named %s.QUERY", self->group_name);
}

static json_t *rejects(weir_scene *scene, const char *group, weir_error *err)
{
    weir_run_console *self = (weir_run_console *)scene;
    if (strcasecmp(group, self->group_name) != 0) {
        weir_fail(err, "a run has only the group \"%s\"", self->group_name);
        return NULL;
    }
    pthread_mutex_lock(&self->mutex);
    json_t *list = weir_run_figures_rejects(self->figures);
    pthread_mutex_unlock(&self->mutex);
    return json_pack("{so s[] sb}", "rejects", list, "errors", "pending", false);
}

static json_t *replication(weir_scene *scene)
{
    weir_run_console *self = (weir_run_console *)scene;
    return weir_databases_of_run(&self->databases, self->group->spec);
}

/* A run that fails ends, and its console with it. */
static const char *ailment(weir_scene *scene)
{
    (void)scene;
    return NULL;
}

static bool read_place(weir_arena *arena, const char *place, weir_console_setup *setup,
                       weir_error *err)
{
    const char *colon = strrchr(place, ':'), *digits = colon ? colon + 1 : place;
    char *end;
    setup->port = strtol(digits, &end, 10);
    if (!weir_is_digit(*digits) || *end || setup->port > GREATEST_PORT) {
        weir_fail(err, "the console cannot listen at %s", weir_quote(weir_text_of(place)).text);
        return weir_error_hint(err, "give a port, or an address and a port, as in 0.0.0.0:7300");
    }
    if (!colon)
        return true;
    size_t bracket = place[0] == '[' && colon[-1] == ']';
    setup->address = weir_arena_text(arena, place + bracket, (size_t)(colon - place) - 2 * bracket);
    return weir_address_is_any(setup->address) ||
           (setup->address = weir_address_normal(arena, setup->address, err));
}

static bool open_port(weir_run_console *self, const char *place, weir_error *err)
{
    weir_console_setup setup = {.host = HOST, .address = LOOPBACK, .port = USUAL_PORT};
    if (!weir_mhd(err) || (place && !read_place(self->arena, place, &setup, err)))
        return false;
    if (!weir_address_is_loopback(setup.address))
        setup.gate.token = weir_token_new(self->arena);
    if (!(self->console = weir_console_open(&setup, place ? err : &(weir_error){0})) && !place) {
        setup.port = 0;
        self->console = weir_console_open(&setup, err);
    }
    if (!self->console)
        return false;
    const char *own = strchr(setup.address, ':') ? "::1" : LOOPBACK;
    self->link =
        weir_console_link(self->arena, weir_address_is_any(setup.address) ? own : setup.address,
                          weir_console_port(self->console), setup.gate.token);
    return true;
}

/* The page opens at the last query that the user has asked to have written. */
static void list_streams(weir_run_console *self)
{
    const weir_group *group = self->group;
    const weir_job_output *outputs = group->job.outputs;
    size_t chosen = outputs[group->job.output_count - group->spec->unwritten - 1].query;
    self->streams = weir_streams_describe(group, self->group_name);
    WEIR_JSON_EACH (stream, self->streams) {
        size_t output = (size_t)weir_json_number(stream, "output");
        json_object_set_new(stream, "main", json_boolean(outputs[output].query == chosen));
        weir_rows_begin(&self->rows[output], *weir_plan_output_schema(group->plan, output));
    }
}

weir_run_console *weir_run_console_open(const weir_group *group, const char *group_name,
                                        const char *place, weir_error *err)
{
    static const weir_scene_type type = {overview, rows, rejects, replication, ailment, NULL};
    weir_run_console *self = weir_alloc(sizeof *self);
    *self = (weir_run_console){.scene = {&type},
                               .group = group,
                               .group_name = group_name,
                               .arena = weir_arena_new(),
                               .mutex = PTHREAD_MUTEX_INITIALIZER,
                               .figures = weir_run_figures_new(group)};
    self->rows = WEIR_NEW(self->arena, weir_rows, group->job.output_count);
    list_streams(self);
    if (!open_port(self, place, err))
        weir_run_console_destroy(&self);
    return self;
}

const char *weir_run_console_link(const weir_run_console *self)
{
    return self->link;
}

void weir_run_console_destroy(weir_run_console **self_p)
{
    weir_run_console *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_console_destroy(&self->console);
    weir_inquiry_clear(&self->databases);
    for (size_t i = 0; i < self->group->job.output_count; i++)
        weir_tail_clear(&self->rows[i].tail, 0);
    json_decref(self->streams);
    weir_run_figures_destroy(&self->figures);
    weir_registry_destroy(&self->registry);
    weir_arena_destroy(&self->arena);
    free(self);
}

static void take_rows(weir_run_console *self, const weir_report *report)
{
    weir_rows *kept =
        (size_t)report->id < self->group->job.output_count ? &self->rows[report->id] : NULL;
    if (kept && kept->schema.count && !weir_tail_hear(&kept->tail, &kept->schema, report))
        kept->trouble = "some rows could not be read";
}

static void take(void *context, const weir_report *report)
{
    weir_run_console *self = context;
    pthread_mutex_lock(&self->mutex);
    if (report->kind == WEIR_REPORT_ROWS)
        take_rows(self, report);
    else
        weir_run_figures_take(self->figures, report, self->budget);
    pthread_mutex_unlock(&self->mutex);
    self->next.take(self->next.context, report);
}

weir_reporter weir_run_console_tap(weir_run_console *self, weir_reporter next)
{
    if (!self)
        return next;
    self->next = next;
    return (weir_reporter){take, self};
}

void weir_run_console_start(weir_run_console *self, const weir_budget *budget)
{
    if (!self)
        return;
    self->budget = budget;
    weir_console_start(self->console, &self->scene);
}

void weir_run_console_show(weir_run_console *self, const weir_registry *registry)
{
    if (!self)
        return;
    weir_registry *copy = weir_registry_copy(registry);
    pthread_mutex_lock(&self->mutex);
    weir_registry_destroy(&self->registry);
    self->registry = copy;
    pthread_mutex_unlock(&self->mutex);
}

void weir_run_console_finish(weir_run_console *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->finished = true;
    for (size_t i = 0; i < self->group->job.output_count; i++)
        self->rows[i].ended = true;
    pthread_mutex_unlock(&self->mutex);
}
