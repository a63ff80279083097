#include "cli/run/monitor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/query/load.h"
#include "cli/run/status_line.h"
#include "cli/stop.h"
#include "core/disk.h"
#include "core/json_text.h"
#include "core/log.h"
#include "core/text.h"
#include "core/time_text.h"
#include "node/adapters/adapter.h"
#include "node/worker/ports.h"
#include "node/worker/rejects_file.h"

enum { REJECTS_SHOWN = 5, MOST_SHOWN_RECORD_BYTES = 200 };

typedef struct {
    const char *name;
    weir_report read; /* the latest */
} partition_view;

typedef struct {
    int64_t id, writer;
    int64_t written, refused, dropped;
    bool ended, unread;
} output_view;

typedef struct {
    int64_t stage, index; /* of its first instance */
    char *what;           /* that it is waiting for, or empty */
} process_view;

struct weir_monitor {
    const weir_group *group;
    weir_arena *arena;
    const weir_input *inputs;
    size_t input_count;

    partition_view **partitions;    /* of each input */
    WEIR_LIST(output_view) outputs; /* one for each instance that writes each */
    int64_t rejected, unshown;      /* the second are those of earlier runs */
    /* The first report from each place, with the counts of the later ones added. */
    WEIR_LIST(weir_report) totals;
    WEIR_LIST(process_view) waits;

    const char *rejects_path;
    FILE *rejects;
    weir_rejects_file *continued; /* in its place, if an earlier run began it */
    weir_buffer scratch;
    weir_error failure; /* of the rejects file */

    weir_status_line line;
    enum { SHOW_NOTHING, SHOW_STALLS, SHOW_WAITS, SHOW_PROGRESS } show;
    weir_time started; /* a steady time */
};

typedef struct {
    int64_t read, bytes, size, late, adjusted, lateness_ns;
    bool sized; /* every size is known */
} reading;

static void add_reading(const weir_monitor *self, size_t input, reading *sum)
{
    for (size_t p = 0; p < self->group->uris[input].count; p++) {
        const weir_report *read = &self->partitions[input][p].read;
        sum->read += read->count;
        sum->bytes += read->position;
        sum->size += read->size;
        sum->sized &= read->position <= read->size;
        sum->late += read->late;
        sum->adjusted += read->adjusted;
        sum->lateness_ns = WEIR_MAX(sum->lateness_ns, read->lateness_ns);
    }
}

/* Appends the counts that both the progress and the summary show. */
static reading print_counts(const weir_monitor *self, weir_buffer *out)
{
    reading sum = {.sized = true};
    int64_t written = 0, dropped = 0;
    for (size_t i = 0; i < self->input_count; i++)
        add_reading(self, i, &sum);
    for (size_t i = 0; i < self->outputs.count; i++) {
        written += self->outputs.items[i].written;
        dropped += self->outputs.items[i].dropped;
    }
    weir_buffer_print(out, "read %" PRId64 ", rejected %" PRId64 ", written %" PRId64, sum.read,
                      self->rejected, written);
    if (dropped)
        weir_buffer_print(out, ", dropped %" PRId64, dropped);
    return sum;
}

static void draw_progress(weir_monitor *self, weir_time now)
{
    weir_buffer *text = &self->scratch;
    text->size = 0;
    reading sum = print_counts(self, text);
    size_t plain_size = text->size;
    for (size_t i = 0; i < self->waits.count && text->size == plain_size; i++)
        if (*self->waits.items[i].what)
            weir_buffer_print(text, "; waiting for %s", self->waits.items[i].what);
    if (text->size == plain_size && sum.sized && sum.size)
        weir_buffer_print(text, "; %.0f%% of %s, %.0f records a second",
                          100.0 * (double)sum.bytes / (double)sum.size,
                          weir_size_name(sum.size).text,
                          (double)sum.read * WEIR_SECOND / (double)(now - self->started));
    weir_status_line_draw(&self->line, weir_buffer_string(text));
}

static void fail_rejects(weir_monitor *self)
{
    if (!self->failure.message[0])
        weir_fail_errno(&self->failure, "could not write \"%s\"", self->rejects_path);
    weir_stop_request();
}

static void show_reject(weir_monitor *self, const weir_report *reject, const char *source)
{
    char *message =
        weir_format("%s:%" PRId64 ": rejected: %s", source, reject->position, reject->what);
    if (weir_log_is_json()) {
        weir_buffer *members = &self->scratch;
        members->size = 0;
        weir_buffer_print(members, "\"text\":");
        weir_json_put_brief(members, reject->record, MOST_SHOWN_RECORD_BYTES);
        weir_log_with(WEIR_LOG_WARNING, weir_buffer_string(members), message);
    } else {
        weir_status_line_say(&self->line, "%s", message);
        weir_status_line_say(&self->line, "  %s", weir_quote(reject->record).text);
    }
    free(message);
}

