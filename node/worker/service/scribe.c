#include "node/worker/service/scribe.h"

#include <inttypes.h>

#include "core/log.h"
#include "core/time_text.h"
#include "node/checkpoint/bytes.h"

enum { MOST_FAULTS_LOGGED = 20 };

static void keep_line(weir_scribe *self, const weir_report *reject, const char *stream,
                      const char *source)
{
    weir_buffer line = {0};
    weir_reject_to_json(reject, stream, source, &line);
    weir_rejects_file_add(self->rejects, weir_bytes_of(&line));
    weir_buffer_free(&line);
}

static void keep_reject(weir_scribe *self, const weir_report *reject)
{
    const weir_input *input = &weir_plan_inputs(self->group->plan, &(size_t){0})[reject->id];
    const weir_strings *uris = &self->group->uris[reject->id];
    const char *source =
        (size_t)reject->partition < uris->count ? uris->items[reject->partition] : input->name;
    keep_line(self, reject, input->name, reject->source ? reject->source : source);
}

static void log_fault(weir_scribe *self, const weir_report *fault)
{
    if (self->faults++ < MOST_FAULTS_LOGGED)
        weir_log(WEIR_LOG_WARNING, "group %s, query %s, at %s: %s; the value is NULL%s", self->name,
                 fault->query, weir_time_name(fault->time).text, fault->what,
                 self->faults == MOST_FAULTS_LOGGED ? "; no more of these are logged" : "");
}

void weir_scribe_take(weir_scribe *self, const weir_report *news)
{
    if (news->kind == WEIR_REPORT_REJECT)
        keep_reject(self, news);
    else if (news->kind == WEIR_REPORT_REFUSED)
        keep_line(self, news, news->query, news->query);
    else if (news->kind == WEIR_REPORT_FAULT)
        log_fault(self, news);
    else if (news->kind == WEIR_REPORT_TALLY)
        weir_log(WEIR_LOG_INFO, "group %s, query %s: %" PRId64 " %s", self->name, news->query,
                 news->count, news->what);
}

void weir_scribe_flush(weir_scribe *self)
{
    weir_error err;
    bool troubled = self->rejects && !weir_rejects_file_flush(self->rejects, &err);
    if (troubled && !self->troubled)
        weir_log(WEIR_LOG_WARNING, "group %s: %s; trying again", self->name, err.message);
    self->troubled = troubled;
}
