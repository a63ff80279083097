/* tests/sim/job.c: draws a job. */
#include "tests/sim/job.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/chance.h"
#include "tests/sim/fake.h"
#include "tests/sim/hosts.h"
#include "tests/sim/trace.h"

__typeof__(fopen) SIM_REAL(fopen);

static weir_arena *shapes_arena;
static weir_strings shapes;

/* With a dispatch of its own each instance sees only its share, and all of t and d. These give the
 * same answer however s is shared out, and then, if tuples with the same k stay together. */
static const char *const rowwise_shapes[] = {
    "SELECT id, v * 2 AS twice FROM s WHERE g <> 1",
    "SELECT s.id, d.k FROM s JOIN d USING (g)",
    "SELECT s.id, b.id AS other FROM s LEFT JOIN t [RANGE 4] b ON s.k = b.k AND s.v > b.v",
    "DSTREAM (SELECT id, k FROM s [RANGE 5])",
};
static const char *const keyed_shapes[] = {
    "CHANGES (SELECT k, COUNT(*) AS n, SUM(x) AS total FROM s [RANGE 9] GROUP BY k)",
    "ISTREAM (SELECT k, SUM(id) AS total, COUNT(DISTINCT v) AS kinds FROM s GROUP BY k)",
    "ISTREAM (SELECT a.id, b.id AS other FROM s [RANGE 3] a JOIN t [RANGE 3] b ON a.k = b.k)",
    "SELECT k, MAX(v) AS high, COUNT(*) AS n FROM s [RANGE 6 SLIDE 3] GROUP BY k",
};

void sim_job_load_shapes(const char *path)
{
    FILE *file = SIM_REAL(fopen)(path, "re");
    if (!file) {
        perror(path);
        exit(2);
    }
    shapes_arena = weir_arena_new();
    for (char line[1024]; fgets(line, sizeof line, file);)
        if (*line != '#')
            WEIR_PUSH(shapes_arena, shapes,
                      weir_arena_text(shapes_arena, line, strcspn(line, "\n")));
    fclose(file);
}

static bool mentions(const char *text, const char *name)
{
    for (const char *at = text; (at = strchr(at + 1, *name));)
        if (strchr(" (", at[-1]) && !isalnum((unsigned char)at[1]) && at[1] != '_')
            return true;
    return false;
}

/* Times of arrival are milliseconds apart, where the others are seconds. */
static const char *draw_window(const sim_job *self, bool periodic)
{
    const char *unit = self->by_arrival ? "00 MILLISECONDS" : "";
    int64_t range = sim_between(2, 7);
    if (periodic)
        return weir_arena_format(self->arena, "[RANGE %" PRId64 "%s SLIDE 3%s]", range, unit, unit);
    const char *others[] = {
        weir_arena_format(self->arena, "[RANGE %" PRId64 "%s]", range, unit),
        weir_arena_format(self->arena, "[PARTITION BY k ROWS 2 RANGE %" PRId64 "%s]", range, unit),
        "[NOW]", "[ROWS 3]", "[ROWS 9]"};
    return SIM_PICK(others);
}

static const char *fill_shape(const sim_job *self, const char *shape)
{
    static const char *const wrappers[] = {"", "ISTREAM", "DSTREAM", "CHANGES", "RSTREAM[5]"};
    bool periodic = sim_one_in(3);
    const char *wrapper = *shape == '?' ? SIM_PICK(wrappers) : "";
    weir_buffer text = {0};
    weir_buffer_print(&text, "%s%s", wrapper, *wrapper ? " (" : "");
    for (const char *at = shape + strspn(shape, "? "); *at; at++) {
        if (*at == '@')
            weir_buffer_print(&text, "%s", draw_window(self, periodic));
        else
            weir_buffer_append(&text, at, 1);
    }
    weir_buffer_print(&text, "%s", *wrapper ? ")" : "");
    return weir_buffer_string(&text);
}

