#include "tests/sim/oracle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "core/value.h"
#include "tests/sim/clients.h"
#include "tests/sim/hosts.h"
#include "tests/sim/knobs.h"
#include "tests/sim/trace.h"

/* The header comes first. */
typedef weir_strings lines;

static lines split(const sim_job *job, const char *text, const char *what)
{
    lines all = {0};
    for (size_t size; *text; text += size + 1) {
        size = strcspn(text, "\n");
        if (!text[size])
            sim_fail("%s ends in the middle of a line: \"%s\"", what, text);
        WEIR_PUSH(job->arena, all, weir_arena_text(job->arena, text, size));
    }
    if (all.count == 0)
        sim_fail("%s has no header", what);
    return all;
}

/* NULL if there is no such file. */
static const char *read_output(const sim_job *job, const char *folder, const sim_query *query)
{
    sim_node *file = sim_disk_find(weir_arena_format(job->arena, "%s/%s.csv", folder, query->name));
    if (file && strlen(weir_buffer_string(&file->bytes)) != file->bytes.size)
        sim_fail("%s.csv has a hole at byte %zu", query->name, strlen(file->bytes.bytes));
    return file ? weir_buffer_string(&file->bytes) : NULL;
}

static const char *cell(const char *line, size_t column)
{
    for (; column > 0 && strchr(line, ','); column--)
        line = strchr(line, ',') + 1;
    return line;
}

