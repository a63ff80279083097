#include "tests/sim/clients.h"

#include <string.h>

#include "core/text.h"
#include "core/value.h"
#include "tests/sim/chance.h"
#include "tests/sim/losses.h"
#include "tests/sim/network.h"
#include "tests/sim/trace.h"
#include "weir.h"

typedef struct {
    const char *label, *stream;
    int (*run)(void *);
    sim_process *process;
    bool named, done;

    const sim_input *input;
    const sim_partition *partition;
    bool published; /* all its records are durable */

    const sim_query *query;
    const char *header;
    weir_strings rows;
    /* Where it must resume: after its last commit that returned, or after one that has not. */
    size_t committed, committing;
} client;

static const sim_job *job;
static WEIR_LIST(client *) clients;
/* Nothing that it is passed to yields between filling it and returning. */
static weir_failure failure;

static void check(bool ok)
{
    if (ok)
        return;
    sim_losses_excuse(job, failure.message);
    sim_fail("%s: %s", sim_self()->name, failure.message);
}

static weir_client *open_client(void)
{
    weir_buffer brokers = {0};
    for (size_t i = 0; i < job->host_count; i++)
        weir_buffer_print(&brokers, "%s" SIM_ADDRESS ":7400", i ? "," : "", i + 1);
    weir_client_options options = {weir_buffer_string(&brokers), .patience_ms = 3600000};
    weir_client *opened = weir_client_open(&options, &failure);
    check(opened != NULL);
    return opened;
}

static void send_records(weir_publisher *publisher, const sim_record *records, size_t count)
{
    enum { COLUMNS = 6 };
    weir_datum *values = WEIR_NEW(job->arena, weir_datum, COLUMNS * count);
    for (size_t i = 0; i < count; i++) {
        const sim_record *one = &records[i];
        const weir_datum row[COLUMNS] = {{.string = {&one->k, 1}, .null = !one->k},
                                         {.integer = one->g},
                                         {.integer = one->v, .null = one->v == SIM_NULL},
                                         {.real = one->x, .null = one->x == SIM_NULL},
                                         {.integer = one->id},
                                         {.integer = one->seconds * WEIR_SECOND}};
        memcpy(values + COLUMNS * i, row, sizeof row);
    }
    check(weir_publisher_send(publisher, values, count, &failure));
}

static bool is_last_to_finish(const client *self)
{
    for (size_t i = 0; i < clients.count; i++)
        if (clients.items[i]->input == self->input && !clients.items[i]->published)
            return false;
    return true;
}

static int publish(void *context)
{
    client *self = context;
    weir_client *connection = open_client();
    weir_publisher *publisher =
        self->named
            ? weir_publisher_open_named(connection, self->stream, self->label, NULL, &failure)
            : weir_publisher_open(connection, self->stream, &failure);
    check(publisher != NULL);
    size_t total = self->partition->records.count;
    for (size_t sent = 0, count; sent < total; sent += count) {
        count = (size_t)sim_spread(1, 12);
        count = WEIR_MIN(count, total - sent);
        send_records(publisher, self->partition->records.items + sent, count);
        if (weir_publisher_to_repeat(publisher))
            continue;
        if (sim_one_in(6))
            check(weir_publisher_commit(publisher, &failure));
        sim_sleep(sim_between(0, 2 * job->duration_ns * (int64_t)count / (int64_t)total));
    }
    check(weir_publisher_commit(publisher, &failure));
    self->published = true;
    if (is_last_to_finish(self))
        check(weir_publisher_end(publisher, &failure));
    check(weir_publisher_close(&publisher, &failure));
    weir_client_close(&connection);
    self->done = true;
    return 0;
}

static weir_text spell(weir_attribute attribute, weir_vector column, size_t row,
                       char buffer[static WEIR_VALUE_SPELLING_SIZE])
{
    weir_type type = {.kind = (weir_type_kind)attribute.kind,
                      .precision = attribute.precision,
                      .scale = attribute.scale};
    if (column.nulls && column.nulls[row])
        return weir_text_of("");
    if (attribute.kind == WEIR_KIND_VARCHAR)
        return (weir_text){column.strings[row].bytes, column.strings[row].size};
    weir_value value = attribute.kind == WEIR_KIND_DECIMAL
                           ? (weir_value){.wide = column.decimals[row]}
                           : (weir_value){.integer = column.integers[row]};
    return weir_value_spell(type, value, buffer);
}

/* With no news, the header. */
static const char *spell_line(weir_heading heading, const weir_news *news, size_t row)
{
    weir_buffer line = {0};
    for (size_t i = 0; i < heading.count; i++) {
        char buffer[WEIR_VALUE_SPELLING_SIZE];
        weir_text cell = news ? spell(heading.attributes[i], news->columns[i], row, buffer)
                              : weir_text_of(heading.attributes[i].name);
        weir_buffer_print(&line, "%s%.*s", i ? "," : "", (int)cell.size, cell.bytes);
    }
    return weir_buffer_string(&line);
}

