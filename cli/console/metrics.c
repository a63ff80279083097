#include "cli/console/metrics.h"

#include <inttypes.h>

#include "cli/command.h"
#include "core/text.h"
#include "core/time.h"

/* A list in the world, whose items each get a sample. */
typedef struct scope {
    const struct scope *parent; /* whose items have the list, or NULL if the world has */
    const char *list;
    struct {
        const char *name, *member;
    } labels[2];
} scope;

static const scope hosts = {NULL, "hosts", {{"host", "name"}}};
static const scope workers = {&hosts, "workers", {{"worker", "name"}}};
static const scope groups = {NULL, "groups", {{"group", "name"}}};
static const scope inputs = {&groups, "inputs", {{"input", "name"}}};
static const scope reads = {&groups, "reads", {{"input", "input"}, {"stream", "stream"}}};
static const scope links = {&groups, "links", {{"link", "name"}}};
/* Prometheus has a label `instance` of its own. */
static const scope instances = {&groups, "instances", {{"stage", "stage"}, {"index", "index"}}};
static const scope senders = {&instances, "links", {{"link", "name"}}};
static const scope sources = {NULL, "sources", {{"source", "name"}}};
static const scope targets = {NULL, "targets", {{"target", "target"}}};

typedef enum {
    NUMBER,
    NANOSECONDS,
    PRESENT, /* 1 if the member is true, or is text */
    ABSENT,
    UP,
    STATE, /* a sample for each state of a group */
} reading;

typedef struct {
    const char *name; /* a counter's ends in _total */
    const scope *scope;
    const char *member;
    reading reading;
    const char *help;
} metric;

static const metric metrics[] = {
    {"registry_current", NULL, "stale", ABSENT,
     "1 if the host that answers is in touch with etcd, so that its other figures are current"},
    {"host_up", &hosts, "state", UP, "1 if the host holds its lease"},
    {"host_leader", &hosts, "leader", PRESENT, "1 on the host that places the groups"},
    {"host_drained", &hosts, "drained", PRESENT, "1 if the host has been drained"},
    {"host_restarts_total", &hosts, "restarts", NUMBER, "restarts of any of the host's processes"},
    {"store_bytes", &hosts, "store_bytes", NUMBER,
     "logs and checkpoints on the host's disk, to the megabyte below"},
    {"store_logs_held_up", &hosts, "logs_held_up", NUMBER,
     "logs that cannot be written or read, as when the store is full"},
    {"worker_restarts_total", &workers, "restarts", NUMBER, "restarts of the worker"},
    {"worker_given_up", &workers, "given_up", PRESENT, "1 if it is no longer restarted"},
    {"group_state", &groups, "state", STATE, "1 for the state that the group is in"},
    {"group_state_bytes", &groups, "state_bytes", NUMBER, "memory that its operators' state takes"},
    {"input_read_total", &inputs, "read", NUMBER, "records that were read"},
    {"input_rejected_total", &inputs, "rejected", NUMBER, "records that were rejected"},
    {"input_lag_seconds", &reads, "lag", NUMBER, "how far it is behind the group that it reads"},
    {"instance_tuples_in_total", &instances, "tuples_in", NUMBER, "tuples from inputs and links"},
    {"instance_tuples_out_total", &instances, "tuples_out", NUMBER, "tuples to outputs and links"},
    {"instance_refused_total", &instances, "refused", NUMBER, "rows that a destination refused"},
    {"instance_dropped_total", &instances, "dropped", NUMBER, "rows dropped under at-most-once"},
    {"instance_clock_seconds", &instances, "clock_ns", NANOSECONDS,
     "the stream time that it has reached, from 1970"},
    {"instance_lag_seconds", &instances, "lag", NUMBER,
     "how far its clock is behind the foremost that feeds it or shares its stage"},
    {"instance_waiting", &instances, "waiting_for", PRESENT, "1 if something holds it up"},
    {"link_tuples_total", &links, "tuples", NUMBER, "tuples sent between two stages"},
    {"link_kept_bytes", &links, "kept_bytes", NUMBER, "what is sent and not yet acknowledged"},
    {"link_blocked_seconds_total", &senders, "blocked_ns", NANOSECONDS,
     "time for which a receiver had no room for this sender; its rate is the back-pressure"},
    {"source_reachable", &sources, "error", ABSENT, "1 if the source database answered"},
    {"source_lag_bytes", &sources, "lag_bytes", NUMBER, "its log that is not captured yet"},
    {"source_retained_bytes", &sources, "retained_bytes", NUMBER, "its log that the slot keeps"},
    {"target_reachable", &targets, "reachable", NUMBER, "1 if the target database answered"},
    {"target_exceptions", &targets, "exceptions", NUMBER, "changes that it has not applied"},
};

