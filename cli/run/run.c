/* cli/run/run.c: `weir run`. It checks all that it can, and then runs the job here or on a cluster.
 */
#include <string.h>

#include "cli/command.h"
#include "cli/query/load.h"
#include "cli/replication/feeding.h"
#include "cli/run/monitor.h"
#include "cli/run/preflight.h"
#include "cli/run/run_cluster.h"
#include "cli/run/trace.h"
#include "cli/run/wiring.h"
#include "cli/stop.h"
#include "core/disk.h"
#include "core/log.h"
#include "core/system.h"
#include "node/adapters/uri.h"
#include "node/worker/resident.h"

typedef struct {
    weir_wiring wiring;
    weir_parameter_settings parameters;
    const char *rejects, *state, *console_at;
    int64_t workers, memory_bytes, batch_rows, checkpoint_ns;
    bool trace, step, drop_slots, console;
    weir_log_format log_format;
} run_settings;

static bool check_settings(const run_settings *settings, weir_error *err)
{
    if ((settings->workers || settings->state) && (settings->trace || settings->step)) {
        const char *other = settings->workers ? "--workers" : "--state";
        weir_fail(err, "%s cannot be used with %s", settings->step ? "--step" : "--trace", other);
        return weir_error_hint(err, "leave %s out: the results are the same", other);
    }
    if (settings->log_format == WEIR_LOG_JSON && (settings->trace || settings->step))
        return weir_fail(err, "a trace is text, so it cannot be used with --log-format json");
    return true;
}

static bool turn_until_done(weir_loop *loop, weir_error *err)
{
    bool sound = true;
    while (sound && !weir_loop_done(loop) && !weir_stop_requested())
        sound = weir_loop_turn(loop, WEIR_TIME_MAX, err);
    /* After a failure too, the results that were complete go out. */
    weir_error later;
    if (!weir_loop_done(loop))
        sound = weir_loop_stop(loop, sound ? err : &later) && sound;
    return sound;
}

static bool add_share(const weir_share_setup *setup, bool stepping, weir_loop *loop,
                      weir_error *err)
{
    weir_share *share = weir_share_new(setup, loop, err);
    if (!share || !weir_share_open(share, NULL, err))
        return false;
    if (setup->group->spec->traced)
        weir_loop_add(loop, weir_trace_new(setup->group, weir_share_instance(share), stepping));
    return true;
}

static const char *own_store(void *transport)
{
    return weir_transport_address(transport);
}

static bool add_resident(weir_share_setup share, weir_state_folder *state, weir_loop *loop,
                         weir_error *err)
{
    share.durable = true;
    share.group_name = WEIR_RUN_GROUP;
    share.life = 1;
    share.epoch = (uint64_t)weir_state_folder_run(state);
    if (!(share.transport = weir_state_folder_serve(state, NULL, loop, err)))
        return false;
    weir_resident_setup setup = {.share = share,
                                 .atlas = {.context = share.transport, .store = own_store}};
    weir_resident *resident = weir_resident_new(&setup, err);
    if (resident)
        weir_loop_add(loop, weir_resident_pump(resident));
    return resident != NULL;
}

static bool run_here(const weir_group *group, bool stepping, weir_state_folder *state,
                     weir_reporter reporter, weir_run_console *console, weir_error *err)
{
    weir_budget budget = weir_share_budget(group->spec);
    weir_run_console_start(console, &budget);
    weir_share_setup setup = {.group = group, .reporter = reporter, .budget = &budget};
    weir_loop *loop = weir_loop_new();
    weir_loop_add(loop, weir_stop_pump());
    bool sound =
        (state ? add_resident(setup, state, loop, err) : add_share(&setup, stepping, loop, err)) &&
        turn_until_done(loop, err);
    weir_loop_destroy(&loop);
    return sound;
}

static void note_unread_inputs(const weir_group *group)
{
    size_t count;
    const weir_input *inputs = weir_plan_inputs(group->plan, &count);
    for (size_t i = 0; i < count; i++)
        if (group->uris[i].count && !weir_input_is_needed(group, i))
            weir_tell(WEIR_LOG_INFO, "note: \"%s\" is not read, since no output needs it",
                      inputs[i].name);
}

static bool is_pipe(weir_arena *arena, const char *text)
{
    weir_uri uri;
    if (!weir_uri_parse(arena, text, &uri, &(weir_error){0}) || strcmp(uri.scheme, "file") != 0)
        return false;
    weir_disk_entry entry = weir_disk_look(uri.path ? uri.path : "/dev/stdin");
    return entry.exists && !entry.regular;
}

