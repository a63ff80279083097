#include "cli/replication/expansion.h"

#include <string.h>
#include <strings.h>

#include "cli/query/load.h"
#include "cli/replication/feeding.h"
#include "cli/replication/loop.h"
#include "core/text.h"
#include "node/adapters/adapter.h"
#include "node/cql/parser.h"
#include "node/replication/change.h"

#define SUBSCRIPTION_SCHEME "subscription:"

typedef struct {
    weir_arena *arena;
    weir_config *config;
    weir_subscription_spec *specs; /* for each of the file's subscriptions */
} expander;

static void *copy(weir_arena *arena, const void *items, size_t size)
{
    void *own = weir_arena_take(arena, size);
    return size ? memcpy(own, items, size) : own;
}

static const char *join_filters(weir_arena *arena, const char *included, const char *excluded)
{
    if (!excluded)
        return included;
    return weir_arena_format(arena, "%s%s%s(%s\n) IS NOT TRUE", included ? "(" : "",
                             included ? included : "", included ? "\n) AND " : "", excluded);
}

static void add_destination(weir_arena *arena, weir_subscription_spec *spec, const char *name)
{
    spec->destination =
        weir_arena_format(arena, "%s %s", spec->destination ? spec->destination : "", name);
}

static bool make_spec(weir_arena *arena, const weir_subscription_config *given,
                      weir_subscription_spec *out, weir_error *err)
{
    unsigned included, excluded;
    if (!weir_operations_parse(&given->operations, &included, err) ||
        !weir_operations_parse(&given->excluded_operations, &excluded, err))
        return weir_error_place(err, given->span);
    *out = (weir_subscription_spec){
        .name = given->name,
        .tables = given->tables,
        .excluded = given->excluded_tables,
        .columns = given->columns,
        .key = given->key,
        .filter = join_filters(arena, given->filter, given->excluded_filter),
        .operations = (included ? included : WEIR_TAKES_ALL) &
                      ~(excluded | (given->moves ? WEIR_TAKES_TRUNCATES : 0)),
        .moves = given->moves,
        .manual = given->manual,
        .pushes = given->pushes,
    };
    return out->operations ||
           weir_fail_at(err, given->span, "subscription \"%s\" takes no operation", given->name);
}

/* Returns false if there is no such declaration, or it is wrong. Planning then says which. */
static bool find_declaration(weir_arena *arena, const weir_ast *ast, const char *name,
                             weir_input *out)
{
    for (size_t i = 0; ast && i < ast->statements.count; i++) {
        const weir_ast_statement *statement = &ast->statements.items[i];
        if (statement->kind <= WEIR_AST_REGISTER_TABLE && statement->columns.count &&
            strcasecmp(statement->name.text, name) == 0)
            return weir_input_declare(arena, statement, out, &(weir_error){0});
    }
    return false;
}

static void add_port(weir_arena *arena, weir_port_configs *ports, const weir_port_config *like,
                     const char *name, const char *uri)
{
    for (size_t i = 0; i < ports->count; i++)
        if (strcmp(ports->items[i].name, name) == 0)
            return;
    weir_port_config port = {name, like->span, .dispatch = NULL};
    WEIR_PUSH(arena, port.uris, uri);
    WEIR_PUSH(arena, *ports, port);
}

static bool same_declaration(weir_subscription_spec a, weir_subscription_spec b)
{
    a.destination = b.destination = NULL;
    return weir_subscription_fingerprint(&a) == weir_subscription_fingerprint(&b);
}

/* Several groups may read one subscription, if they declare it alike. */
static bool feed_from_subscription(expander *self, weir_group_config *group,
                                   const weir_port_config *port, const weir_input *input,
                                   weir_feeding_plan *plan, weir_error *err)
{
    weir_arena *arena = self->arena;
    const weir_subscription_config *given = weir_config_subscription(
        self->config, port->uris.items[0] + strlen(SUBSCRIPTION_SCHEME), err);
    weir_subscription_spec own;
    if (!given || !make_spec(arena, given, &own, err) ||
        !weir_subscription_declare(&own, arena, input, err))
        return false;
    weir_subscription_spec *spec = &self->specs[given - self->config->subscriptions.items];
    if (given->targets.count || (spec->declared && !same_declaration(*spec, own))) {
        weir_fail(err, "subscription \"%s\" already feeds %s", given->name,
                  given->targets.count ? "a database" : "a table that is declared otherwise");
        return weir_error_hint(err,
                               "add another subscription to the same table: they share a slot");
    }
    own.destination = spec->destination;
    *spec = own;
    add_destination(arena, spec, weir_arena_format(arena, "%s.%s", group->name, input->name));
    const char *carrier = weir_arena_format(arena, WEIR_CARRIER_PREFIX "%s", given->source);
    WEIR_PUSH(arena, group->subscriptions, given->name);
    WEIR_PUSH(arena, plan->fed,
              (weir_fed_input){input->name, weir_subscription_label(arena, spec), carrier});
    add_port(arena, &group->inputs, port, carrier,
             weir_arena_format(arena, "link:%s.changes", given->source));
    return true;
}

