#include "cli/cluster/fetch.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/client/request.h"
#include "coordination/host/broker.h"
#include "coordination/host/logbook.h"
#include "core/system.h"
#include "core/time.h"
#include "node/worker/service/provision.h"

#define BROKER_PATIENCE (3 * WEIR_SECOND)

static bool await_answer(weir_transport *transport, const weir_request *request,
                         int64_t patience_ns, const weir_greeting **answer, weir_error *err)
{
    for (weir_time deadline = weir_steady_time() + patience_ns;;) {
        weir_transport_poll(transport, weir_steady_time());
        if (!weir_request_check(request, answer, err))
            return false;
        if (*answer)
            return true;
        if (weir_steady_time() >= deadline)
            return weir_request_explain(request, err);
        weir_time due = weir_transport_deadline_ns(transport);
        weir_sleep(&(struct pollfd){.fd = weir_transport_fd(transport), .events = POLLIN}, 1,
                   WEIR_MIN(deadline, due));
    }
}

bool weir_fetch_piece(weir_fetcher *self, const char *broker, weir_piece piece, weir_buffer *out,
                      bool *found, weir_error *err)
{
    weir_transport_options options = {.cluster = self->cluster, .keys_folder = self->keys_folder};
    if (!self->transport && !(self->transport = weir_transport_new(&options, err)))
        return false;
    char *question = weir_broker_question(piece.name, piece.age, piece.offset);
    weir_request *request =
        weir_request_new(self->transport, &broker, 1,
                         &(weir_greeting){.role = WEIR_ROLE_ASK, .text = question}, err);
    const weir_greeting *answer;
    int64_t patience_ns = self->patience_ns ? self->patience_ns : BROKER_PATIENCE;
    bool ok = request && await_answer(self->transport, request, patience_ns, &answer, err) &&
              weir_broker_read_answer(answer->text, out, found, err);
    weir_request_destroy(&request);
    free(question);
    return ok;
}

void weir_fetcher_close(weir_fetcher *self)
{
    weir_transport_destroy(&self->transport);
}

weir_rejects_places weir_rejects_places_of(weir_arena *arena, const weir_deployment *group)
{
    const json_t *placement = group->placement.value;
    json_t *veterans = json_object_get(placement, "veterans"), *value;
    weir_rejects_places places = {0};
    const char *worker;
    json_object_foreach (veterans ? veterans : json_object_get(placement, "workers"), worker,
                         value) {
        /* A group that ended under the first release has its files under that one's names. */
        const char *name =
            json_object_get(placement, "life")
                ? weir_provision_rejects_name(arena, group, worker)
                : weir_arena_format(arena, WEIR_LOGBOOK_REJECTS, group->name, worker);
        WEIR_PUSH(arena, places,
                  (weir_rejects_place){weir_arena_text(arena, worker, strcspn(worker, ".")), name});
    }
    return places;
}
