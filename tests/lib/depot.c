#include "tests/lib/depot.h"

#include <stdlib.h>

#include "coordination/folder.h"
#include "core/disk.h"
#include "tests/lib/tuples.h"

static weir_error why;

static weir_log_policy judge(void *context, const char *log, uint64_t incarnation,
                             weir_arena *arena)
{
    (void)log, (void)incarnation, (void)arena;
    return ((depot *)context)->policy;
}

static weir_holder_standing standing_at(const char *digit)
{
    return digit[1] == '?'   ? WEIR_HOLDER_FILLING
           : digit[1] == '+' ? WEIR_HOLDER_JOINING
                             : WEIR_HOLDER_WHOLE;
}

static weir_term term_of(const depot *self, int host)
{
    weir_term term = {.group = "g", .epoch = self->epoch, self->holders[0] == '0' + host};
    for (const char *at = self->holders + 1; term.is_first && *at; at++) {
        if (*at == '?' || *at == '+')
            continue;
        term.followers[term.follower_count].address = self->hosts[*at - '0'].address;
        term.followers[term.follower_count++].standing = standing_at(at);
    }
    return term;
}

static void tell(depot *self, int host)
{
    weir_term term = term_of(self, host);
    if (self->hosts[host].store && !self->hosts[host].paused)
        weir_store_obey(self->hosts[host].store,
                        &(weir_orders){&term, strchr(self->holders, '0' + host) != NULL,
                                       self->epoch, self->limit_bytes, judge, self});
}

void depot_start(depot *self, int host)
{
    depot_host *one = &self->hosts[host];
    one->transport = rig_transport(
        (weir_transport_options){.listen = one->address ? one->address : rig_address()});
    if (!one->address)
        one->address = weir_strdup(weir_transport_address(one->transport));
    weir_store_options options = {one->folder, 20000, true, 20 * WEIR_MILLISECOND};
    one->store = weir_store_open(one->transport, &options, &why);
    assert_non_null(one->store);
    tell(self, host);
}

void depot_stop(depot *self, int host)
{
    weir_store_destroy(&self->hosts[host].store);
    weir_transport_destroy(&self->hosts[host].transport);
}

int depot_set_up(void **state)
{
    depot *self = *state = weir_alloc(sizeof *self);
    self->policy.verdict = WEIR_LOG_WANTED;
    self->transport = rig_transport((weir_transport_options){0});
    for (int i = 0; i < DEPOT_HOSTS; i++) {
        self->hosts[i].folder = rig_folder();
        depot_start(self, i);
    }
    return 0;
}

int depot_tear_down(void **state)
{
    depot *self = *state;
    weir_line_close(&self->writer);
    for (int i = 0; i < DEPOT_HOSTS; i++) {
        depot_stop(self, i);
        rig_remove(self->hosts[i].folder);
        free(self->hosts[i].address);
    }
    weir_transport_destroy(&self->transport);
    free(self);
    return 0;
}

void depot_order(depot *self, const char *holders)
{
    snprintf(self->holders, sizeof self->holders, "%s", holders);
    self->epoch++;
    for (int i = 0; i < DEPOT_HOSTS; i++)
        tell(self, i);
}

bool depot_promote(depot *self)
{
    int first = self->holders[0] - '0';
    weir_term term = term_of(self, first);
    char next[sizeof self->holders] = {self->holders[0]}, *end = next + 1;
    size_t followers = 0;
    for (const char *at = self->holders + 1; *at; at++) {
        if (*at != '?' && *at != '+')
            followers++;
        if ((*at != '?' && *at != '+') ||
            !weir_store_has_levelled(self->hosts[first].store, &term, followers - 1))
            *end++ = *at;
        else if (*at == '?')
            *end++ = '+';
    }
    if (strcmp(next, self->holders) != 0)
        depot_order(self, next);
    return !strpbrk(next, "?+");
}

static bool follow_first(depot *self, weir_line *line, weir_error *err)
{
    return weir_line_dial(line, self->transport, self->hosts[self->holders[0] - '0'].address,
                          err) &&
           weir_line_send(line, err);
}

void depot_turn(depot *self)
{
    if (self->writer.outlet && !follow_first(self, &self->writer, &why))
        fail_msg("%s", why.message);
    weir_time now = weir_steady_time();
    bool moved = weir_transport_poll(self->transport, now);
    struct pollfd fds[1 + 2 * DEPOT_HOSTS] = {{weir_transport_fd(self->transport), POLLIN, 0}};
    size_t count = 1;
    for (depot_host *host = self->hosts; host < self->hosts + DEPOT_HOSTS; host++) {
        if (!host->store || host->paused)
            continue;
        moved |= weir_transport_poll(host->transport, now);
        assert_true(weir_store_move(host->store, &moved, &why));
        fds[count++] = (struct pollfd){weir_transport_fd(host->transport), POLLIN, 0};
        fds[count++] = (struct pollfd){weir_store_fd(host->store), POLLIN, 0};
    }
    if (!moved)
        weir_sleep(fds, count, now + WEIR_MILLISECOND);
}