static void take_reject(weir_monitor *self, const weir_report *reject, const char *source)
{
    if (++self->rejected - self->unshown <= REJECTS_SHOWN)
        show_reject(self, reject, source);
    if (!self->rejects_path)
        return;
    self->scratch.size = 0;
    bool refused = reject->kind == WEIR_REPORT_REFUSED;
    weir_reject_to_json(reject, refused ? reject->query : self->inputs[reject->id].name, source,
                        &self->scratch);
    if (self->continued)
        weir_rejects_file_add(self->continued,
                              (weir_text){self->scratch.bytes, self->scratch.size});
    else if (self->rejects &&
             fwrite(self->scratch.bytes, self->scratch.size, 1, self->rejects) != 1)
        fail_rejects(self);
}

static void flush_rejects(weir_monitor *self)
{
    if (self->continued && !weir_rejects_file_flush(self->continued, &self->failure))
        weir_stop_request();
    if (self->rejects && fflush(self->rejects) != 0)
        fail_rejects(self);
}

static weir_report kept_copy(weir_monitor *self, const weir_report *report)
{
    weir_report copy = *report;
    copy.query = weir_arena_format(self->arena, "%s", report->query);
    copy.what = weir_arena_format(self->arena, "%s", report->what);
    return copy;
}

/* Returns true if it is the first from its place. */
static bool add_to_totals(weir_monitor *self, const weir_report *report)
{
    for (size_t i = 0; i < self->totals.count; i++) {
        weir_report *total = &self->totals.items[i];
        if (total->kind == report->kind && total->position == report->position &&
            strcmp(total->query, report->query) == 0 &&
            (report->kind == WEIR_REPORT_FAULT || strcmp(total->what, report->what) == 0)) {
            total->count += report->count;
            return false;
        }
    }
    WEIR_PUSH(self->arena, self->totals, kept_copy(self, report));
    return true;
}

static weir_span place_of(const weir_monitor *self, const weir_report *fault)
{
    const weir_source_text *cql = &self->group->spec->cql;
    return (weir_span){fault->position >= 0 ? cql : NULL, (uint32_t)fault->position, 1};
}

static void take_fault(weir_monitor *self, const weir_report *fault)
{
    if (!add_to_totals(self, fault))
        return;
    bool timed = fault->time > WEIR_TIME_STATIC && fault->time != WEIR_TIME_MAX;
    weir_error warning;
    weir_fail_at(&warning, place_of(self, fault),
                 "warning: query \"%s\": %s%s%s; the value is NULL", fault->query, fault->what,
                 timed ? " at " : "", timed ? weir_time_name(fault->time).text : "");
    if (weir_log_is_json()) {
        weir_log_error(WEIR_LOG_WARNING, &warning);
        return;
    }
    weir_status_line_say(&self->line, "%s", warning.message);
    if (warning.excerpt[0])
        fprintf(stderr, "%s\n", warning.excerpt);
}

/* As with `| head`. The run goes on while any other output is still being written. */
static void stop_if_unread(const weir_monitor *self)
{
    bool any_unread = false, all_over = true;
    for (size_t i = 0; i < self->outputs.count; i++) {
        const output_view *output = &self->outputs.items[i];
        any_unread |= output->unread;
        all_over &= output->unread || output->ended;
    }
    if (any_unread && all_over)
        weir_stop_request();
}

static void take_waiting(weir_monitor *self, const weir_report *report)
{
    size_t at = 0;
    while (at < self->waits.count && (self->waits.items[at].stage != report->id ||
                                      self->waits.items[at].index != report->partition))
        at++;
    if (at == self->waits.count)
        WEIR_PUSH(self->arena, self->waits, (process_view){report->id, report->partition, NULL});
    free(self->waits.items[at].what);
    self->waits.items[at].what = weir_strdup(report->what);
}

static partition_view *find_partition(const weir_monitor *self, const weir_report *report)
{
    bool known = (size_t)report->id < self->input_count &&
                 (size_t)report->partition < self->group->uris[report->id].count;
    return known ? &self->partitions[report->id][report->partition] : NULL;
}

static void take_input_report(weir_monitor *self, const weir_report *report)
{
    partition_view *partition = find_partition(self, report);
    if (partition && report->kind == WEIR_REPORT_REJECT) {
        take_reject(self, report, report->source ? report->source : partition->name);
    } else if (partition) {
        partition->read = *report;
        flush_rejects(self);
    }
}

/* Rows that were refused before a restart are known only by their number. */
static void count_refused(weir_monitor *self, output_view *output, const weir_report *report)
{
    if (report->kind == WEIR_REPORT_REFUSED) {
        output->refused++;
        take_reject(self, report, report->query);
    } else if (report->size > output->refused) {
        self->rejected += report->size - output->refused;
        output->refused = report->size;
    }
}

