/* cli/client/pub.c: `weir pub`. The stream's own declaration comes from the broker, and makes a
 * small job here, so that a file is checked, read and reported on exactly as `weir run` would. */
#include <inttypes.h>
#include <string.h>

#include "cascade/client/publication.h"
#include "cli/client/connect.h"
#include "cli/run/monitor.h"
#include "cli/run/preflight.h"
#include "cli/stop.h"
#include "node/cql/parser.h"
#include "node/worker/linking.h"
#include "node/worker/sources/intake.h"

#define NO_FILE "/dev/null"
#define QUERY "what is published"
#define REPORT_PERIOD (200 * WEIR_MILLISECOND)
#define LONG_STALL (5 * WEIR_SECOND)

typedef struct {
    weir_cluster_choice cluster;
    const char *name, *rejects;
    bool end;
} pub_settings;

typedef struct {
    const pub_settings *settings;
    weir_client *client;
    weir_publication *publication;
    weir_share_site site;
    weir_intake intake;
    weir_time report_at;
    int64_t durable_records;
    weir_time stalled_at; /* when to say that no more become durable; 0 while none are awaited */
} publisher;

/* A store that is full just takes no more. Returns when to look again. */
static weir_time tell_of_stall(publisher *self)
{
    int64_t durable = weir_publication_durable_records(self->publication);
    weir_time now = weir_steady_time();
    if (weir_publication_settled(self->publication) ||
        !weir_publication_tether(self->publication)->greeted) {
        self->stalled_at = 0;
        return WEIR_TIME_MAX;
    }
    if (!self->stalled_at || durable != self->durable_records)
        self->stalled_at = now + LONG_STALL;
    self->durable_records = durable;
    if (now >= self->stalled_at) {
        weir_error wait;
        weir_fail(&wait, "waiting for the stream's store, which has taken nothing for %s",
                  weir_duration_name(LONG_STALL).text);
        weir_error_hint(&wait, "\"weir status\" says if it is full, and why");
        weir_command_complain(&wait);
        self->stalled_at = WEIR_TIME_MAX;
    }
    return self->stalled_at;
}

static bool turn(publisher *self, weir_time deadline, int fd, weir_error *err)
{
    weir_time due = tell_of_stall(self);
    deadline = WEIR_MIN(deadline, due);
    return weir_connect_turn(self->client, weir_publication_tether(self->publication), deadline, fd,
                             err);
}

/* A request to stop may leave it unsettled. */
static bool settle(publisher *self, weir_error *err)
{
    const weir_tether *tether = weir_publication_tether(self->publication);
    weir_time deadline = WEIR_TIME_MAX;
    while (!weir_publication_settled(self->publication) && weir_steady_time() < deadline) {
        deadline = weir_connect_last_chance(tether, deadline);
        if (!turn(self, deadline, -1, err))
            return false;
    }
    return true;
}

static void report(publisher *self)
{
    weir_report_send(&self->site.reporter, *self->intake.gauge);
    int64_t written = weir_publication_durable_records(self->publication);
    weir_report_send(&self->site.reporter,
                     (weir_report){.kind = WEIR_REPORT_WRITTEN, .count = written});
    self->report_at = weir_steady_time() + REPORT_PERIOD;
}

static bool send_some(publisher *self, bool *moved, weir_error *err)
{
    weir_records records;
    if (!weir_intake_read(&self->intake, &records, moved, err))
        return false;
    if (!records.batch)
        return true;
    for (size_t i = 0; i < records.reject_count; i++)
        weir_intake_reject(&self->intake, &records.rejects[i]);
    bool ok = weir_publication_add_records(self->publication, records.batch, err);
    weir_batch_release(&records.batch);
    return ok;
}

static bool send_all(publisher *self, weir_error *err)
{
    const weir_partition *partition = self->intake.partition;
    while (!partition->ended && !weir_stop_requested()) {
        bool moved = false, room = weir_publication_has_room(self->publication);
        if (room && !send_some(self, &moved, err))
            return false;
        int fd = room && !moved ? weir_partition_descriptor(partition) : -1;
        if (!turn(self, moved || partition->ended ? WEIR_TIME_MIN : WEIR_TIME_MAX, fd, err))
            return false;
        if (weir_steady_time() >= self->report_at)
            report(self);
    }
    return weir_stop_requested() || weir_publication_check_repeated(self->publication, err);
}

static bool open_input(publisher *self, weir_error *err)
{
    size_t count;
    const weir_input *input = weir_plan_inputs(self->site.group->plan, &count);
    weir_schema schema = weir_input_published_schema(self->site.arena, input);
    uint32_t *fields = WEIR_NEW(self->site.arena, uint32_t, schema.count);
    for (size_t c = 0; c < schema.count; c++)
        fields[c] = (uint32_t)(c < input->schema.count ? c : c + WEIR_EXTRA_OP);
    weir_port port = {.kind = WEIR_PORT_INPUT, .schema = schema, .fields = fields};
    return weir_intake_open(&self->intake, &self->site, &port, 0, err);
}

