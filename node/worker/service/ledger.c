#include "node/worker/service/ledger.h"

#include "node/worker/linking.h"

static weir_report *gauge_for(weir_ledger *self, const weir_report *report)
{
    for (size_t i = 0; i < self->gauges.count; i++) {
        weir_report *gauge = &self->gauges.items[i];
        if (gauge->kind == report->kind && gauge->id == report->id &&
            gauge->partition == report->partition)
            return gauge;
    }
    WEIR_PUSH(
        self->arena, self->gauges,
        (weir_report){.kind = report->kind, .id = report->id, .partition = report->partition});
    return &self->gauges.items[self->gauges.count - 1];
}

void weir_ledger_note(weir_ledger *self, const weir_report *report)
{
    if (report->kind == WEIR_REPORT_REJECT)
        gauge_for(self, report)->count++;
    else if (report->kind == WEIR_REPORT_RESUMED || report->kind == WEIR_REPORT_READ ||
             report->kind == WEIR_REPORT_WRITTEN)
        *gauge_for(self, report) =
            (weir_report){report->kind,     report->id,   report->partition,
                          report->position, report->size, .count = report->count};
}

static int64_t total(const weir_ledger *self, weir_report_kind kind, size_t id)
{
    int64_t sum = 0;
    for (size_t i = 0; i < self->gauges.count; i++)
        if (self->gauges.items[i].kind == kind && self->gauges.items[i].id == (int64_t)id)
            sum += self->gauges.items[i].count;
    return sum;
}

json_t *weir_ledger_columns(const weir_schema *schema)
{
    json_t *columns = json_array();
    for (size_t i = 0; i < schema->count; i++) {
        const weir_field *field = &schema->fields[i];
        json_array_append_new(columns, json_pack("{so ss}", "name", weir_json_string(field->name),
                                                 "type", weir_type_name(field->type).text));
    }
    return columns;
}

static bool is_linked(const weir_ledger *self, const weir_port *input)
{
    const weir_strings *uris = &self->group->uris[input->id];
    weir_log_uri log;
    return uris->count && weir_log_uri_parse(self->arena, uris->items[0], &log, &(weir_error){0}) &&
           log.name && !log.published;
}

static const char *dispatch_of(const weir_link *link)
{
    static const char *const dispatches[] = {[WEIR_DISPATCH_HASH] = "hash",
                                             [WEIR_DISPATCH_BROADCAST] = "broadcast",
                                             [WEIR_DISPATCH_FORWARD] = "forward"};
    return link->choice ? link->choice : dispatches[link->dispatch];
}

static json_t *describe_port(const weir_ledger *self, const weir_port *port)
{
    static const char *const modes[] = {[WEIR_TIMED_BY_ARRIVAL] = "arrival",
                                        [WEIR_TIMED_BY_COLUMN] = "column",
                                        [WEIR_TIMED_STATIC] = "static"};
    const weir_plan *plan = self->group->plan;
    size_t count;
    const char *name, *kind, *mode = "sender", *dispatch = NULL;
    const weir_schema *schema = &port->schema;
    if (port->kind == WEIR_PORT_INPUT) {
        const weir_input *input = &weir_plan_inputs(plan, &count)[port->id];
        name = input->name;
        kind = "input";
        dispatch = self->group->job.inputs[port->id].dispatch;
        dispatch = dispatch ? dispatch : "auto";
        if (input->timing.stated || !is_linked(self, port))
            mode = modes[input->timing.mode];
        schema = &input->schema;
    } else if (port->kind == WEIR_PORT_LINK) {
        const weir_link *link = &weir_plan_topology(plan)->links[port->id];
        name = link->name;
        kind = "link";
        dispatch = dispatch_of(link);
    } else {
        name = self->group->spec->outputs.items[port->id].query;
        kind = "output";
    }
    return json_pack("{so ss ss ss? so}", "stream", weir_json_string(name), "kind", kind, "time",
                     mode, "dispatch", dispatch, "columns", weir_ledger_columns(schema));
}

/* A stream has a feed for each of its senders or partitions. */
static bool is_first_of_its_stream(const weir_port *ports, size_t at)
{
    for (size_t i = 0; i < at; i++)
        if (ports[i].kind == ports[at].kind && ports[i].id == ports[at].id)
            return false;
    return true;
}