static bool names_subscription(const weir_port_config *port)
{
    for (size_t i = 0; i < port->uris.count; i++)
        if (weir_starts_with(port->uris.items[i], SUBSCRIPTION_SCHEME))
            return true;
    return false;
}

static bool feed_port(expander *self, weir_group_config *group, const weir_ast *ast,
                      weir_port_config port, weir_feeding_plan *plan, weir_error *err)
{
    weir_input input;
    size_t count = port.uris.count, carriers = plan->carriers.count;
    bool declared = find_declaration(self->arena, ast, port.name, &input);
    bool subscribed = declared && names_subscription(&port);
    if (subscribed && count > 1)
        return weir_fail(err, "\"%s\" has a subscription, so it can have no other input",
                         port.name);
    if (subscribed ? !feed_from_subscription(self, group, &port, &input, plan, err)
                   : declared && !weir_feeding_add(plan, &input, &port.uris, err))
        return false;
    if (!subscribed && port.uris.count == count) {
        WEIR_PUSH(self->arena, group->inputs, port);
        return true;
    }
    if (plan->carriers.count > carriers)
        add_port(self->arena, &group->inputs, &port, plan->carriers.items[carriers].name, NULL);
    return !port.dispatch ||
           weir_fail(err, "\"%s\" follows a table, so the planner chooses its dispatch", port.name);
}

static bool feed_group(expander *self, weir_group_config *group, weir_error *err)
{
    weir_arena *arena = self->arena;
    weir_feeding_plan plan = {
        arena, .owner = weir_arena_format(arena, "%s %s", self->config->name, group->name)};
    const weir_ast *ast = weir_parse_quietly(
        arena, weir_cql_read(arena, group->cql, &(weir_error){0}), &group->parameters);
    weir_port_configs given = group->inputs;
    group->inputs = (weir_port_configs){0};
    for (size_t i = 0; i < given.count; i++)
        if (!feed_port(self, group, ast, given.items[i], &plan, err))
            return weir_error_place(err, given.items[i].span);
    for (size_t i = 0; i < group->inputs.count; i++)
        for (size_t c = 0; c < plan.carriers.count; c++)
            if (group->inputs.items[i].name == plan.carriers.items[c].name)
                group->inputs.items[i].uris.items[0] =
                    weir_carrier_uri(arena, &plan.carriers.items[c], false);
    group->fed = plan.fed;
    return true;
}

static bool parse_source(expander *self, const char *name, weir_uri *out, weir_error *err)
{
    const weir_source_config *source = weir_config_source(self->config, name, err);
    if (!weir_uri_parse(self->arena, source->uri, out, err))
        return weir_error_place(err, source->span);
    if (strcmp(out->scheme, "postgresql") == 0)
        return true;
    weir_fail_at(err, source->span, "source \"%s\" is not a PostgreSQL database", name);
    return weir_error_hint(err, "give any other to a group's input, as its `from`");
}

static const char *declare_stream(weir_arena *arena, const char *name)
{
    const char *text = weir_arena_format(arena, "REGISTER STREAM \"%s\"", name);
    for (size_t c = 0; c < WEIR_CHANGE_COLUMNS; c++) {
        weir_field field = weir_change_schema.fields[c];
        text = weir_arena_format(arena, "%s%s%s %s", text, c ? ", " : " (", field.name,
                                 weir_type_name(field.type).text);
    }
    return weir_arena_format(arena, "%s);\n", text);
}