static bool fits_at(const client *self, size_t place, const char *line)
{
    return place == self->rows.count || strcmp(self->rows.items[place], line) == 0;
}

/* Only the echo has a named subscriber, since its rows all differ and so show where it resumed. */
static void take_row(client *self, size_t *place, const char *line)
{
    if (*place == SIZE_MAX) {
        *place = fits_at(self, self->committed, line) ? self->committed : self->committing;
        self->committed = self->committing = *place;
    }
    if (!fits_at(self, *place, line))
        sim_fail("%s was given \"%s\" where it had been given \"%s\"", self->label, line,
                 self->rows.items[*place]);
    if ((*place)++ == self->rows.count)
        WEIR_PUSH(job->arena, self->rows, line);
}

static int subscribe(void *context)
{
    client *self = context;
    weir_client *connection = open_client();
    weir_subscriber *subscriber =
        self->named ? weir_subscriber_open_named(connection, self->stream, self->label,
                                                 WEIR_FROM_START, &failure)
                    : weir_subscriber_open(connection, self->stream, WEIR_FROM_START, &failure);
    check(subscriber != NULL);
    weir_heading heading = weir_subscriber_heading(subscriber);
    self->header = spell_line(heading, NULL, 0);
    size_t place = SIZE_MAX;
    for (weir_news news = {.through = INT64_MIN}; !news.ended;) {
        int64_t closed = news.through;
        check(weir_subscriber_poll(subscriber, -1, &news, &failure));
        if (news.through < closed || (news.count && news.times[0] <= closed))
            sim_fail("%s saw time go back", self->label);
        for (size_t row = 0; row < news.count; row++)
            take_row(self, &place, spell_line(heading, &news, row));
        if (self->named && news.count && sim_one_in(3)) {
            size_t unused = sim_below(news.count);
            self->committing = place - unused;
            check(weir_subscriber_commit(subscriber, unused, &failure));
            self->committed = self->committing;
        }
    }
    if ((place == SIZE_MAX ? self->committing : place) != self->rows.count)
        sim_fail("%s was not given again all that it had not committed", self->label);
    self->done = true;
    weir_subscriber_close(&subscriber);
    weir_client_close(&connection);
    return 0;
}

static void start(void *context);

static void ended(sim_process *process)
{
    if (!((client *)process->context)->done)
        sim_after(sim_spread(WEIR_MILLISECOND, 2 * WEIR_SECOND), start, process->context);
}

static void start(void *context)
{
    client *self = context;
    self->process = sim_spawn(SIM_OUTSIDE, self->label, self->run, self);
    self->process->context = self;
    self->process->on_end = ended;
}

static void add(client initial)
{
    client *self = WEIR_NEW(job->arena, client, 1);
    *self = initial;
    WEIR_PUSH(job->arena, clients, self);
    start(self);
}

static void add_publishers(const sim_group *group, const sim_input *input)
{
    for (size_t i = 0; i < input->partitions.count; i++)
        add((client){weir_arena_format(job->arena, "pub-%s%zu", input->name, i + 1),
                     weir_arena_format(job->arena, "%s.%s", group->name, input->name), publish,
                     .named = sim_one_in(2), .input = input,
                     .partition = &input->partitions.items[i]});
}

void sim_clients_start(const sim_job *given)
{
    job = given;
    const sim_group *first = job->groups.items;
    for (sim_input_id id = 0; id < SIM_INPUTS; id++)
        if (job->inputs[id].published && first->uses[id] && !(id == SIM_T && job->t_is_query))
            add_publishers(first, &job->inputs[id]);
    for (const sim_group *group = first; group < first + job->groups.count; group++) {
        for (size_t i = 0; i < group->queries.count; i++) {
            const sim_query *query = &group->queries.items[i];
            if (query->subscribed)
                add((client){
                    weir_arena_format(job->arena, "sub-%s", query->name),
                    weir_arena_format(job->arena, "%s.%s", group->name, query->name), subscribe,
                    .named = query == first->queries.items && !job->at_most_once, .query = query});
        }
    }
}

bool sim_clients_done(void)
{
    for (size_t i = 0; i < clients.count; i++)
        if (!clients.items[i]->done)
            return false;
    return true;
}

/* A publisher is spared once it has published all, since its stream may then have ended. */
sim_process *sim_clients_victim(void)
{
    const client *one = clients.count ? clients.items[sim_below(clients.count)] : NULL;
    return one && one->named && !one->published && !one->process->ended ? one->process : NULL;
}

const char *sim_clients_received(const sim_query *query)
{
    client *const *self = clients.items;
    while ((*self)->query != query)
        self++;
    weir_buffer text = {0};
    weir_buffer_print(&text, "%s\n", (*self)->header);
    for (size_t i = 0; i < (*self)->rows.count; i++)
        weir_buffer_print(&text, "%s\n", (*self)->rows.items[i]);
    return weir_buffer_string(&text);
}