static void take_output_report(weir_monitor *self, const weir_report *report)
{
    for (size_t i = 0; i < self->outputs.count; i++) {
        output_view *output = &self->outputs.items[i];
        if (output->id != report->id || output->writer != report->partition)
            continue;
        count_refused(self, output, report);
        if (report->kind == WEIR_REPORT_REFUSED)
            continue;
        output->written = WEIR_MAX(output->written, report->count);
        output->dropped = WEIR_MAX(output->dropped, report->position);
        output->ended |= report->ended;
        output->unread |= report->kind == WEIR_REPORT_UNREAD;
    }
    stop_if_unread(self);
}

/* A log is told only of the wait that keeps results back for as long as an input is quiet. */
static bool is_worth_a_line(const weir_monitor *self, const char *wait)
{
    if (self->show == SHOW_STALLS)
        return strstr(wait, WEIR_NO_IDLE_OPTION) != NULL;
    return self->show == SHOW_WAITS && *wait;
}

static void take(void *context, const weir_report *report)
{
    weir_monitor *self = context;
    switch (report->kind) {
    case WEIR_REPORT_REJECT:
    case WEIR_REPORT_READ:
        take_input_report(self, report);
        break;
    case WEIR_REPORT_WRITTEN:
    case WEIR_REPORT_UNREAD:
    case WEIR_REPORT_REFUSED:
        take_output_report(self, report);
        break;
    case WEIR_REPORT_RESUMED:
        self->rejected += report->count;
        self->unshown += report->count;
        break;
    case WEIR_REPORT_CHECKPOINT:
        flush_rejects(self);
        break;
    case WEIR_REPORT_FAULT:
        take_fault(self, report);
        break;
    case WEIR_REPORT_TALLY:
        add_to_totals(self, report);
        break;
    case WEIR_REPORT_WAITING:
        take_waiting(self, report);
        break;
    case WEIR_REPORT_ROWS:
        return;
    }
    if (report->kind == WEIR_REPORT_WAITING && is_worth_a_line(self, report->what)) {
        /* Once is enough: a pipe with a record every few seconds would say it after each. */
        weir_status_line_erase(&self->line);
        weir_tell(WEIR_LOG_INFO, "waiting for %s", report->what);
        self->show = SHOW_NOTHING;
    }
    if (self->show != SHOW_PROGRESS || report->kind == WEIR_REPORT_REJECT ||
        report->kind == WEIR_REPORT_FAULT)
        return;
    /* The run starts with its first report, since a cluster takes a while to come up. */
    weir_time now = weir_steady_time();
    self->started = WEIR_MIN(self->started, now);
    if (now > self->started + WEIR_PROGRESS_DELAY)
        draw_progress(self, now);
}

weir_reporter weir_monitor_reporter(weir_monitor *self)
{
    return (weir_reporter){take, self};
}

static void close_input(weir_monitor *self, size_t input)
{
    const weir_input *declared = &self->inputs[input];
    reading sum = {0};
    add_reading(self, input, &sum);
    int64_t count = sum.late + sum.adjusted;
    if (count == 0)
        return;
    weir_buffer *advice = &self->scratch;
    advice->size = 0;
    if (sum.lateness_ns > declared->timing.lateness_ns)
        weir_buffer_print(advice, "; lateness = '%s' would have kept every tuple%s",
                          weir_duration_name(sum.lateness_ns).text,
                          sum.adjusted ? " at its own time" : "");
    weir_tell(WEIR_LOG_WARNING, "\"%s\": %" PRId64 " late %s %s%s", declared->name, count,
              weir_plural(count, "tuple was", "tuples were"),
              sum.adjusted ? "adjusted to the clock" : "rejected", weir_buffer_string(advice));
}

static void close_total(weir_monitor *self, const weir_report *total)
{
    if (total->kind == WEIR_REPORT_TALLY && total->count) {
        weir_tell(WEIR_LOG_WARNING, "query \"%s\": %s: %" PRId64, total->query, total->what,
                  total->count);
    } else if (total->kind == WEIR_REPORT_FAULT) {
        weir_error note;
        weir_fail_at(&note, place_of(self, total), "query \"%s\": %" PRId64 " %s NULL here",
                     total->query, total->count,
                     weir_plural(total->count, "value became", "values became"));
        weir_tell(WEIR_LOG_WARNING, "%s", note.message);
    }
}

static void close_rejects(weir_monitor *self)
{
    flush_rejects(self);
    weir_rejects_file_destroy(&self->continued);
    if (self->rejects && (self->rejects == stdout ? fflush(stdout) : fclose(self->rejects)) != 0)
        fail_rejects(self);
    self->rejects = NULL;
}

