#include "node/adapters/postgresql/source_orders.h"

#include <inttypes.h>
#include <string.h>

#include "core/text.h"

#define ORDERS "\"%s\".subscriptions"
#define UNDEFINED_TABLE "42P01"

static weir_phase phase_named(const char *name)
{
    weir_phase phase = WEIR_PHASE_DISTRIBUTING;
    while (phase > WEIR_PHASE_IDLE && strcmp(weir_phase_name(phase), name) != 0)
        phase--;
    return phase;
}

static const char *first_goal(const weir_subscription_spec *spec)
{
    return weir_phase_name(spec->manual ? WEIR_PHASE_IDLE : WEIR_PHASE_DISTRIBUTING);
}

static bool add_row(weir_pg_session *session, const char *slot, const weir_subscription_spec *spec)
{
    const char *name = weir_pg_quote_string(session->visit, spec->name);
    return weir_pg_run(session,
                       "INSERT INTO " ORDERS " (name, wanted, loads) VALUES (%s, '%s', %s) "
                       "ON CONFLICT DO NOTHING",
                       slot, name, first_goal(spec), spec->manual ? "false" : "true") &&
           (spec->manual ||
            weir_pg_run(session,
                        "UPDATE " ORDERS " SET wanted = 'distributing', loads = true "
                        "WHERE name = %s AND wanted <> 'distributing'",
                        slot, name));
}

/* The lock keeps a command and the capture from both creating it. */
static bool begin_with_table(weir_pg_session *session, const char *slot)
{
    return weir_pg_run(session, "BEGIN") &&
           weir_pg_run(session, "SELECT pg_advisory_xact_lock(hashtext('%s'))", slot) &&
           weir_pg_run(session, "CREATE SCHEMA IF NOT EXISTS \"%s\"", slot) &&
           weir_pg_run(session,
                       "CREATE TABLE IF NOT EXISTS " ORDERS " (name text PRIMARY KEY,"
                       " wanted text NOT NULL, loads boolean NOT NULL,"
                       " resets bigint NOT NULL DEFAULT 0, phase text NOT NULL DEFAULT 'idle',"
                       " resets_done bigint NOT NULL DEFAULT 0, problem text)",
                       slot);
}

bool weir_orders_prepare(weir_pg_session *session, const char *slot,
                         const weir_subscription_specs *specs, bool fresh)
{
    const char *names = "";
    if (!begin_with_table(session, slot))
        return false;
    for (size_t i = 0; i < specs->count; i++) {
        names = weir_pg_list_add(session->visit, names,
                                 weir_pg_quote_string(session->visit, specs->items[i].name));
        if (!add_row(session, slot, &specs->items[i]))
            return false;
    }
    /* What an earlier capture had queued is gone, so its target cannot go on without a load. */
    return (!fresh || weir_pg_run(session,
                                  "UPDATE " ORDERS " SET loads = loads OR wanted = 'distributing',"
                                  " phase = 'idle', problem = NULL",
                                  slot)) &&
           weir_pg_run(session, "DELETE FROM " ORDERS " WHERE name NOT IN (%s)", slot, names) &&
           weir_pg_run(session, "COMMIT");
}

bool weir_orders_read(weir_pg_session *session, const char *slot,
                      const weir_subscription_specs *specs, weir_subscription_orders *out)
{
    if (!weir_pg_run(session, "SELECT name, wanted, loads, resets FROM " ORDERS, slot))
        return false;
    for (size_t i = 0; i < specs->count; i++) {
        size_t row = 0;
        while (row < weir_pg_rows(session) &&
               strcmp(weir_pg_text(session, row, 0), specs->items[i].name) != 0)
            row++;
        if (row == weir_pg_rows(session))
            return weir_fail(&session->visit->err, "table " ORDERS " has lost the row of \"%s\"",
                             slot, specs->items[i].name);
        out[i] = (weir_subscription_orders){
            {phase_named(weir_pg_text(session, row, 1)), weir_pg_flag(session, row, 2)},
            weir_pg_number(session, row, 3)};
    }
    return true;
}

bool weir_orders_report(weir_pg_session *session, const char *slot, const char *subscription,
                        weir_phase phase, int64_t resets)
{
    return weir_pg_run(
        session, "UPDATE " ORDERS " SET phase = '%s', resets_done = %" PRId64 " WHERE name = %s",
        slot, weir_phase_name(phase), resets, weir_pg_quote_string(session->visit, subscription));
}

