#include "cascade/client/client.h"

#include <stdlib.h>
#include <string.h>

#include "core/options.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time.h"

/* A peer that is alive is heard every second. */
#define QUIET_NS (3 * WEIR_SECOND)
#define NOTABLE_NS (2 * WEIR_SECOND)
/* A store that has been cut off from the others is still heard, but has nothing to say. */
#define IDLE_NS (2 * WEIR_SECOND)
#define ASK_AGAIN_NS (500 * WEIR_MILLISECOND)

struct weir_client {
    weir_arena *arena;
    weir_transport *transport;
    weir_strings brokers;
    int64_t patience_ns;
    weir_client_manner manner;
    LIST_HEAD(, weir_tether) tethers;
};

static bool list_brokers(weir_client *self, const char *text, weir_error *err)
{
    for (size_t size; text && *text; text += size + (text[size] == ',')) {
        size = strcspn(text, ",");
        weir_text address = weir_text_trim((weir_text){text, size});
        WEIR_PUSH(self->arena, self->brokers,
                  weir_arena_text(self->arena, address.bytes, address.size));
    }
    if (self->brokers.count == 0)
        return weir_fail(err, "no broker was given");
    /* Making a request checks the addresses, and starts connecting to them. */
    weir_request *first = weir_request_new(self->transport, self->brokers.items,
                                           self->brokers.count, &(weir_greeting){0}, err);
    bool ok = first != NULL;
    weir_request_destroy(&first);
    return ok;
}

weir_client *weir_client_new(const weir_client_options *options, weir_error *err)
{
    weir_client *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    int64_t patience_ms = WEIR_MIN(options->patience_ms, INT64_MAX / 2 / WEIR_MILLISECOND);
    self->patience_ns = patience_ms > 0 ? patience_ms * WEIR_MILLISECOND : WEIR_MINUTE;
    self->transport = weir_transport_new(
        &(weir_transport_options){.cluster = options->cluster, .keys_folder = options->keys}, err);
    if (!self->transport || !list_brokers(self, options->brokers, err))
        weir_client_close(&self);
    return self;
}

bool weir_client_report(bool ok, const weir_error *err, weir_failure *failure)
{
    if (!ok && failure) {
        snprintf(failure->message, sizeof failure->message, "%s", err->message);
        snprintf(failure->hint, sizeof failure->hint, "%s", err->hint);
    }
    return ok;
}

weir_client *weir_client_open(const weir_client_options *options, weir_failure *failure)
{
    weir_error err;
    weir_client *client = weir_client_new(options, &err);
    weir_client_report(client, &err, failure);
    return client;
}

void weir_client_set_manner(weir_client *self, weir_client_manner manner)
{
    self->manner = manner;
}

void weir_client_close(weir_client **client)
{
    weir_client *self = *client;
    if (!self)
        return;
    WEIR_ASSERT(LIST_EMPTY(&self->tethers));
    weir_transport_destroy(&self->transport);
    weir_arena_destroy(&self->arena);
    free(self);
    *client = NULL;
}

static void hang_up(weir_tether *self)
{
    weir_channel_close(&self->channel);
    self->greeted = false;
}

static void connected(void *context, weir_channel *channel)
{
    (void)channel;
    weir_tether *self = context;
    self->type->connected(self);
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    weir_tether *self = context;
    self->served_at = self->tended_at;
    if (frame->kind == WEIR_FRAME_GREETING) {
        /* The store may not have heard yet of a reset that the broker knows of, or the reverse. */
        if (frame->greeting.incarnation != self->found.incarnation) {
            weir_fail(&self->trouble, "stream \"%s\" is being reset", self->name);
            hang_up(self);
            return true;
        }
        self->greeted = true;
    }
    return self->type->received(self, frame, err);
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel;
    weir_tether *self = context;
    if (self->greeted)
        self->ask_at = WEIR_TIME_MIN;
    self->greeted = false;
    self->trouble = *why;
    self->failed = final;
}

static bool check_answer(weir_tether *self, const weir_greeting *answer, weir_error *err)
{
    bool publishing = self->type->role == WEIR_ROLE_PUBLISH, published = *answer->text;
    if (publishing != published)
        return weir_fail(err,
                         published ? "\"%s\" is an input, and only a query can be subscribed to"
                                   : "\"%s\" is a query, and only an input takes publishers",
                         self->name);
    if (!self->found.stream)
        self->found = weir_greeting_copy(self->arena, answer);
    return weir_greeting_check(&self->found, answer, WEIR_ROLE_LOOK_UP, 0, err);
}

/* A store that is merely quiet keeps its connection. One that has never answered is dialled afresh
 * now and then, since a relay on the way may have an old address for it. */
static bool follow(weir_tether *self, const char *address, weir_time now, weir_error *err)
{
    static const weir_channel_handler handler = {connected, received, lost};
    if (self->channel && strcmp(self->address, address) == 0 &&
        (self->greeted || now < self->redial_at))
        return true;
    hang_up(self);
    free(self->address);
    self->address = weir_strdup(address);
    self->redial_at = now + QUIET_NS;
    self->channel = weir_transport_dial(self->client->transport, address, &handler, self, err);
    return self->channel != NULL;
}

static bool in_touch(const weir_tether *self, weir_time now)
{
    return self->greeted && now - weir_channel_heard_ns(self->channel) < QUIET_NS;
}

