#include "cli/console/inquiry.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "coordination/thread.h"
#include "core/system.h"
#include "core/time.h"

#define FRESH (1500 * WEIR_MILLISECOND)
#define MOMENT (250 * WEIR_MILLISECOND)
/* An errand that takes this long makes the answer before it too old to give. */
#define OVERDUE (30 * WEIR_SECOND)

typedef struct weir_errand {
    weir_question question;
    json_t *answer;
    pthread_t thread;
    int bell;
    atomic_int holders;
} errand;

static void let_go(errand *self)
{
    if (atomic_fetch_sub(&self->holders, 1) > 1)
        return;
    json_decref(self->answer);
    close(self->bell);
    free(self);
}

static void *run(void *context)
{
    errand *self = context;
    self->answer = self->question.ask(self->question.context);
    self->question.finish(self->question.context);
    weir_bell_ring(self->bell);
    let_go(self);
    return NULL;
}

static void collect(weir_inquiry *self, int64_t patience_ns)
{
    errand *one = self->errand;
    if (!one)
        return;
    weir_sleep(&(struct pollfd){one->bell, POLLIN, 0}, 1, weir_steady_time() + patience_ns);
    if (!weir_bell_silence(one->bell))
        return;
    pthread_join(one->thread, NULL);
    json_decref(self->answer);
    self->answer = json_incref(one->answer);
    self->errand = NULL;
    let_go(one);
}

bool weir_inquiry_is_due(weir_inquiry *self)
{
    collect(self, 0);
    return !self->errand && (!self->answer || weir_steady_time() >= self->asked_at + FRESH);
}

void weir_inquiry_start(weir_inquiry *self, weir_question question)
{
    errand *one = self->errand = weir_alloc(sizeof *one);
    one->question = question;
    one->bell = weir_bell_new();
    one->holders = 2;
    one->thread = weir_thread_start(run, one);
    self->asked_at = weir_steady_time();
    collect(self, MOMENT);
}

json_t *weir_inquiry_answer(weir_inquiry *self, json_t *blank)
{
    bool pending =
        !self->answer || (self->errand && weir_steady_time() >= self->asked_at + OVERDUE);
    if (!pending)
        json_object_update_new(blank, json_deep_copy(self->answer));
    json_object_set_new(blank, "pending", json_boolean(pending));
    return blank;
}

void weir_inquiry_clear(weir_inquiry *self)
{
    collect(self, MOMENT);
    if (self->errand) {
        pthread_detach(self->errand->thread);
        let_go(self->errand);
    }
    json_decref(self->answer);
    *self = (weir_inquiry){0};
}
