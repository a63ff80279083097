/* tests/sim/job_text.c: spells a job as files and command lines. */
#include <inttypes.h>
#include <string.h>

#include "tests/sim/chance.h"
#include "tests/sim/hosts.h"
#include "tests/sim/job.h"
#include "tests/sim/network.h"
#include "tests/sim/trace.h"

#define COLUMNS "k VARCHAR, g INT, v BIGINT, x DOUBLE, id BIGINT, ts TIMESTAMP"

static sim_node *put(const char *path, weir_buffer *text, sim_verbosity verbosity)
{
    if (sim_tracing(verbosity))
        sim_trace_line("%s:\n%s", path, weir_buffer_string(text));
    sim_node *file = sim_disk_put(path, weir_buffer_string(text));
    weir_buffer_free(text);
    return file;
}

static void spell_record(const sim_record *record, weir_buffer *out)
{
    weir_buffer_print(out, "%.1s,%" PRId64 ",", &record->k, record->g);
    if (record->v != SIM_NULL)
        weir_buffer_print(out, "%" PRId64, record->v);
    weir_buffer_print(out, ",");
    if (record->x != SIM_NULL)
        weir_buffer_print(out, "%g", record->x);
    weir_buffer_print(out, ",%" PRId64 ",%" PRId64 "\n", record->id, record->seconds);
}

static void write_partition(const sim_job *self, sim_input_id id, const sim_partition *partition)
{
    weir_buffer text = {0};
    weir_buffer_print(&text, "%sk,g,v,x,id,ts\n", id == SIM_C ? "_op," : "");
    for (size_t i = 0; i < partition->records.count; i++) {
        const sim_record *record = &partition->records.items[i];
        if (id == SIM_C)
            weir_buffer_print(&text, record->v == 0 ? "delete," : "upsert,");
        spell_record(record, &text);
    }
    /* Reading takes time, or all would be over before the first checkpoint. */
    int64_t pace = self->duration_ns / (int64_t)(text.size * self->inputs[id].partitions.count);
    put(partition->path, &text, SIM_DETAILS)->read_ns_per_byte = id == SIM_S ? pace : 0;
}

void sim_job_write_inputs(const sim_job *self)
{
    for (sim_input_id id = 0; id < SIM_INPUTS; id++)
        for (size_t i = 0; i < self->inputs[id].partitions.count; i++)
            write_partition(self, id, &self->inputs[id].partitions.items[i]);
}

static bool is_input(const sim_job *self, const sim_group *group, sim_input_id id)
{
    return group->uses[id] && !(id == SIM_T && self->t_is_query);
}

/* `own_s`, unless it is NULL, takes the place of the usual statement. */
static void declare(const sim_job *self, const sim_group *group, const char *own_s,
                    weir_buffer *out)
{
    for (sim_input_id id = 0; id < SIM_INPUTS; id++) {
        if (id == SIM_S && own_s)
            weir_buffer_print(out, "%s\n", own_s);
        else if (is_input(self, group, id))
            weir_buffer_print(out, "REGISTER %s %s (" COLUMNS " FORMAT 'epoch_s'%s) %s;\n",
                              id < SIM_C ? "STREAM" : "TABLE", self->inputs[id].name,
                              id < SIM_C ? "" : ", PRIMARY KEY (g)", self->inputs[id].options);
        else if (group->uses[id])
            weir_buffer_print(out, "REGISTER QUERY t SELECT * FROM s WHERE id %% 3 <> 0;\n");
    }
}

static void write_cql(const sim_job *self, const sim_group *group, const char *name,
                      const char *own_s, bool deployed)
{
    weir_buffer text = {0};
    declare(self, group, own_s, &text);
    for (size_t i = 0; i < group->queries.count; i++) {
        const sim_query *query = &group->queries.items[i];
        if (query->changes)
            weir_buffer_print(&text, "REGISTER QUERY %s SELECT id, %d AS version FROM s;\n",
                              query->name, 1 + deployed);
        else if (deployed || !query->added)
            weir_buffer_print(&text, "REGISTER QUERY %s %s;\n", query->name, query->text);
    }
    put(weir_arena_format(self->arena, "%s.cql", name), &text, SIM_EVENTS);
}

static void describe_input(const sim_job *self, const sim_group *group, sim_input_id id,
                           weir_buffer *out)
{
    const sim_input *input = &self->inputs[id];
    weir_buffer_print(out, "  input %s {", input->name);
    if (id == SIM_S && group != self->groups.items) {
        weir_buffer_print(out, " from = {\"link:one.echo\"}");
    } else if (!input->published) {
        for (size_t i = 0; i < input->partitions.count; i++)
            weir_buffer_print(out, "%s\"%s\"", i ? ", " : " from = {",
                              input->partitions.items[i].path);
        weir_buffer_print(out, "} %s", input->place);
    }
    if (group->dispatch && id <= SIM_T)
        weir_buffer_print(out, " dispatch = \"%s\"", id == SIM_S ? group->dispatch : "broadcast");
    weir_buffer_print(out, " }\n");
}