static const char *draw_shape(const sim_group *group)
{
    if (!group->dispatch)
        return shapes.items[sim_below(shapes.count)];
    return *group->dispatch == 'r' && group->dispatch[1] == 'o' ? SIM_PICK(rowwise_shapes)
           : sim_one_in(3)                                      ? SIM_PICK(rowwise_shapes)
                                                                : SIM_PICK(keyed_shapes);
}

/* Only the first group has timed inputs besides s, and only if their times can be compared. */
static bool suits(const sim_job *self, const sim_group *group, const char *shape)
{
    bool has_others = !self->loose && group == self->groups.items;
    bool has_t = self->t_is_query ? !group->dispatch : has_others;
    return (has_t || !mentions(shape, "t")) && (has_others || !mentions(shape, "c"));
}

static const char *draw_place(const sim_job *self)
{
    if (!self->host_count || sim_one_in(2))
        return "shared = true";
    return weir_arena_format(self->arena, "host = %s", sim_host_name(sim_below(self->host_count)));
}

static void add_query(const sim_job *self, sim_group *group, const char *name, const char *text)
{
    bool has_file = !self->host_count || !sim_one_in(4);
    sim_query query = {.name = name, .text = text, .place = has_file ? draw_place(self) : NULL};
    query.subscribed = self->host_count && (!has_file || sim_one_in(4));
    WEIR_PUSH(self->arena, group->queries, query);
    for (size_t i = 0; i < SIM_INPUTS; i++)
        group->uses[i] |= mentions(text, self->inputs[i].name);
}

static void add_group(sim_job *self, const char *name)
{
    static const char *const dispatches[] = {"hash(k)", "round-robin",
                                             "rule(k, 'a' -> 1, NULL -> 1, else -> 2)"};
    WEIR_PUSH(self->arena, self->groups, (sim_group){.name = name, .uses[SIM_S] = true});
    sim_group *group = &self->groups.items[self->groups.count - 1];
    bool first = self->groups.count == 1;
    /* The echo would not show the order within an instant. */
    bool needs_order = first && self->loose && !self->by_arrival;
    if (self->host_count && !needs_order && sim_one_in(3))
        group->dispatch = SIM_PICK(dispatches);
    group->parallelism = sim_between(group->dispatch ? 2 : 1, 3);
    if (first)
        add_query(self, group, "echo", "SELECT * FROM s");
    for (int64_t left = sim_between(1, first ? 3 : 2); left > 0; left--) {
        const char *shape;
        do
            shape = draw_shape(group);
        while (!suits(self, group, shape));
        add_query(self, group, weir_arena_format(self->arena, "%s%" PRId64, name, left),
                  fill_shape(self, shape));
    }
    if (self->host_count && sim_one_in(3)) {
        add_query(self, group, weir_arena_format(self->arena, "%s_changed", name),
                  "SELECT id FROM s");
        group->queries.items[group->queries.count - 1].changes = true;
    }
    if (self->host_count)
        WEIR_PUSH(self->arena, group->queries,
                  (sim_query){weir_arena_format(self->arena, "%s_added", name),
                              "SELECT id, g FROM s", "shared = true", .added = true});
}

/* Few keys, ties, gaps and NULLs; now and then a large instant, or a record that comes late. */
static void draw_records(const sim_job *self, sim_input_id input, sim_partition *out,
                         int64_t first_id)
{
    static const int64_t steps[] = {0, 0, 0, 1, 1, 2, 3, 11};
    static const double reals[] = {0.1, 0.2, 1e17, -1e17, 2.5, -7.25, 0, SIM_NULL};
    int64_t count = input == SIM_D ? 4 : sim_between(10, input == SIM_S ? 70 : 30);
    for (int64_t i = 0, seconds = 100, tied = 0; i < count; i++) {
        tied = tied ? tied - 1 : sim_one_in(25) * sim_between(4, 14);
        seconds += tied ? 0 : SIM_PICK(steps);
        sim_record record = {.id = first_id + i, .seconds = seconds};
        record.k = "aabbcd"[sim_below(7)];
        record.g = input == SIM_D ? i : sim_between(0, 3);
        record.v = sim_one_in(12) ? SIM_NULL : sim_between(-5, 9);
        record.x = SIM_PICK(reals);
        record.seconds -= sim_one_in(8) ? sim_spread(1, 8) : 0;
        WEIR_PUSH(self->arena, out->records, record);
    }
}