static void note_resumption(const weir_group *group, const weir_state_folder *state,
                            const char *path)
{
    if (weir_state_folder_is_finished(state)) {
        weir_error note;
        weir_fail(&note, "%sthe run in %s has finished, so nothing more is read or written",
                  weir_log_is_json() ? "" : "weir: ", path);
        weir_error_hint(&note, "remove that folder to run it again; to go on with a file that "
                               "grows, read it with ?follow=true");
        weir_tell_error(WEIR_LOG_INFO, &note);
        return;
    }
    weir_tell(WEIR_LOG_INFO, "going on from the state in %s", path);
    weir_arena *scratch = weir_arena_new();
    size_t count;
    const weir_input *inputs = weir_plan_inputs(group->plan, &count);
    for (size_t i = 0; i < count; i++)
        if (group->uris[i].count && is_pipe(scratch, group->uris[i].items[0]))
            weir_tell(WEIR_LOG_INFO,
                      "note: \"%s\" reads a pipe, so all that it is sent now is taken as new",
                      inputs[i].name);
    weir_arena_destroy(&scratch);
}

/* The signal then only dismisses the console, so the run keeps its own exit status. */
static void linger(weir_run_console *console)
{
    weir_run_console_finish(console);
    weir_tell(WEIR_LOG_INFO, "the console stays at %s until Ctrl-C",
              weir_run_console_link(console));
    while (!weir_stop_requested())
        weir_sleep(&(struct pollfd){weir_stop_descriptor(), POLLIN, 0}, 1, WEIR_TIME_MAX);
    weir_stop_forget_signal();
}

static weir_exit run_checked(const weir_group *group, const run_settings *settings,
                             weir_state_folder *state, weir_run_console *console, weir_error *err)
{
    weir_print_notices(group, false);
    note_unread_inputs(group);
    bool resumed = state && weir_state_folder_run(state) > 1;
    weir_monitor *monitor =
        (resumed ? weir_monitor_resume : weir_monitor_new)(group, settings->rejects, err);
    if (!monitor)
        return WEIR_EXIT_MISTAKE;
    if (resumed)
        note_resumption(group, state, settings->state);
    weir_stop_catch_signals();
    if (console)
        weir_tell(WEIR_LOG_INFO, "the console is at %s", weir_run_console_link(console));
    weir_reporter reporter = weir_run_console_tap(console, weir_monitor_reporter(monitor));
    weir_error failure;
    bool sound = settings->workers
                     ? weir_run_cluster(group, state, reporter, console, &failure)
                     : run_here(group, settings->step, state, reporter, console, &failure);
    if (state && sound && !weir_stop_requested())
        weir_state_folder_finish(state);
    weir_exit status = weir_monitor_finish(monitor, sound ? NULL : &failure);
    weir_monitor_destroy(&monitor);
    if (console && status != WEIR_EXIT_FAILED && !weir_stop_requested())
        linger(console);
    return status;
}

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    run_settings *settings = call->settings;
    if (!check_settings(settings, err))
        return WEIR_EXIT_MISTAKE;
    weir_log_use(settings->log_format);
    if (weir_log_is_json())
        weir_log_start("weir", WEIR_LOG_INFO);
    settings->wiring.unnamed =
        (weir_strings){.items = call->operands.items + 1, .count = call->operands.count - 1};
    weir_spec spec = {
        .memory_bytes = settings->memory_bytes,
        /* One at a time, so that the outputs do not run far ahead of the steps. */
        .batch_rows = settings->step ? 1 : settings->batch_rows,
        .parallelism = settings->workers,
        .checkpoint_ns = settings->checkpoint_ns,
        .traced = settings->trace || settings->step,
        .watched = settings->console || settings->console_at,
    };
    weir_group *group =
        weir_load_group(call->arena, call->operands.items[0], &settings->parameters, &spec, err);
    bool ready = group && weir_wire_up(call->arena, group, &settings->wiring, &spec, err);
    if (ready && settings->drop_slots) {
        weir_exit status = weir_drop_run_slots(call->arena, settings->state, &spec, group, err);
        weir_group_destroy(&group);
        return status;
    }
    /* A run that resumes must have the same outputs, with a console or without. */
    if (ready && spec.watched && !settings->state)
        weir_wire_for_watching(call->arena, group, &spec);
    ready = ready && weir_feed_run(call->arena, settings->state, &spec, &group, err) &&
            weir_group_stage(group, err) &&
            weir_preflight(group, &settings->parameters.files, settings->rejects, err);
    weir_run_console *console = NULL;
    ready = ready &&
            (!spec.watched ||
             (console = weir_run_console_open(group, WEIR_RUN_GROUP, settings->console_at, err)));
    weir_state_folder *state = NULL;
    ready = ready &&
            (!settings->state || (state = weir_state_folder_open(settings->state, group, err)));
    weir_exit status =
        ready ? run_checked(group, settings, state, console, err) : WEIR_EXIT_MISTAKE;
    weir_run_console_destroy(&console);
    weir_state_folder_destroy(&state);
    weir_group_destroy(&group);
    return status;
}