static void describe_group(const sim_job *self, const sim_group *group, bool deployed,
                           weir_buffer *out)
{
    weir_buffer_print(out,
                      "group %s {\n  cql = \"%s.cql\" parallelism = %" PRId64
                      " checkpoint = \"%" PRId64 " ms\"\n",
                      group->name, group->name, group->parallelism,
                      self->checkpoint_ns / WEIR_MILLISECOND);
    if (self->at_most_once)
        weir_buffer_print(out, "  delivery = \"at-most-once\"\n");
    for (sim_input_id id = 0; id < SIM_INPUTS; id++)
        if (is_input(self, group, id))
            describe_input(self, group, id, out);
    for (size_t i = 0; i < group->queries.count; i++) {
        const sim_query *query = &group->queries.items[i];
        if (query->added && !deployed)
            continue;
        weir_buffer_print(out, "  output %s {", query->name);
        if (query->place)
            weir_buffer_print(out, " to = {\"out/%s.csv\"} %s", query->name, query->place);
        /* A subscriber may come late. */
        weir_buffer_print(out, "%s }\n", query->subscribed ? " retain = \"all\"" : "");
    }
    weir_buffer_print(out, "}\n");
}

void sim_job_write_groups(const sim_job *self, bool deployed)
{
    weir_buffer text = {0};
    weir_buffer_print(&text,
                      "multiplicity = %" PRId64 "\ncoordinators = {\"http://127.0.0.1:2379\"}\n"
                      "host_timeout = \"1 s\"\nrestart { retries = 1000 interval = \"50 ms\" }\n",
                      self->multiplicity);
    for (size_t i = 0; i < self->host_count; i++)
        weir_buffer_print(
            &text, "host %s { address = \"" SIM_ADDRESS "\" workers = %" PRId64 " relay = %s }\n",
            sim_host_name(i), i + 1, self->workers[i], self->relays[i] ? "true" : "false");
    for (size_t i = 0; i < self->groups.count; i++) {
        const sim_group *group = &self->groups.items[i];
        describe_group(self, group, deployed, &text);
        write_cql(self, group, group->name, i ? "REGISTER STREAM s;" : NULL, deployed);
    }
    if (self->host_count)
        put("cluster.conf", &text, SIM_EVENTS);
}

static void add_arguments(const sim_job *self, const sim_group *group, sim_input_id first,
                          const char *folder, weir_buffer *out)
{
    for (sim_input_id id = first; id < SIM_INPUTS; id++)
        for (size_t i = 0; is_input(self, group, id) && i < self->inputs[id].partitions.count; i++)
            weir_buffer_print(out, " -i %s=%s", self->inputs[id].name,
                              self->inputs[id].partitions.items[i].path);
    for (size_t i = 0; i < group->queries.count; i++)
        weir_buffer_print(out, " -o %s=%s/%s.csv", group->queries.items[i].name, folder,
                          group->queries.items[i].name);
}

const char *sim_job_command(const sim_job *self)
{
    weir_buffer line = {0};
    weir_buffer_print(&line, "run one.cql --state state --checkpoint %" PRId64 "ms",
                      self->checkpoint_ns / WEIR_MILLISECOND);
    add_arguments(self, self->groups.items, SIM_S, SIM_OUTPUTS, &line);
    return weir_buffer_string(&line);
}

const char *sim_job_reference(const sim_job *self, const char *echo_path)
{
    sim_group all = {0};
    for (const sim_group *group = self->groups.items;
         group < self->groups.items + self->groups.count; group++) {
        for (sim_input_id id = 0; id < SIM_INPUTS; id++)
            all.uses[id] |= group->uses[id];
        for (size_t i = 0; i < group->queries.count; i++)
            WEIR_PUSH(self->arena, all.queries, group->queries.items[i]);
    }
    const char *echoed = "REGISTER STREAM echoed (" COLUMNS ", stamp TIMESTAMP FROM '_time') "
                         "WITH (time = stamp);\n"
                         "REGISTER QUERY s SELECT k, g, v, x, id, ts FROM echoed;";
    write_cql(self, &all, "reference", self->loose ? echoed : NULL, true);
    weir_buffer line = {0};
    weir_buffer_print(&line, "run reference.cql");
    if (self->loose)
        weir_buffer_print(&line, " -i echoed=%s", echo_path);
    add_arguments(self, &all, self->loose ? SIM_T : SIM_S, SIM_EXPECTED, &line);
    return weir_buffer_string(&line);
}
