/* cli/replication/feeding_run.c: the captures of `weir run`, whose slots are named after its state
 * folder. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/query/load.h"
#include "cli/replication/feeding.h"
#include "cli/replication/loop.h"
#include "cli/run/state_folder.h"
#include "core/disk.h"
#include "core/log.h"
#include "node/replication/source.h"

/* The same for any way to write it, and before the folder exists. */
static const char *full_path(weir_arena *arena, const char *path)
{
    char *real = realpath(path, NULL);
    const char *full = weir_arena_string(arena, real);
    free(real);
    if (full)
        return full;
    const char *parent = dirname(weir_arena_string(arena, path));
    if (strcmp(parent, path) == 0)
        return path;
    parent = full_path(arena, parent);
    return weir_arena_format(arena, "%s/%s", strcmp(parent, "/") == 0 ? "" : parent,
                             basename(weir_arena_string(arena, path)));
}

static bool is_carried(const weir_feeding_plan *plan, const char *stream)
{
    for (size_t i = 0; i < plan->fed.count; i++)
        if (plan->fed.items[i].carrier && strcmp(plan->fed.items[i].stream, stream) == 0)
            return true;
    for (size_t i = 0; i < plan->carriers.count; i++)
        if (strcmp(plan->carriers.items[i].name, stream) == 0)
            return true;
    return false;
}

/* The spec's names lie in the group, which is about to go. */
static void rewire(const weir_feeding_plan *plan, weir_spec *spec)
{
    weir_arena *arena = plan->arena;
    size_t kept = 0;
    for (size_t i = 0; i < spec->inputs.count; i++) {
        weir_spec_input input = spec->inputs.items[i];
        input.stream = weir_arena_string(arena, input.stream);
        if (!is_carried(plan, input.stream))
            spec->inputs.items[kept++] = input;
    }
    spec->inputs.count = kept;
    for (size_t i = 0; i < plan->carriers.count; i++) {
        weir_spec_input input = {.stream = plan->carriers.items[i].name};
        WEIR_PUSH(arena, input.uris, weir_carrier_uri(arena, &plan->carriers.items[i], false));
        WEIR_PUSH(arena, spec->inputs, input);
    }
    for (size_t i = 0; i < spec->outputs.count; i++)
        spec->outputs.items[i].query = weir_arena_string(arena, spec->outputs.items[i].query);
    spec->fed = plan->fed;
}

static bool draw_up(weir_feeding_plan *plan, const char *state, weir_spec *spec,
                    const weir_group *group, weir_error *err)
{
    plan->owner = state ? full_path(plan->arena, state) : NULL;
    const weir_input *inputs = weir_plan_inputs(group->plan, &(size_t){0});
    for (size_t i = 0, id; i < spec->inputs.count; i++) {
        weir_spec_input *given = &spec->inputs.items[i];
        if (!weir_group_find_input(group, given->stream, &id, err) ||
            !weir_feeding_add(plan, &inputs[id], &given->uris, err))
            return false;
    }
    return true;
}

/* Any other query may give the tables new names. */
static bool passes_on(const weir_ast *ast, const char *query, const char *stream)
{
    for (size_t i = 0; ast && i < ast->statements.count; i++) {
        const weir_ast_select *select = ast->statements.items[i].query;
        if (select && strcasecmp(ast->statements.items[i].name.text, query) == 0)
            return select->items.count == 1 && select->items.items[0].expr->kind == WEIR_AST_STAR &&
                   select->from.items[0].name.text &&
                   strcasecmp(select->from.items[0].name.text, stream) == 0;
    }
    return false;
}

static bool check_loops(weir_arena *arena, const weir_carrier *carrier, const weir_spec *spec,
                        weir_error *err)
{
    const weir_ast *ast = weir_parse_quietly(arena, &spec->cql, &spec->parameters);
    for (size_t i = 0; i < spec->outputs.count; i++) {
        const weir_spec_output *output = &spec->outputs.items[i];
        weir_uri target;
        if (passes_on(ast, output->query, carrier->name) &&
            weir_uri_parse(arena, output->uri, &target, &(weir_error){0}) &&
            weir_uri_option_of(&target, "changes") &&
            !weir_loop_check(arena, &carrier->source, carrier->subscriptions.items, &target, err))
            return false;
    }
    return true;
}

bool weir_feed_run(weir_arena *arena, const char *state, weir_spec *spec, weir_group **group,
                   weir_error *err)
{
    weir_feeding_plan plan = {.arena = arena};
    if (!draw_up(&plan, state, spec, *group, err))
        return false;
    for (size_t i = 0; i < plan.carriers.count; i++)
        if (!check_loops(arena, &plan.carriers.items[i], spec, err))
            return false;
    if (plan.fed.count || plan.carriers.count) {
        rewire(&plan, spec);
        weir_group_destroy(group);
        *group = weir_group_new(spec, err);
    }
    /* A run that resumes waits for a source that is down, and applies all that came before a change
     * of schema. */
    bool resumes = state && weir_disk_look(weir_arena_format(arena, "%s/job", state)).exists;
    if (!*group || (!resumes && !weir_captures_check(arena, spec, err)))
        return false;
    for (size_t i = 0; state && i < plan.carriers.count; i++)
        weir_tell(WEIR_LOG_INFO,
                  "note: between runs, the source keeps its log for the slot %s; when you are "
                  "done with it, give this command with --drop-slots",
                  weir_uri_option_of(&plan.carriers.items[i].source, "slot"));
    return true;
}

static bool check_dropping(const weir_feeding_plan *plan, const char *state, weir_error *err)
{
    if (!state) {
        weir_fail(err, "--drop-slots needs --state, since only such a run keeps a slot");
        return weir_error_hint(err, "give the run's own command, and add --drop-slots");
    }
    if (plan->carriers.count == 0)
        return weir_fail(err, "no input follows a table, so there is no slot to drop");
    return weir_state_folder_check_idle(state, err);
}

static bool drop_slot(weir_arena *arena, const weir_carrier *carrier, weir_error *err)
{
    const char *capture = weir_carrier_uri(arena, carrier, false);
    weir_source_report report;
    if (!weir_source_ask(capture, arena, &report, err) || !weir_source_drop(capture, err))
        return false;
    printf("slot %s %s\n", report.slot, report.exists ? "is dropped" : "does not exist");
    return true;
}

weir_exit weir_drop_run_slots(weir_arena *arena, const char *state, weir_spec *spec,
                              const weir_group *group, weir_error *err)
{
    weir_feeding_plan plan = {.arena = arena};
    if (!draw_up(&plan, state, spec, group, err) || !check_dropping(&plan, state, err))
        return WEIR_EXIT_MISTAKE;
    for (size_t i = 0; i < plan.carriers.count; i++)
        if (!drop_slot(arena, &plan.carriers.items[i], err))
            return WEIR_EXIT_FAILED;
    return WEIR_EXIT_DONE;
}