static weir_time time_of(const lines *all, size_t row)
{
    const char *text = cell(all->items[row], strncmp(all->items[0], "_start,", 7) == 0);
    if (strncmp(text, "1677-", 5) == 0) /* a static table's, which is before any TIMESTAMP */
        return WEIR_TIME_STATIC;
    weir_value value;
    weir_error err;
    if (!weir_value_parse((weir_type){.kind = WEIR_TYPE_TIMESTAMP}, NULL,
                          (weir_text){text, strcspn(text, ",")}, &value, &err))
        sim_fail("the row \"%s\" has no time", all->items[row]);
    return value.integer;
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_instants(lines *all)
{
    for (size_t from = 1, to; from < all->count; from = to) {
        for (to = from + 1; to < all->count && time_of(all, to) == time_of(all, from);)
            to++;
        qsort(all->items + from, to - from, sizeof *all->items, by_bytes);
    }
}

static void drop_from(lines *all, weir_time time)
{
    while (time != WEIR_TIME_MAX && all->count > 1 && time_of(all, all->count - 1) >= time)
        all->count--;
}

/* A query that a deploy adds starts at some instant, and has all that follows. */
static void drop_before_start(lines *expected, const lines *got)
{
    size_t first = 1;
    while (first < expected->count &&
           (got->count < 2 || time_of(expected, first) < time_of(got, 1)))
        first++;
    memmove(expected->items + 1, expected->items + first,
            (expected->count - first) * sizeof *expected->items);
    expected->count -= first - 1;
}

/* Its rows are made to look like the reference's, which has only the later version. */
static void undo_change(lines *got, const char *what)
{
    char before = '1';
    for (size_t i = 1; i < got->count; i++) {
        char *version = strrchr(got->items[i], ',') + 1;
        if (*version < before ||
            (i > 1 && *version != before && time_of(got, i) == time_of(got, i - 1)))
            sim_fail("%s does not change between two instants, at line %zu", what, i + 1);
        if (i > 1 && *version != before)
            sim_count("outputs that changed midway", 1);
        before = *version;
        *version = '2';
    }
}

static void compare(const sim_job *job, const sim_group *group, const sim_query *query,
                    const char *text, const char *what, weir_time horizon)
{
    lines got = split(job, text, what);
    lines expected = split(job, read_output(job, SIM_EXPECTED, query), "the reference");
    drop_from(&got, horizon);
    drop_from(&expected, horizon);
    if (query->changes)
        undo_change(&got, what);
    if (query->added)
        drop_before_start(&expected, &got);
    if (group->dispatch) {
        sort_instants(&got);
        sort_instants(&expected);
    }
    for (size_t i = 0; i < WEIR_MAX(got.count, expected.count); i++) {
        const char *one = i < got.count ? got.items[i] : "(the end)";
        const char *other = i < expected.count ? expected.items[i] : "(the end)";
        if (strcmp(one, other) == 0)
            continue;
        SIM_NOTE("%s:\n%sexpected:\n%s", what, text, read_output(job, SIM_EXPECTED, query));
        sim_fail("%s has \"%s\" for \"%s\" at line %zu of %zu", what, one, other, i + 1,
                 expected.count);
    }
    sim_count("rows compared", (int64_t)got.count - 1);
}

/* Every record once, and, by arrival, each partition's in order. */
static void check_echo(const sim_job *job, const lines *echo)
{
    enum { ID_COLUMN = 5 };
    const sim_input *s = &job->inputs[SIM_S];
    for (size_t p = 0; p < s->partitions.count; p++) {
        const sim_partition *partition = &s->partitions.items[p];
        for (size_t r = 0, before = 0; r < partition->records.count; r++) {
            int64_t id = partition->records.items[r].id;
            size_t found = 0, count = 0;
            for (size_t row = 1; row < echo->count; row++) {
                bool same = strtoll(cell(echo->items[row], ID_COLUMN), NULL, 10) == id;
                found = same ? row : found;
                count += same;
            }
            if (count > 1 || (count == 0 && !job->at_most_once))
                sim_fail("record %" PRId64 " came out %zu times", id, count);
            if (job->by_arrival && count && found < before)
                sim_fail("record %" PRId64 " came out before the one that it follows", id);
            before = WEIR_MAX(before, found);
        }
    }
}

/* Returns the time from which the results depend on when the stream ended, which nothing shows. */
static weir_time learn_timing(const sim_job *job, const char *path)
{
    const sim_query *query = job->groups.items[0].queries.items;
    const char *text =
        query->subscribed ? sim_clients_received(query) : read_output(job, SIM_OUTPUTS, query);
    lines echo = split(job, text ? text : "", "the echo");
    SIM_DETAIL("the echo:\n%s", text);
    check_echo(job, &echo);
    sim_disk_put(path, text);
    return time_of(&echo, echo.count - 1);
}

static void judge_query(const sim_job *job, const sim_group *group, const sim_query *query,
                        weir_time horizon)
{
    const char *written = query->place ? read_output(job, SIM_OUTPUTS, query) : NULL;
    if (query->place && !written && !query->added)
        sim_fail("%s.csv is missing", query->name);
    if (written)
        compare(job, group, query, written, weir_arena_format(job->arena, "%s.csv", query->name),
                horizon);
    if (query->subscribed)
        compare(job, group, query, sim_clients_received(query),
                weir_arena_format(job->arena, "the subscriber of %s", query->name), horizon);
}

void sim_oracle_judge(const sim_job *job)
{
    if (job->at_most_once) {
        lines echo =
            split(job, sim_clients_received(job->groups.items[0].queries.items), "the echo");
        check_echo(job, &echo);
        return;
    }
    weir_time horizon = job->loose ? learn_timing(job, "echoed.csv") : WEIR_TIME_MAX;
    sim_disk_put(SIM_EXPECTED, NULL);
    sim_knobs_reset();
    int status = sim_weir("%s", sim_job_reference(job, "echoed.csv"));
    if (status != WEIR_EXIT_DONE && (job->loose || status != WEIR_EXIT_REJECTED))
        sim_fail("the run with no faults ends with status %d", status);
    for (size_t g = 0; g < job->groups.count; g++)
        for (size_t i = 0; i < job->groups.items[g].queries.count; i++)
            judge_query(job, &job->groups.items[g], &job->groups.items[g].queries.items[i],
                        horizon);
}