weir_exit weir_monitor_finish(weir_monitor *self, const weir_error *failure)
{
    close_rejects(self);
    if (weir_stop_signal() && self->show == SHOW_PROGRESS)
        self->line.drawn = true; /* The terminal has echoed ^C there. */
    weir_status_line_erase(&self->line);
    if (self->rejected - self->unshown > REJECTS_SHOWN)
        weir_tell(WEIR_LOG_WARNING, "only the first %d rejects are shown; %s %s", REJECTS_SHOWN,
                  self->rejects_path ? "all are in" : "to keep them all, add",
                  self->rejects_path ? self->rejects_path : "--rejects FILE");
    for (size_t i = 0; i < self->input_count; i++)
        close_input(self, i);
    for (size_t i = 0; i < self->totals.count; i++)
        close_total(self, &self->totals.items[i]);
    if (!failure && self->failure.message[0])
        failure = &self->failure;
    if (failure)
        weir_command_complain(failure);

    self->scratch.size = 0;
    print_counts(self, &self->scratch);
    weir_tell(WEIR_LOG_INFO, "%s%s",
              failure              ? "failed: "
              : weir_stop_signal() ? "interrupted: "
                                   : "",
              weir_buffer_string(&self->scratch));
    return failure ? WEIR_EXIT_FAILED : self->rejected ? WEIR_EXIT_REJECTED : WEIR_EXIT_DONE;
}

static void view_inputs(weir_monitor *self)
{
    self->inputs = weir_plan_inputs(self->group->plan, &self->input_count);
    self->partitions = WEIR_NEW(self->arena, partition_view *, self->input_count);
    for (size_t i = 0; i < self->input_count; i++) {
        const weir_strings *uris = &self->group->uris[i];
        self->partitions[i] = WEIR_NEW(self->arena, partition_view, uris->count);
        for (size_t p = 0; p < uris->count; p++) {
            weir_endpoint endpoint;
            weir_error err;
            bool checked = weir_endpoint_for_input(self->arena, uris->items[p], &endpoint, &err);
            WEIR_ASSERT(checked);
            self->partitions[i][p].name = endpoint.name;
        }
    }
}

/* A line that is redrawn would garble what is typed, a trace, or what a pager prints. */
static void choose_display(weir_monitor *self)
{
    bool typed = weir_group_reads_standard_input(self->group) && isatty(STDIN_FILENO);
    struct stat output;
    bool piped = fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
    if (typed)
        weir_tell(WEIR_LOG_INFO, "reading records from the terminal; end them with Ctrl-D");
    else if (weir_is_redrawable(STDERR_FILENO) && !piped && !self->group->spec->traced &&
             !weir_log_is_json())
        self->show = SHOW_PROGRESS;
    else
        self->show = isatty(STDERR_FILENO) ? SHOW_WAITS : SHOW_STALLS;
}

static bool open_rejects(weir_monitor *self, bool resumed, weir_error *err)
{
    const char *path = self->rejects_path;
    if (strcmp(path, "-") == 0)
        self->rejects = stdout;
    else if (resumed && weir_disk_look(path).regular)
        return (self->continued = weir_rejects_file_open(path, err)) != NULL;
    else
        self->rejects = fopen(path, "we");
    return self->rejects || weir_fail_errno(err, "could not write \"%s\"", path);
}

static weir_monitor *start(const weir_group *group, const char *rejects, bool resumed,
                           weir_error *err)
{
    weir_monitor *self = weir_alloc(sizeof *self);
    self->group = group;
    self->arena = weir_arena_new();
    for (size_t i = 0; i < group->job.output_count - group->spec->unwritten; i++)
        for (size_t writer = weir_plan_writers(group->plan, i); writer-- > 0;)
            WEIR_PUSH(self->arena, self->outputs,
                      (output_view){.id = (int64_t)i, .writer = (int64_t)writer});
    self->started = WEIR_TIME_MAX;
    self->rejects_path = rejects;
    if (rejects && !open_rejects(self, resumed, err)) {
        weir_monitor_destroy(&self);
        return NULL;
    }
    view_inputs(self);
    choose_display(self);
    return self;
}

weir_monitor *weir_monitor_new(const weir_group *group, const char *rejects, weir_error *err)
{
    return start(group, rejects, false, err);
}

weir_monitor *weir_monitor_resume(const weir_group *group, const char *rejects, weir_error *err)
{
    return start(group, rejects, true, err);
}

void weir_monitor_destroy(weir_monitor **self_p)
{
    weir_monitor *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    close_rejects(self);
    for (size_t i = 0; i < self->waits.count; i++)
        free(self->waits.items[i].what);
    weir_buffer_free(&self->scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}