static void add_streams(const weir_ledger *self, bool in, json_t *streams)
{
    const weir_instance *instance = weir_resident_instance(self->resident);
    size_t count;
    const weir_port *ports =
        in ? weir_instance_feeds(instance, &count) : weir_instance_drains(instance, &count);
    for (size_t i = 0; i < count; i++) {
        if (!is_first_of_its_stream(ports, i))
            continue;
        json_t *stream = describe_port(self, &ports[i]);
        json_object_update_new(stream, json_pack("{ss sI sI}", "direction", in ? "in" : "out",
                                                 "stage", (json_int_t)self->stage, "index",
                                                 (json_int_t)self->index));
        json_array_append_new(streams, stream);
    }
}

void weir_ledger_list_streams(const weir_ledger *self, json_t *streams)
{
    add_streams(self, true, streams);
    add_streams(self, false, streams);
}

/* The tuples that have come from inputs or gone to outputs. */
static int64_t count_at_edge(const weir_ledger *self, const weir_port *ports, size_t count)
{
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        if (ports[i].kind != WEIR_PORT_LINK && !ports[i].repeat && is_first_of_its_stream(ports, i))
            sum += total(self,
                         ports[i].kind == WEIR_PORT_INPUT ? WEIR_REPORT_READ : WEIR_REPORT_WRITTEN,
                         ports[i].id);
    return sum;
}

static json_t *describe_links(const weir_ledger *self)
{
    const weir_harness *harness = weir_resident_report(self->resident).harness;
    json_t *links = json_array();
    weir_link_figures one;
    for (size_t i = 0; harness && weir_harness_measure(harness, i, &one); i++)
        json_array_append_new(
            links, json_pack("{so sI so sI sI sI}", "name", weir_json_string(one.link->name), "to",
                             (json_int_t)one.link->to_stage, "dispatch",
                             weir_json_string(dispatch_of(one.link)), "tuples", one.tuples,
                             "blocked_ns", one.blocked_ns, "kept_bytes", one.kept_bytes));
    return links;
}

static json_t *describe_counts(const weir_ledger *self)
{
    const weir_instance *instance = weir_resident_instance(self->resident);
    weir_harness_counts linked = weir_resident_report(self->resident).linked;
    size_t count;
    const weir_port *ports = weir_instance_feeds(instance, &count);
    json_int_t in = (json_int_t)linked.tuples_in + count_at_edge(self, ports, count);
    ports = weir_instance_drains(instance, &count);
    json_int_t out = (json_int_t)linked.tuples_out + count_at_edge(self, ports, count);

    json_int_t refused = 0, dropped = 0;
    for (size_t i = 0; i < self->gauges.count; i++) {
        const weir_report *gauge = &self->gauges.items[i];
        refused += gauge->kind == WEIR_REPORT_WRITTEN ? gauge->size : 0;
        dropped += gauge->kind == WEIR_REPORT_WRITTEN ? gauge->position : 0;
    }
    return json_pack("{sI sI sI sI}", "tuples_in", in, "tuples_out", out, "refused", refused,
                     "dropped", dropped);
}

json_t *weir_ledger_instance(const weir_ledger *self)
{
    const weir_instance *instance = weir_resident_instance(self->resident);
    weir_buffer waiting = {0};
    const weir_pump *pump = weir_resident_pump(self->resident);
    pump->type->waiting_for(pump, &waiting);
    json_t *described = json_pack(
        "{sI sI sI so so}", "stage", (json_int_t)self->stage, "index", (json_int_t)self->index,
        "clock", (json_int_t)weir_instance_clock(instance), "waiting_for",
        weir_json_string(waiting.size ? weir_buffer_string(&waiting) : NULL), "links",
        describe_links(self));
    weir_buffer_free(&waiting);
    if (weir_resident_report(self->resident).opened)
        json_object_update_new(described, describe_counts(self));
    return described;
}

void weir_ledger_count_inputs(const weir_ledger *self, json_t *inputs)
{
    size_t count;
    weir_plan_inputs(self->group->plan, &count);
    while (json_array_size(inputs) < count)
        json_array_append_new(inputs, json_object());
    WEIR_JSON_EACH (input, inputs) {
        int64_t read = weir_json_number(input, "read") + total(self, WEIR_REPORT_READ, input_index);
        int64_t rejected = weir_json_number(input, "rejected") +
                           total(self, WEIR_REPORT_REJECT, input_index) +
                           total(self, WEIR_REPORT_RESUMED, input_index);
        json_object_update_new(input, json_pack("{sI sI}", "read", read, "rejected", rejected));
    }
}