static void draw_input(sim_job *self, sim_input_id id, int64_t partition_count, bool published)
{
    sim_input *input = &self->inputs[id];
    input->published = published;
    input->place = id == SIM_D && sim_one_in(2) ? "" : draw_place(self);
    input->options =
        id == SIM_D ? ""
                    : weir_arena_format(self->arena, "WITH (time = ts, lateness = %" PRId64 ")",
                                        sim_between(0, 6));
    for (int64_t i = 0; i < partition_count; i++) {
        sim_partition partition = {
            .path = weir_arena_format(self->arena, "in/%s%" PRId64 ".csv", input->name, i + 1)};
        draw_records(self, id, &partition, (i + 1) * SIM_IDS_A_PARTITION);
        WEIR_PUSH(self->arena, input->partitions, partition);
    }
}

/* Where publishers come and go, or a partition may be idle, which records are late depends on what
 * happens. They are then adjusted, so that all of them must still come out. */
static void draw_inputs(sim_job *self)
{
    bool published = self->host_count && sim_one_in(2);
    draw_input(self, SIM_S, sim_between(1, published ? 2 : 3), published);
    sim_input *s = &self->inputs[SIM_S];
    self->by_arrival = sim_one_in(4);
    bool idle = !self->by_arrival && sim_one_in(5);
    self->loose = self->by_arrival || idle || (published && s->partitions.count > 1);
    if (self->loose)
        s->options = self->by_arrival ? ""
                     : idle ? "WITH (time = ts, lateness = 2, late = adjust, idle = '60 ms')"
                            : "WITH (time = ts, lateness = 2, late = adjust)";
    self->t_is_query = self->loose || sim_one_in(3);
    published = self->host_count && sim_one_in(3);
    draw_input(self, SIM_T, published ? 1 : sim_between(1, 2), published);
    draw_input(self, SIM_C, 1, false);
    draw_input(self, SIM_D, 1, false);
}

static void draw_hosts(sim_job *self)
{
    self->host_count = SIM_PICK(((size_t[]){0, 1, 2, 3, 3, 3, 4}));
    self->multiplicity = self->host_count >= 3 && !sim_one_in(5) ? 2 : 1;
    for (size_t i = 0; i < self->host_count; i++) {
        self->workers[i] = sim_between(1, self->host_count > 2 ? 1 + sim_one_in(2) : 3);
        self->relays[i] = sim_one_in(10);
    }
}

sim_job *sim_job_draw(void)
{
    weir_arena *arena = weir_arena_new();
    sim_job *self = WEIR_NEW(arena, sim_job, 1);
    *self = (sim_job){arena, .inputs = {{"s"}, {"t"}, {"c"}, {"d"}}};
    self->duration_ns = sim_spread(500 * WEIR_MILLISECOND, 8 * WEIR_SECOND);
    self->checkpoint_ns = self->duration_ns / sim_spread(2, 10);
    draw_hosts(self);
    draw_inputs(self);
    add_group(self, "one");
    self->at_most_once = self->host_count && sim_one_in(self->inputs[SIM_S].published ? 6 : 20);
    self->groups.items[0].queries.items[0].subscribed |= self->at_most_once;
    if (self->host_count && !self->at_most_once && !self->groups.items[0].dispatch && sim_one_in(3))
        add_group(self, "two");
    return self;
}
