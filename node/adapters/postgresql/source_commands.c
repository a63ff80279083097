/* What commands do to a source: see node/replication/source.h. */
#include <string.h>

#include "core/system.h"
#include "core/time.h"
#include "node/adapters/postgresql/source_check.h"
#include "node/adapters/postgresql/source_orders.h"
#include "node/adapters/postgresql/source_publication.h"

#define REPORT_PATIENCE (3 * WEIR_SECOND)

typedef struct {
    weir_pg_visit visit;
    weir_pg_session session;
    const char *slot;
    weir_subscription_specs specs;
    weir_buffer checked; /* the ids of tables, as a list */
} command;

static bool begin(command *self, weir_adapter_call *call, weir_time deadline)
{
    const weir_pg_input_settings *settings = call->settings;
    *self = (command){.visit = {call, weir_arena_new(), .deadline = deadline},
                      .slot = settings->slot ? settings->slot : ""};
    return (!settings->subscriptions ||
            weir_subscriptions_decode(self->visit.scratch, settings->subscriptions, &self->specs,
                                      &self->visit.err)) &&
           weir_pg_session_open(&self->session, &self->visit, false);
}

static bool end(command *self, bool ok, weir_error *err)
{
    if (!ok)
        *err = self->visit.err;
    weir_pg_session_close(&self->session);
    weir_buffer_free(&self->checked);
    weir_arena_destroy(&self->visit.scratch);
    return ok;
}

static bool check_subscription(command *self, const weir_subscription_spec *spec)
{
    weir_source_matches matches;
    if (!weir_source_table_list(&self->session, spec, &matches))
        return false;
    for (size_t i = 0; i < matches.count; i++) {
        weir_source_table table;
        if (!weir_source_table_read(&self->session, matches.items[i].id, &table) ||
            !weir_source_check_table(&self->session, spec, &table, self->visit.scratch,
                                     &(weir_track_columns){0}))
            return false;
        weir_buffer_print(&self->checked, "%s%u", self->checked.size ? "," : "", table.id);
    }
    return matches.count > 0 ||
           weir_fail(&self->visit.err, "no table matches \"%s\"", spec->tables.items[0]);
}

/* pg_hba.conf may let the user in for one kind of connection alone. */
static bool check_replication(command *self)
{
    weir_pg_session stream;
    bool ok = weir_pg_session_open(&stream, &self->visit, true);
    weir_pg_session_close(&stream);
    return ok;
}

static bool check(weir_adapter_call *call, weir_error *err)
{
    const weir_pg_input_settings *settings = call->settings;
    command self;
    bool ok = begin(&self, call, 0);
    if (!settings->follow)
        return end(&self,
                   ok && weir_source_table_find(&self.session, settings->table, &(uint32_t){0}),
                   err);
    ok = ok && weir_source_check_server(&self.session, self.slot) && check_replication(&self);
    for (size_t i = 0; ok && i < self.specs.count; i++)
        ok = check_subscription(&self, &self.specs.items[i]) ||
             weir_error_prefix(&self.visit.err, "subscription \"%s\"", self.specs.items[i].name);
    ok = ok && weir_source_check_apart(&self.session, weir_buffer_string(&self.checked));
    return end(&self, ok, err);
}

static bool order(weir_adapter_call *call, const char *subscription, weir_order_kind kind,
                  weir_error *err)
{
    command self;
    bool ok = begin(&self, call, 0);
    size_t i = 0;
    while (i < self.specs.count && strcmp(self.specs.items[i].name, subscription) != 0)
        i++;
    if (ok && i == self.specs.count)
        ok = weir_fail(&self.visit.err, "it has no subscription \"%s\"", subscription);
    return end(&self, ok && weir_orders_give(&self.session, self.slot, &self.specs.items[i], kind),
               err);
}

static bool ask(weir_adapter_call *call, weir_arena *arena, weir_source_report *out,
                weir_error *err)
{
    command self;
    bool ok = begin(&self, call, weir_steady_time() + REPORT_PATIENCE) &&
              weir_pg_run(&self.session,
                          "SELECT active, pg_current_wal_flush_lsn() - confirmed_flush_lsn,"
                          "  pg_current_wal_flush_lsn() - restart_lsn "
                          "FROM pg_replication_slots WHERE slot_name = '%s'",
                          self.slot);
    *out = (weir_source_report){.slot = weir_arena_string(arena, self.slot),
                                .exists = ok && weir_pg_rows(&self.session) > 0};
    if (out->exists) {
        out->active = weir_pg_flag(&self.session, 0, 0);
        out->lag_bytes = weir_pg_number(&self.session, 0, 1);
        out->retained_bytes = weir_pg_number(&self.session, 0, 2);
    }
    return end(&self, ok && weir_orders_list(&self.session, self.slot, arena, out), err);
}

static bool drop(weir_adapter_call *call, weir_error *err)
{
    static const char sql[] = "SELECT %s FROM pg_replication_slots WHERE slot_name = '%s' "
                              "AND database = current_database()";
    command self;
    bool ok = begin(&self, call, 0);
    if (ok && !weir_publication_check_own(&self.session, self.slot))
        return end(&self, false, err);
    const weir_pg_input_settings *settings = call->settings;
    ok = ok &&
         weir_pg_run(&self.session, sql, "pg_terminate_backend(active_pid, 5000)", self.slot) &&
         weir_pg_run(&self.session, sql, "pg_drop_replication_slot(slot_name)", self.slot) &&
         weir_publication_drop(&self.session, self.slot) &&
         (!settings->steered || weir_orders_drop(&self.session, self.slot));
    if (!ok)
        weir_error_hint(&self.visit.err,
                        "until it is dropped, the source keeps its log: "
                        "SELECT pg_drop_replication_slot('%s');",
                        self.slot);
    return end(&self, ok, err);
}

WEIR_EXPORT const weir_source_module weir_module_source = {check, order, ask, drop};