enum { MOST_DEPTH = 3 };

typedef struct {
    const metric *metric;
    const scope *path[MOST_DEPTH]; /* from the outermost */
    size_t depth;
    weir_buffer labels;
    weir_buffer *out;
} family;

static void add_label(weir_buffer *labels, const char *name, const char *text)
{
    weir_buffer_print(labels, "%s%s=\"", labels->size ? "," : "", name);
    for (; *text; text++) {
        weir_buffer_append(labels, "\\", strchr("\\\"\n", *text) != NULL);
        weir_buffer_append(labels, *text == '\n' ? "n" : text, 1);
    }
    weir_buffer_append(labels, "\"", 1);
}

static void label_item(weir_buffer *labels, const scope *list, const json_t *item)
{
    for (size_t i = 0; i < WEIR_LENGTH(list->labels) && list->labels[i].name; i++) {
        const json_t *value = json_object_get(item, list->labels[i].member);
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, (int64_t)json_integer_value(value));
        add_label(labels, list->labels[i].name,
                  json_is_string(value) ? json_string_value(value) : number);
    }
}

static void put_sample(family *self, double value)
{
    bool labelled = self->labels.size > 0;
    weir_buffer_print(self->out, "weir_%s%s%s%s %.16g\n", self->metric->name, labelled ? "{" : "",
                      weir_buffer_string(&self->labels), labelled ? "}" : "", value);
}

static void put_states(family *self, const char *present)
{
    static const char *const states[] = {"starting", "running", "stopped", "finished", "failed"};
    size_t size = self->labels.size;
    for (size_t i = 0; i < WEIR_LENGTH(states); i++) {
        add_label(&self->labels, "state", states[i]);
        put_sample(self, strcmp(states[i], present) == 0);
        self->labels.size = size;
    }
}

/* A figure that is not known gets no sample, and never a zero. */
static void put_item(family *self, const json_t *item)
{
    const metric *one = self->metric;
    const json_t *value = json_object_get(item, one->member);
    const char *text = weir_json_text(item, one->member);
    if (one->reading == STATE)
        put_states(self, text);
    else if (one->reading == UP)
        put_sample(self, strcmp(text, "up") == 0);
    else if (one->reading == PRESENT || one->reading == ABSENT)
        put_sample(self, (json_is_true(value) || *text) == (one->reading == PRESENT));
    else if (json_is_number(value))
        put_sample(self, json_number_value(value) / (one->reading == NUMBER ? 1 : WEIR_SECOND));
}

static void put_under(family *self, const json_t *owner, size_t level)
{
    if (level == self->depth) {
        put_item(self, owner);
        return;
    }
    size_t size = self->labels.size;
    WEIR_JSON_EACH (item, json_object_get(owner, self->path[level]->list)) {
        label_item(&self->labels, self->path[level], item);
        put_under(self, item, level + 1);
        self->labels.size = size;
    }
}

static void put_family(const metric *one, const json_t *world, weir_buffer *out)
{
    family self = {.metric = one, .out = out};
    for (const scope *at = one->scope; at; at = at->parent)
        self.depth++;
    size_t level = self.depth;
    for (const scope *at = one->scope; at; at = at->parent)
        self.path[--level] = at;
    weir_buffer_print(out, "# HELP weir_%s %s\n# TYPE weir_%s %s\n", one->name, one->help,
                      one->name, strstr(one->name, "_total") ? "counter" : "gauge");
    put_under(&self, world, 0);
    weir_buffer_free(&self.labels);
}

void weir_metrics_write(const json_t *world, weir_buffer *out)
{
    weir_buffer_print(out, "# HELP weir_build_info always 1\n# TYPE weir_build_info gauge\n"
                           "weir_build_info{version=\"" WEIR_VERSION "\"} 1\n");
    for (size_t i = 0; i < WEIR_LENGTH(metrics); i++)
        put_family(&metrics[i], world, out);
}