static weir_greeting greeting_of(const char *text)
{
    return (weir_greeting){.stream = "g.out",
                           .epoch = 1,
                           .incarnation = 1,
                           .after = WEIR_TIME_MIN,
                           .credit_bytes = 30000,
                           .has_schema = true,
                           .schema = tuples_schema,
                           .text = text};
}

void depot_open_writer(depot *self, const char *retain)
{
    weir_greeting own = greeting_of(retain);
    self->writer.outlet = weir_outlet_new(&own);
}

/* Its batches end inside instants. */
void depot_write(depot *self, int64_t instants)
{
    for (int64_t end = self->written + 3 * instants, count; self->written < end;
         self->written += count) {
        weir_time times[40];
        count = WEIR_MIN(end - self->written, (int64_t)WEIR_LENGTH(times));
        for (int64_t i = 0; i < count; i++)
            times[i] = (self->written + i) / 3;
        weir_batch *batch = tuples_make(self->written, times, (size_t)count);
        weir_progress progress = {(self->written + count) / 3 - 1, WEIR_TIME_MAX};
        assert_true(weir_outlet_push(self->writer.outlet, batch, progress, &why));
        weir_outlet_flush(self->writer.outlet);
        weir_batch_release(&batch);
    }
}

bool depot_is_acknowledged(const depot *self)
{
    return weir_outlet_acknowledged(self->writer.outlet) == self->written / 3 - 1;
}

void depot_fill(depot *self, int64_t instants)
{
    for (; instants > 0; instants -= 50) {
        depot_write(self, WEIR_MIN(instants, 50));
        RIG_UNTIL (depot_is_acknowledged(self))
            depot_turn(self);
    }
}

depot_reader depot_reader_new(const char *name, weir_time after)
{
    weir_greeting own = greeting_of(NULL);
    own.name = name;
    own.after = after;
    return (depot_reader){.line.inlet = weir_inlet_new(&own),
                          .next = after == WEIR_TIME_MIN ? 0 : 3 * (after + 1)};
}

bool depot_read(depot *self, depot_reader *reader, weir_error *err)
{
    depot_turn(self);
    weir_batch *rows;
    for (weir_progress progress; weir_inlet_take(reader->line.inlet, &rows, &progress);) {
        for (size_t row = 0; rows && row < rows->count; row++) {
            int64_t id = rows->columns[0].ints[row];
            if (self->policy.is_lossy && id % 3 == 0 && reader->next % 3 == 0 && id > reader->next)
                reader->skipped += id - reader->next;
            else if (reader->next >= 0)
                assert_int_equal(id, reader->next);
            reader->next = id + 1;
        }
        assert_true(!rows || tuples_intact(rows));
        weir_batch_release(&rows);
        if (reader->acknowledges)
            weir_inlet_acknowledge(reader->line.inlet, progress.through);
    }
    return follow_first(self, &reader->line, err);
}

void depot_expect_all(depot *self)
{
    depot_reader reader = depot_reader_new(NULL, WEIR_TIME_MIN);
    RIG_UNTIL (reader.next == self->written)
        if (!depot_read(self, &reader, &why))
            fail_msg("%s", why.message);
    weir_line_close(&reader.line);
}

static weir_strings list(const depot *self, int host, weir_arena *arena)
{
    weir_strings names = {0};
    const char *folder = weir_arena_format(arena, "%s/g.out", self->hosts[host].folder);
    weir_disk_list(folder, arena, &names, &why);
    for (size_t i = 0; i < names.count; i++)
        names.items[i] = weir_arena_format(arena, "%s/%s", folder, names.items[i]);
    return names;
}

char *depot_segment(const depot *self, int host, int index)
{
    weir_arena *arena = weir_arena_new();
    weir_strings names = list(self, host, arena);
    size_t at = (size_t)index + (index < 0 ? names.count : 0);
    assert_true(at < names.count);
    char *path = weir_strdup(names.items[at]);
    weir_arena_destroy(&arena);
    return path;
}

bool depot_are_equal(const depot *self, int a, int b)
{
    weir_arena *arena = weir_arena_new();
    weir_strings ours = list(self, a, arena), theirs = list(self, b, arena);
    bool equal = ours.count == theirs.count;
    for (size_t i = 0; equal && i < ours.count; i++) {
        weir_text one, other;
        equal = strcmp(strrchr(ours.items[i], '/'), strrchr(theirs.items[i], '/')) == 0 &&
                weir_read_small_file(arena, ours.items[i], 1 << 20, &one, &why) &&
                weir_read_small_file(arena, theirs.items[i], 1 << 20, &other, &why) &&
                one.size == other.size && memcmp(one.bytes, other.bytes, one.size) == 0;
    }
    weir_arena_destroy(&arena);
    return equal;
}

weir_log_report depot_report(const depot *self, int host)
{
    weir_arena *arena = weir_arena_new();
    weir_log_reports reports = weir_store_report(self->hosts[host].store, arena);
    weir_log_report report = reports.count ? reports.items[0] : (weir_log_report){0};
    weir_arena_destroy(&arena);
    return report;
}