/* What was read before a failure is still published, but the stream is then not ended. */
static weir_exit publish(publisher *self, weir_monitor *monitor)
{
    weir_error failure, later;
    self->site.reporter = weir_monitor_reporter(monitor);
    uint64_t earlier = weir_publication_to_repeat(self->publication);
    if (earlier)
        fprintf(stderr, "weir: resuming after the %" PRIu64 " records that \"%s\" has published\n",
                earlier, self->settings->name);
    bool opened = open_input(self, &failure), sound = opened && send_all(self, &failure);
    bool ending = sound && self->settings->end && !weir_stop_requested();
    if (!ending && weir_publication_tally(self->publication).count > earlier)
        weir_publication_add(self->publication, WEIR_DEED_COMMIT, 0);
    weir_publication_add(self->publication, ending ? WEIR_DEED_END : WEIR_DEED_LEAVE, 0);
    sound = settle(self, sound ? &failure : &later) && sound;
    if (opened)
        report(self);
    weir_intake_close(&self->intake);
    return weir_monitor_finish(monitor, sound ? NULL : &failure);
}

/* The query never runs. It is there so that the input is needed, and has an output to count. */
static weir_group *plan_job(const publisher *self, const weir_invocation *call, weir_error *err)
{
    weir_arena *arena = call->arena;
    const char *declaration = weir_publication_declaration(self->publication);
    weir_spec *spec = WEIR_NEW(arena, weir_spec, 1);
    spec->cql = (weir_source_text){NO_FILE, declaration, strlen(declaration)};
    const weir_ast *ast = weir_cql_parse(arena, &spec->cql, NULL, err);
    if (!ast || (ast->statements.count != 1 && !weir_fail(err, "the broker's answer is damaged")))
        return NULL;
    weir_ast_name name = ast->statements.items[0].name;
    spec->cql.text =
        weir_arena_format(arena, "%s REGISTER QUERY \"%s\" SELECT * FROM %.*s;", declaration, QUERY,
                          (int)name.span.size, declaration + name.span.offset);
    spec->cql.size = strlen(spec->cql.text);
    weir_spec_input input = {.stream = name.text};
    WEIR_PUSH(arena, input.uris, call->operands.count > 1 ? call->operands.items[1] : "-");
    WEIR_PUSH(arena, spec->inputs, input);
    WEIR_PUSH(arena, spec->outputs, (weir_spec_output){.query = QUERY, .uri = NO_FILE});
    return weir_group_new(spec, err);
}

static weir_exit run_joined(publisher *self, const weir_invocation *call, weir_error *err)
{
    const char *rejects = self->settings->rejects;
    weir_group *group = plan_job(self, call, err);
    weir_monitor *monitor = NULL;
    if (group && weir_group_stage(group, err) &&
        weir_preflight(group, &(weir_strings){0}, rejects, err))
        monitor = weir_monitor_new(group, rejects, err);
    weir_exit status = WEIR_EXIT_MISTAKE;
    if (monitor) {
        self->site = (weir_share_site){.group = group, .arena = call->arena};
        status = publish(self, monitor);
    } else {
        weir_publication_add(self->publication, WEIR_DEED_LEAVE, 0);
        settle(self, &(weir_error){0});
    }
    weir_monitor_destroy(&monitor);
    weir_group_destroy(&group);
    return status;
}

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    const pub_settings *settings = call->settings;
    publisher self = {settings,
                      .client = weir_connect(call, &settings->cluster, settings->name, err)};
    if (!self.client)
        return WEIR_EXIT_MISTAKE;
    self.publication = weir_publication_new(self.client, call->operands.items[0], settings->name);
    weir_exit status = settle(&self, err) && weir_publication_settled(self.publication)
                           ? run_joined(&self, call, err)
                           : weir_connect_failure(weir_publication_tether(self.publication));
    weir_publication_destroy(&self.publication);
    weir_client_close(&self.client);
    return status;
}

static const weir_option options[] = {
    {.name = "end",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(pub_settings, end),
     .help = "afterwards, end the whole stream, for every publisher"},
    {.name = "rejects",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(pub_settings, rejects),
     .value_name = "FILE",
     .help = "write every record that cannot be read there, as JSON Lines"},
    {.name = "name",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(pub_settings, name),
     .value_name = "NAME",
     .help = "skip the records that this name has published, if they are unchanged"},
    WEIR_CLIENT_OPTIONS(pub_settings),
};

const weir_command weir_command_pub = {
    .name = "pub",
    .operands = "GROUP.STREAM [FILE]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "publishes records to a running group, and returns once they are durable",
    .details =
        "With no FILE it reads standard input. Records that cannot be read are rejected here;\n"
        "those that turn out to be late are rejected by the group: see \"weir rejects\".",
    .examples = "# If this is cut short, the same command sends only the rest\n"
                "weir pub live.raw readings.csv --name loader\n"
                "tail -n +1 -f live.csv | weir pub live.raw --broker 127.0.0.1:7400\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(pub_settings),
    .run = run,
};