bool weir_orders_complain(weir_pg_session *session, const char *slot, const char *subscription,
                          const char *problem)
{
    const char *text = weir_pg_quote_string(session->visit, problem);
    return weir_pg_run(session,
                       "UPDATE " ORDERS " SET problem = %s "
                       "WHERE name = %s AND problem IS DISTINCT FROM %s",
                       slot, text, weir_pg_quote_string(session->visit, subscription), text);
}

bool weir_orders_suspend(weir_pg_session *session, const char *slot,
                         const weir_subscription_specs *specs,
                         const weir_subscription_orders *known, const char *problem)
{
    weir_pg_visit *visit = session->visit;
    const char *text = weir_pg_quote_string(visit, problem), *rows = "";
    for (size_t i = 0; i < specs->count; i++)
        rows = weir_pg_list_add(
            visit, rows,
            weir_arena_format(
                visit->scratch, "(%s, %s)", weir_pg_quote_string(visit, specs->items[i].name),
                known ? weir_arena_format(visit->scratch, "%" PRId64, known[i].resets) : "resets"));
    return weir_pg_run(session,
                       "UPDATE " ORDERS " SET problem = %s "
                       "WHERE (name, resets) IN (%s) AND problem IS DISTINCT FROM %s",
                       slot, text, rows, text);
}

/* What to SET, given how far it has been told to go. It is NULL if the order comes out of turn. */
static const char *assignments(weir_pg_visit *visit, const weir_subscription_spec *spec,
                               weir_order_kind order, weir_goal goal)
{
    switch (order) {
    case WEIR_ORDER_QUEUE:
        return goal.phase == WEIR_PHASE_IDLE ? "wanted = 'queued'" : "wanted = wanted";
    case WEIR_ORDER_LOAD:
        if (goal.phase < WEIR_PHASE_DISTRIBUTING)
            return "wanted = 'loaded', loads = true";
        if (goal.loads)
            return "wanted = wanted";
        weir_fail(&visit->err, "subscription \"%s\" is being distributed already", spec->name);
        weir_error_hint(&visit->err, "to load it, first run: weir subscription reset %s",
                        spec->name);
        return NULL;
    case WEIR_ORDER_DISTRIBUTE:
        if (goal.phase > WEIR_PHASE_IDLE)
            return "wanted = 'distributing'";
        weir_fail(&visit->err, "subscription \"%s\" has not been queued", spec->name);
        weir_error_hint(&visit->err, "first run: weir subscription queue %s", spec->name);
        return NULL;
    case WEIR_ORDER_RESET:
        return weir_arena_format(visit->scratch,
                                 "resets = resets + 1, wanted = '%s', loads = %s, problem = NULL",
                                 first_goal(spec), spec->manual ? "false" : "true");
    }
    WEIR_UNREACHABLE();
}

bool weir_orders_give(weir_pg_session *session, const char *slot,
                      const weir_subscription_spec *spec, weir_order_kind order)
{
    weir_subscription_spec copy = *spec;
    weir_subscription_orders before = {0};
    if (!begin_with_table(session, slot) || !add_row(session, slot, spec) ||
        !weir_orders_read(session, slot, &(weir_subscription_specs){&copy, 1, 1}, &before))
        return false;
    const char *set = assignments(session->visit, spec, order, before.goal);
    return set &&
           weir_pg_run(session, "UPDATE " ORDERS " SET %s WHERE name = %s", slot, set,
                       weir_pg_quote_string(session->visit, spec->name)) &&
           weir_pg_run(session, "COMMIT");
}

bool weir_orders_list(weir_pg_session *session, const char *slot, weir_arena *arena,
                      weir_source_report *out)
{
    if (!weir_pg_run(session,
                     "SELECT name, phase, problem, phase = wanted AND resets_done = resets "
                     "FROM " ORDERS " ORDER BY name",
                     slot))
        return weir_pg_failed_with(session, UNDEFINED_TABLE);
    for (size_t row = 0; row < weir_pg_rows(session); row++) {
        const char *problem = weir_pg_text(session, row, 2);
        weir_subscription_report report = {weir_arena_string(arena, weir_pg_text(session, row, 0)),
                                           weir_arena_string(arena, weir_pg_text(session, row, 1)),
                                           weir_arena_string(arena, problem),
                                           problem && weir_starts_with(problem, WEIR_SUSPENDED),
                                           weir_pg_flag(session, row, 3)};
        WEIR_PUSH(arena, out->subscriptions, report);
    }
    return true;
}

bool weir_orders_drop(weir_pg_session *session, const char *slot)
{
    return weir_pg_run(session, "DROP TABLE IF EXISTS " ORDERS, slot) &&
           weir_pg_run(session, "DROP SCHEMA IF EXISTS \"%s\"", slot);
}