static const weir_option options[] = {
    {.name = "input",
     .letter = 'i',
     .type = WEIR_OPTION_LIST,
     .offset = offsetof(run_settings, wiring.inputs),
     .value_name = "STREAM=URI",
     .help = "what a stream or table reads; repeat it, or give a glob, for more partitions"},
    {.name = "output",
     .letter = 'o',
     .type = WEIR_OPTION_LIST,
     .offset = offsetof(run_settings, wiring.outputs),
     .value_name = "QUERY=URI",
     .help = "where a query's results go; repeat it for more queries"},
    WEIR_PARAMETER_OPTIONS(run_settings),
    {.name = "rejects",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(run_settings, rejects),
     .value_name = "FILE",
     .help = "write every rejected record there, as JSON Lines"},
    {.name = "console",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(run_settings, console),
     .help = "show the results in a browser, as live charts and tables, until Ctrl-C"},
    {.name = "console-at",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(run_settings, console_at),
     .value_name = "[ADDRESS:]PORT",
     .help = "the same, there and not at 127.0.0.1:7300; off loopback it asks for a token"},
    {.name = "log-format",
     .type = WEIR_OPTION_CHOICE,
     .offset = offsetof(run_settings, log_format),
     .choices = weir_log_formats,
     .initial = "text",
     .help = "how each message on standard error is written"},
    {.name = "workers",
     .type = WEIR_OPTION_INTEGER,
     .offset = offsetof(run_settings, workers),
     .least = 1,
     .most = 256,
     .help = "run on a temporary cluster of this many worker processes"},
    {.name = "memory",
     .type = WEIR_OPTION_SIZE,
     .offset = offsetof(run_settings, memory_bytes),
     .least = 1024,
     .help = "the most state that a process may keep, such as 512MB; by default half of the "
             "machine's or control group's memory"},
    {.name = "batch-rows",
     .type = WEIR_OPTION_INTEGER,
     .offset = offsetof(run_settings, batch_rows),
     .least = 1,
     .most = 65536,
     .help = "move at most this many rows at a time, which changes no result"},
    {.name = "trace",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(run_settings, trace),
     .help = "show each instant's tuples, windows and results on standard error"},
    {.name = "step",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(run_settings, step),
     .help = "trace, and wait for Enter after each instant"},
    {.name = "state",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(run_settings, state),
     .value_name = "DIR",
     .help = "keep checkpoints there, so that the same command goes on from where it was stopped "
             "or killed"},
    {.name = "checkpoint",
     .type = WEIR_OPTION_DURATION,
     .offset = offsetof(run_settings, checkpoint_ns),
     .least = WEIR_MILLISECOND,
     .initial = "1 s",
     .help = "the time between checkpoints, with --state"},
    {.name = "drop-slots",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(run_settings, drop_slots),
     .help = "run nothing, and drop the replication slots that this command keeps with --state"},
};

const weir_command weir_command_run = {
    .name = "run",
    .operands = "FILE.cql [INPUT]...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "runs the queries of a CQL file over files and pipes",
    .details =
        "INPUT feeds the only stream, which otherwise reads standard input. With no -o, the\n"
        "last query goes to standard output. A URI is a path, or - for standard input or\n"
        "output, and may end in options such as ?format=tsv.\n\n"
        "Exit status: 0 done; 1 failed while running; 2 a mistake, found before any output\n"
        "was touched; 3 done, but records were rejected.",
    .examples = "# Print the last query's results\n"
                "weir run hourly.cql readings.csv\n"
                "# Chart them in a browser\n"
                "weir run hourly.cql readings.csv --console\n"
                "# Read several files as partitions, on four workers\n"
                "weir run hourly.cql -i 'readings=2026-*.csv' -o hourly=out.csv --workers 4\n"
                "# Follow a growing file, and go on from there after a crash\n"
                "weir run hourly.cql 'file:live.csv?follow=true' -o out.csv --state state\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(run_settings),
    .run = run,
};
