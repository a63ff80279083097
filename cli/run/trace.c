#include "cli/run/trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/query/load.h"
#include "cli/stop.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time_text.h"
#include "core/value.h"

/* Of a longer list, only so many rows are shown. */
enum { CHANGES_SHOWN = 50, CONTENTS_SHOWN = 8 };

/* Rows as text, in order, each with a count that is not 0. */
typedef struct {
    char *text;
    int64_t count;
} bag_entry;

typedef struct {
    bag_entry *entries;
    size_t size, capacity;
    int64_t total;
} bag;

typedef struct {
    const weir_trace_point *point;
    size_t drain;
    weir_batch *rows; /* taken from the drain, and from `next` on not yet shown */
    size_t next;
    weir_progress progress;
    bag contents; /* of a window */
} probe;

typedef struct {
    weir_pump pump;
    weir_instance *instance;
    probe *probes; /* inputs, then windows, then queries */
    size_t count;
    FILE *keys; /* the user's answers, while stepping */
    weir_buffer out, row;
} tracer;

static void bag_add(bag *self, const char *text, int64_t count)
{
    size_t at = 0;
    for (size_t end = self->size; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (strverscmp(self->entries[middle].text, text) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == self->size || strcmp(self->entries[at].text, text) != 0) {
        if (self->size == self->capacity) {
            self->capacity = 2 * self->capacity + 8;
            self->entries = weir_realloc(self->entries, self->capacity * sizeof(bag_entry));
        }
        memmove(self->entries + at + 1, self->entries + at,
                (self->size++ - at) * sizeof(bag_entry));
        self->entries[at] = (bag_entry){weir_strdup(text), 0};
    }
    self->total += count;
    self->entries[at].count += count;
    if (self->entries[at].count == 0) {
        free(self->entries[at].text);
        memmove(self->entries + at, self->entries + at + 1,
                (--self->size - at) * sizeof(bag_entry));
    }
}

static void bag_free(bag *self)
{
    for (size_t i = 0; i < self->size; i++)
        free(self->entries[i].text);
    free(self->entries);
}

/* Such as `site="north" temp=3.5`. */
static const char *spell_row(tracer *self, const probe *from, size_t row)
{
    const weir_schema *schema = &from->point->schema;
    self->row.size = 0;
    for (size_t c = 0; c < schema->count; c++) {
        char buffer[WEIR_VALUE_SPELLING_SIZE];
        weir_type type = schema->fields[c].type;
        weir_value value = weir_column_get(&from->rows->columns[c], row);
        weir_text text = value.null ? weir_text_of("NULL") : weir_value_spell(type, value, buffer);
        weir_buffer_print(&self->row, "%s%s=", c ? " " : "", schema->fields[c].name);
        if (type.kind == WEIR_TYPE_TEXT && !value.null)
            weir_buffer_print(&self->row, "%s", weir_quote(text).text);
        else
            weir_buffer_append(&self->row, text.bytes, text.size);
    }
    return weir_buffer_string(&self->row);
}

static void print_bag(tracer *self, const bag *rows, const char *mark, size_t most)
{
    int64_t left = rows->total;
    for (size_t i = 0; i < WEIR_MIN(rows->size, most); i++) {
        const bag_entry *entry = &rows->entries[i];
        weir_buffer_print(&self->out, "    %s%s", mark, entry->text);
        if (entry->count > 1)
            weir_buffer_print(&self->out, "  (%" PRId64 " times)", entry->count);
        weir_buffer_print(&self->out, "\n");
        left -= entry->count;
    }
    if (left > 0)
        weir_buffer_print(&self->out, "    %s... and %" PRId64 " more\n", mark, left);
}

static void print_heading(tracer *self, const weir_trace_point *point)
{
    static const char *const kinds[] = {
        [WEIR_TRACE_INPUT] = "input", [WEIR_TRACE_WINDOW] = "window", [WEIR_TRACE_QUERY] = "query"};
    weir_buffer_print(&self->out, "  %s %s\n", kinds[point->kind], point->label);
}

static void print_tuples(tracer *self, const probe *from, size_t end)
{
    print_heading(self, from->point);
    size_t shown = WEIR_MIN(end - from->next, (size_t)CHANGES_SHOWN);
    for (size_t row = from->next; row < from->next + shown; row++)
        weir_buffer_print(&self->out, "    %s\n", spell_row(self, from, row));
    if (from->next + shown < end)
        weir_buffer_print(&self->out, "    ... and %zu more\n", end - from->next - shown);
}

static void print_changes(tracer *self, probe *from, size_t end)
{
    bag net = {0}, gone = {0}, come = {0};
    for (size_t row = from->next; row < end; row++)
        bag_add(&net, spell_row(self, from, row), weir_batch_weight(from->rows, row));
    bool is_window = from->point->kind == WEIR_TRACE_WINDOW;
    for (size_t i = 0; i < net.size; i++) {
        const bag_entry *change = &net.entries[i];
        bag_add(change->count < 0 ? &gone : &come, change->text, llabs(change->count));
        if (is_window)
            bag_add(&from->contents, change->text, change->count);
    }
    if (net.size)
        print_heading(self, from->point);
    print_bag(self, &gone, "- ", CHANGES_SHOWN);
    print_bag(self, &come, "+ ", CHANGES_SHOWN);
    if (net.size && is_window) {
        int64_t total = from->contents.total;
        weir_buffer_print(&self->out, "    holds %" PRId64 " %s\n", total,
                          weir_plural(total, "row", "rows"));
        print_bag(self, &from->contents, "  ", CONTENTS_SHOWN);
    }
    bag_free(&net);
    bag_free(&gone);
    bag_free(&come);
}

static void stop_stepping(tracer *self)
{
    if (self->keys && self->keys != stdin)
        fclose(self->keys);
    self->keys = NULL;
}

static void await_user(tracer *self)
{
    char answer[64];
    fputs("-- Enter: next instant, c: continue, q: quit -- ", stderr);
    bool answered = fgets(answer, sizeof answer, self->keys) != NULL;
    if (!answered || !isatty(fileno(self->keys)))
        fputc('\n', stderr);
    else if (weir_is_redrawable(STDERR_FILENO))
        fputs("\033[A\033[K", stderr);
    if (answered && answer[0] == 'q')
        weir_stop_request();
    if (!answered || answer[0] == 'c')
        stop_stepping(self);
}

static void print_instant(tracer *self, weir_time time)
{
    self->out.size = 0;
    for (probe *it = self->probes; it < self->probes + self->count; it++) {
        size_t end = it->rows ? weir_batch_after(it->rows, it->next, time) : it->next;
        if (end == it->next)
            continue;
        if (it->point->is_relation)
            print_changes(self, it, end);
        else
            print_tuples(self, it, end);
        it->next = end;
    }
    if (self->out.size == 0)
        return;
    fprintf(stderr, "instant %s\n%s",
            time == WEIR_TIME_STATIC ? "before the first" : weir_time_name(time).text,
            weir_buffer_string(&self->out));
    if (self->keys)
        await_user(self);
}

/* Keeps the rows that are still to be shown, and no more than as many again that have been. */
static void enqueue(probe *it, const weir_batch *batch)
{
    if (!it->rows || 2 * it->next >= it->rows->count) {
        weir_batch *fresh = weir_batch_like(batch, batch->count);
        if (it->rows)
            weir_batch_append(fresh, it->rows, it->next, it->rows->count - it->next);
        weir_batch_release(&it->rows);
        it->rows = fresh;
        it->next = 0;
    }
    weir_batch_append(it->rows, batch, 0, batch->count);
}

/* The earliest instant that has rows to show and is closed everywhere, or WEIR_TIME_MAX. Windows go
 * on emptying after everything has ended, but no query sees that. */
static weir_time next_instant(const tracer *self)
{
    weir_time earliest = WEIR_TIME_MAX, closed = WEIR_TIME_MAX, end = WEIR_TIME_MIN;
    for (const probe *it = self->probes; it < self->probes + self->count; it++) {
        closed = WEIR_MIN(closed, it->progress.through);
        end = WEIR_MAX(end, it->progress.end);
        if (it->rows && it->next < it->rows->count)
            earliest = WEIR_MIN(earliest, it->rows->times[it->next]);
    }
    return earliest <= WEIR_MIN(closed, end) ? earliest : WEIR_TIME_MAX;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    (void)err;
    tracer *self = (tracer *)pump;
    for (probe *it = self->probes; it < self->probes + self->count; it++) {
        weir_batch *batch;
        weir_progress progress;
        while (it->progress.through != WEIR_TIME_MAX &&
               weir_instance_take(self->instance, it->drain, &batch, &progress)) {
            if (batch)
                enqueue(it, batch);
            weir_batch_release(&batch);
            it->progress = progress;
            *moved = true;
        }
    }
    for (weir_time time; !weir_stop_requested() && (time = next_instant(self)) != WEIR_TIME_MAX;)
        print_instant(self, time);
    return true;
}

static void destroy(weir_pump *pump)
{
    tracer *self = (tracer *)pump;
    for (size_t i = 0; i < self->count; i++) {
        weir_batch_release(&self->probes[i].rows);
        bag_free(&self->probes[i].contents);
    }
    stop_stepping(self);
    weir_buffer_free(&self->out);
    weir_buffer_free(&self->row);
    free(self->probes);
    free(self);
}

static int compare_probes(const void *left, const void *right)
{
    const weir_trace_point *a = ((const probe *)left)->point, *b = ((const probe *)right)->point;
    return a->kind != b->kind ? WEIR_COMPARE(a->kind, b->kind) : WEIR_COMPARE(a, b);
}

static FILE *open_keys(bool input_is_free)
{
    FILE *terminal = fopen("/dev/tty", "re");
    if (terminal)
        return terminal;
    if (input_is_free)
        return stdin;
    fputs("weir: --step has no terminal to wait on, so it traces without stopping\n", stderr);
    return NULL;
}

weir_pump *weir_trace_new(const weir_group *group, weir_instance *instance, bool stepping)
{
    static const weir_pump_type type = {.move = move, .destroy = destroy};
    size_t point_count, drain_count;
    const weir_trace_point *points = weir_plan_trace_points(group->plan, &point_count);
    const weir_port *drains = weir_instance_drains(instance, &drain_count);
    tracer *self = weir_alloc(sizeof *self);
    self->pump.type = &type;
    self->instance = instance;
    self->probes = weir_alloc(drain_count * sizeof *self->probes);
    for (size_t drain = 0; drain < drain_count; drain++)
        if (drains[drain].id >= group->job.output_count)
            self->probes[self->count++] = (probe){
                .point = &points[drains[drain].id - group->job.output_count],
                .drain = drain,
                .progress = WEIR_PROGRESS_START,
            };
    qsort(self->probes, self->count, sizeof *self->probes, compare_probes);
    self->keys = stepping ? open_keys(!weir_group_reads_standard_input(group)) : NULL;
    return &self->pump;
}