/* A broker that has lost touch with etcd may answer first, so later answers are heeded too. */
static bool heed(weir_tether *self, const weir_greeting *answer, weir_time now, weir_error *err)
{
    bool first = !self->answered, later = answer->epoch > self->epoch;
    self->answered = true;
    if (first)
        self->ask_at = now + (in_touch(self, now) ? IDLE_NS : ASK_AGAIN_NS);
    if (!later && (!first || answer->epoch < self->epoch || in_touch(self, now)))
        return true;
    if (later)
        hang_up(self);
    self->epoch = answer->epoch;
    return check_answer(self, answer, err) && follow(self, answer->address, now, err);
}

static bool look_up(weir_tether *self, weir_time now, weir_error *err)
{
    const weir_client *client = self->client;
    if (now >= self->ask_at && (self->answered || !self->request)) {
        weir_request_destroy(&self->request);
        self->answered = false;
        self->ask_at = now;
        self->request =
            weir_request_new(client->transport, client->brokers.items, client->brokers.count,
                             &(weir_greeting){WEIR_ROLE_LOOK_UP, .stream = self->name}, err);
        if (!self->request)
            return false;
    }
    const weir_greeting *answer = NULL;
    if (!self->request || weir_request_check(self->request, &answer, err))
        return !answer || heed(self, answer, now, err);
    /* One broker's refusal does not outweigh a store that still serves. */
    weir_request_destroy(&self->request);
    self->ask_at = now + IDLE_NS;
    return in_touch(self, now);
}

/* Leaves the last trouble in `err`, unless there is a better reason for being out of touch. */
static void explain(const weir_tether *self, weir_time now, weir_error *err)
{
    if (self->request && !self->answered && (!self->address || now >= self->ask_at + ASK_AGAIN_NS))
        weir_request_explain(self->request, err);
    else if (!*err->message)
        weir_fail(err, "nothing answers at %s", self->address);
}

static bool persists(weir_tether *self, weir_time now, int64_t elapsed_ns, weir_error *err)
{
    const weir_client_manner *manner = &self->client->manner;
    bool doubted = manner->doubt_ns && !self->found.stream;
    int64_t patience_ns = doubted ? manner->doubt_ns : self->client->patience_ns;
    bool was_notable = self->adrift_ns >= NOTABLE_NS;
    self->adrift_ns += elapsed_ns;
    if (self->adrift_ns >= patience_ns) {
        self->mistaken = doubted;
        explain(self, now, err);
        return weir_error_prefix(err, "gave up on \"%s\" after %s", self->name,
                                 weir_duration_name(patience_ns).text);
    }
    if (manner->tell && !was_notable && self->adrift_ns >= NOTABLE_NS) {
        weir_error why = *err;
        explain(self, now, &why);
        weir_error_prefix(&why, "waiting for \"%s\"", self->name);
        manner->tell(&why);
    }
    return true;
}

/* Time that the caller spent elsewhere does not use up the patience. */
static bool tend(weir_tether *self, weir_time now, weir_error *err)
{
    int64_t elapsed_ns = WEIR_MIN(now - self->tended_at, WEIR_SECOND);
    self->tended_at = now;
    if (in_touch(self, now)) {
        self->adrift_ns = 0;
        *err->message = '\0';
        if (now >= self->served_at + IDLE_NS)
            return look_up(self, now, err);
        weir_request_destroy(&self->request);
        return true;
    }
    if (!persists(self, now, elapsed_ns, err))
        return false;
    bool ok = look_up(self, now, err);
    self->mistaken = !ok && !self->found.stream;
    return ok;
}

void weir_client_turn(weir_client *self, weir_time deadline, const int *fds, size_t fd_count)
{
    weir_time now = weir_steady_time();
    bool moved = weir_transport_poll(self->transport, now);
    for (weir_tether *each = LIST_FIRST(&self->tethers); each; each = LIST_NEXT(each, siblings)) {
        if (each->failed)
            continue;
        each->failed = !tend(each, now, &each->trouble);
        moved |= each->failed;
        deadline = WEIR_MIN(deadline, now + (in_touch(each, now) ? WEIR_SECOND : ASK_AGAIN_NS / 2));
    }
    if (moved || deadline <= now)
        return;
    weir_time due = weir_transport_deadline_ns(self->transport);
    deadline = WEIR_MIN(deadline, due);
    struct pollfd all[3] = {{weir_transport_fd(self->transport), POLLIN, 0}};
    WEIR_ASSERT(fd_count < WEIR_LENGTH(all));
    for (size_t i = 0; i < fd_count; i++)
        all[1 + i] = (struct pollfd){fds[i], POLLIN, 0};
    if (deadline > now)
        weir_sleep(all, 1 + fd_count, deadline);
}

void weir_tether_start(weir_tether *self, const weir_tether_type *type, weir_client *client,
                       const char *name)
{
    self->arena = weir_arena_new();
    self->type = type;
    self->client = client;
    self->name = weir_arena_format(self->arena, "%s", name);
    self->tended_at = weir_steady_time();
    LIST_INSERT_HEAD(&client->tethers, self, siblings);
}

void weir_tether_stop(weir_tether *self)
{
    LIST_REMOVE(self, siblings);
    hang_up(self);
    weir_request_destroy(&self->request);
    weir_arena_destroy(&self->arena);
    free(self->address);
}

bool weir_tether_check(const weir_tether *self, weir_error *err)
{
    if (self->failed)
        *err = self->trouble;
    return !self->failed;
}