static bool fill_capture(expander *self, weir_group_config *group, weir_error *err)
{
    weir_arena *arena = self->arena;
    weir_port_config *port = group->inputs.items = copy(arena, group->inputs.items, sizeof *port);
    weir_carrier carrier = {0};
    if (!parse_source(self, group->source, &carrier.source, err))
        return false;
    for (size_t i = 0; i < self->config->subscriptions.count; i++)
        if (self->config->subscriptions.items[i].source == group->source)
            WEIR_PUSH(arena, carrier.subscriptions, self->specs[i]);
    const char *owner = weir_arena_format(arena, "%s %s", self->config->name, group->source);
    if (!weir_uri_option_of(&carrier.source, "slot"))
        WEIR_PUSH(arena, carrier.source.options,
                  (weir_uri_option){"slot", weir_slot_name(arena, owner)});
    port->uris = (weir_strings){0};
    WEIR_PUSH(arena, port->uris, weir_carrier_uri(arena, &carrier, true));
    group->text = weir_arena_format(arena, "%sREGISTER QUERY changes SELECT * FROM \"%s\";\n",
                                    declare_stream(arena, port->name), port->name);
    return true;
}

static bool complete_target(expander *self, const weir_subscription_config *subscription,
                            const char **text, weir_error *err)
{
    weir_arena *arena = self->arena;
    weir_uri uri, source;
    weir_endpoint endpoint;
    if (!weir_uri_parse(arena, *text, &uri, err) ||
        !parse_source(self, subscription->source, &source, err))
        return false;
    if (strcmp(uri.scheme, "postgresql") != 0 && strcmp(uri.scheme, "sqlite") != 0) {
        weir_fail(err, "the target of subscription \"%s\" is not a database", subscription->name);
        return weir_error_hint(err, "for any other output, feed a group's table from it");
    }
    weir_subscription_spec *spec = &self->specs[subscription - self->config->subscriptions.items];
    if (!weir_loop_check(arena, &source, spec, &uri, err))
        return false;
    const char *table = weir_uri_option_of(&uri, "table"),
               *schema = weir_uri_option_of(&uri, "schema");
    add_destination(
        arena, spec,
        weir_arena_format(arena, "%s %s %s", uri.path, table ? table : "", schema ? schema : ""));
    WEIR_PUSH(arena, uri.options, (weir_uri_option){"changes", "true"});
    WEIR_PUSH(arena, source.options, (weir_uri_option){"table", subscription->tables.items[0]});
    if (subscription->moves)
        WEIR_PUSH(arena, uri.options, (weir_uri_option){"move", weir_uri_text(arena, &source)});
    *text = weir_uri_text(arena, &uri);
    return weir_endpoint_for_output(arena, *text, &endpoint, err);
}

static bool fill_distribution(expander *self, weir_group_config *group, weir_error *err)
{
    weir_arena *arena = self->arena;
    const char *stream = group->inputs.items[0].name;
    weir_port_config *ports = group->outputs.items =
        copy(arena, group->outputs.items, group->outputs.count * sizeof *ports);
    group->text = declare_stream(arena, stream);
    for (weir_port_config *port = ports; port < ports + group->outputs.count; port++) {
        const weir_subscription_config *subscription =
            weir_config_subscription(self->config, port->name, err);
        WEIR_PUSH(arena, group->subscriptions, subscription->name);
        port->uris.items = copy(arena, port->uris.items, port->uris.count * sizeof(const char *));
        for (size_t u = 0; u < port->uris.count; u++)
            if (!complete_target(self, subscription, &port->uris.items[u], err))
                return weir_error_place(err, port->span);
        group->text = weir_arena_format(
            arena, "%sREGISTER QUERY \"%s\" SELECT * FROM \"%s\" WHERE subscription = '%s';\n",
            group->text, port->name, stream, port->name);
    }
    return true;
}

const weir_config *weir_config_expand(weir_arena *arena, const weir_config *config, weir_error *err)
{
    size_t count = config->groups.count;
    expander self = {arena, copy(arena, config, sizeof *config),
                     WEIR_NEW(arena, weir_subscription_spec, config->subscriptions.count)};
    weir_group_config *groups = self.config->groups.items =
        copy(arena, config->groups.items, count * sizeof *groups);
    bool ok = true;
    for (size_t i = 0; ok && i < config->subscriptions.count; i++)
        ok = make_spec(arena, &config->subscriptions.items[i], &self.specs[i], err);
    /* A capture comes last, since it is told what the others want. */
    for (size_t i = 0; ok && i < count; i++)
        if (groups[i].name != groups[i].source)
            ok = (groups[i].source ? fill_distribution : feed_group)(&self, &groups[i], err);
    for (size_t i = 0; ok && i < count; i++)
        if (groups[i].name == groups[i].source)
            ok = fill_capture(&self, &groups[i], err);
    return ok ? self.config : NULL;
}
