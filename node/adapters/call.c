#include "node/adapters/call.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/log.h"

enum { FIRST_PAUSE_MS = 50, LONGEST_PAUSE_MS = 5000, NS_PER_MS = 1000 * 1000 };

/* Libraries end their messages with line ends, and may quote what they were given. */
WEIR_PRINTF(4, 0)
static void word(const weir_call *self, char *out, size_t size, const char *format,
                 va_list arguments)
{
    vsnprintf(out, size, format, arguments);
    for (size_t i = 0; i < self->secrets.count; i++)
        weir_secret_blot(out, self->secrets.items[i]);
    char *end = out;
    for (const char *at = out; *at; at++) {
        bool blank = (unsigned char)*at <= ' ';
        if (!blank || (end > out && end[-1] != ' '))
            *end++ = (char)(blank ? ' ' : *at);
    }
    end -= end > out && end[-1] == ' ';
    *end = '\0';
}

WEIR_PRINTF(3, 0)
static void note_failure(weir_call *self, bool fatal, const char *format, va_list arguments)
{
    self->hinted = self->failure != WEIR_CALL_SOUND; /* A later failure's hint is not this one's. */
    if (self->failure != WEIR_CALL_SOUND)
        return;
    self->failure = fatal ? WEIR_CALL_FATAL : WEIR_CALL_PASSING;
    word(self, self->error.message, sizeof self->error.message, format, arguments);
}

WEIR_PRINTF(2, 3) static bool fail(weir_adapter_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_failure((weir_call *)call, true, format, arguments);
    va_end(arguments);
    return false;
}

WEIR_PRINTF(2, 3) static bool retry(weir_adapter_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_failure((weir_call *)call, false, format, arguments);
    va_end(arguments);
    return false;
}

WEIR_PRINTF(2, 3) static bool hint(weir_adapter_call *call, const char *format, ...)
{
    weir_call *self = (weir_call *)call;
    va_list arguments;
    va_start(arguments, format);
    if (!self->hinted)
        word(self, self->error.hint, sizeof self->error.hint, format, arguments);
    va_end(arguments);
    return false;
}

WEIR_PRINTF(2, 3) static void warn(weir_adapter_call *call, const char *format, ...)
{
    weir_error warning;
    va_list arguments;
    va_start(arguments, format);
    word((weir_call *)call, warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    weir_log(WEIR_LOG_WARNING, "%s: %s", call->name, warning.message);
}

static weir_wait_result wait_for(weir_adapter_call *call, int descriptor, short events,
                                 int64_t timeout_ms)
{
    struct pollfd fds[] = {{call->interrupt, POLLIN, 0}, {descriptor, events, 0}};
    weir_time deadline =
        timeout_ms < 0 ? WEIR_TIME_MAX
                       : weir_steady_time() + WEIR_MIN(timeout_ms, INT32_MAX) * (int64_t)NS_PER_MS;
    do
        weir_sleep(fds, WEIR_LENGTH(fds), deadline);
    while (!fds[0].revents && !fds[1].revents && weir_steady_time() < deadline);
    return fds[0].revents   ? WEIR_WAIT_INTERRUPTED
           : fds[1].revents ? WEIR_WAIT_READY
                            : WEIR_WAIT_TIMED_OUT;
}

static void set_up(weir_call *self, const weir_endpoint *endpoint)
{
    self->endpoint = endpoint;
    self->face = (weir_adapter_call){
        .name = endpoint->name,
        .address = endpoint->uri.path,
        .settings = endpoint->settings,
        .properties = endpoint->properties.items,
        .property_count = endpoint->properties.count,
        .interrupt = -1,
        .fail = fail,
        .retry = retry,
        .hint = hint,
        .warn = warn,
        .wait = wait_for,
    };
}

weir_call *weir_call_new(const weir_endpoint *endpoint, weir_error *err)
{
    weir_call *self = weir_alloc(sizeof *self);
    set_up(self, endpoint);
    self->arena = weir_arena_new();
    self->face.interrupt = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->face.interrupt < 0) {
        weir_fail_errno(err, "%s: could not make a descriptor", endpoint->name);
        weir_call_destroy(&self);
    }
    return self;
}

weir_call *weir_call_open(const weir_endpoint *endpoint, weir_error *err)
{
    weir_call *self = weir_call_new(endpoint, err);
    if (self && !weir_call_prepare(self)) {
        *err = self->error;
        weir_error_prefix(err, "%s", endpoint->name);
        weir_call_destroy(&self);
    }
    return self;
}

void weir_call_destroy(weir_call **self_p)
{
    weir_call *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    if (self->face.interrupt >= 0)
        close(self->face.interrupt);
    weir_arena_destroy(&self->arena);
    free(self);
}

bool weir_call_prepare(weir_call *self)
{
    const weir_endpoint *endpoint = self->endpoint;
    weir_arena_reset(self->arena);
    self->secrets = (weir_strings){0};
    self->error = (weir_error){0};
    self->failure = WEIR_CALL_SOUND;
    self->face.state = NULL;

    size_t size = endpoint->facts->settings_size, count = endpoint->properties.count;
    void *settings = memcpy(weir_arena_alloc(self->arena, size), endpoint->settings, size);
    weir_property *properties =
        WEIR_NEW(self->arena, weir_property, count + endpoint->secrets.count);
    for (size_t i = 0; i < count; i++)
        properties[i] = endpoint->properties.items[i];
    for (size_t i = 0; i < endpoint->secrets.count; i++) {
        const weir_secret *secret = &endpoint->secrets.items[i];
        const char *value = weir_secret_read(self->arena, secret, &self->error);
        if (!value) {
            self->failure = WEIR_CALL_FATAL;
            return false;
        }
        WEIR_PUSH(self->arena, self->secrets, value);
        const weir_option *row = weir_options_find(&endpoint->options, secret->name);
        if (row)
            *(const char **)((char *)settings + row->offset) = value;
        else
            properties[count++] = (weir_property){secret->name, value};
    }
    self->face.settings = settings;
    self->face.properties = properties;
    self->face.property_count = count;
    return true;
}

bool weir_call_may_pass(weir_call *self)
{
    if (self->failure == WEIR_CALL_SOUND && weir_call_is_interrupted(self))
        retry(&self->face, "it was stopped");
    fail(&self->face, "the adapter failed and gave no reason");
    return self->failure == WEIR_CALL_PASSING;
}

bool weir_call_back_off(weir_call *self)
{
    self->pause_ms = WEIR_MIN(WEIR_MAX(2 * self->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    /* By chance, so that the copies that lost one peer do not all return at once. */
    int64_t pause_ms = self->pause_ms - (int64_t)(weir_random() % (uint64_t)(self->pause_ms / 4));
    return wait_for(&self->face, -1, 0, pause_ms) != WEIR_WAIT_INTERRUPTED;
}

void weir_call_succeeded(weir_call *self)
{
    self->pause_ms = 0;
}

void weir_call_interrupt(weir_call *self)
{
    atomic_store(&self->interrupted, true);
    eventfd_write(self->face.interrupt, 1);
}

bool weir_call_is_interrupted(const weir_call *self)
{
    return atomic_load(&self->interrupted);
}

bool weir_call_check(const weir_endpoint *endpoint, bool (*check)(weir_adapter_call *call),
                     weir_error *err)
{
    weir_call call = {0};
    set_up(&call, endpoint);
    if (!check || check(&call.face))
        return true;
    weir_call_may_pass(&call);
    *err = call.error;
    return false;
}
