#include "cli/run/state_folder.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cascade/store/store.h"
#include "coordination/folder.h"
#include "coordination/registry/json.h"
#include "core/disk.h"
#include "core/text.h"

enum { FORMAT_VERSION = 1 };

struct weir_state_folder {
    weir_pump pump;
    weir_arena *arena;
    const char *path;
    weir_file *lock;
    json_t *note;
    int64_t run;
    weir_transport *transport;
    weir_store *store;
};

static const char *inside(const weir_state_folder *self, const char *name)
{
    return weir_arena_format(self->arena, "%s/%s", self->path, name);
}

/* Takes the value. URIs may have passwords in them, so the note keeps only digests. */
static const char *digest(weir_arena *arena, json_t *value)
{
    const char *text = weir_json_digest(arena, value);
    json_decref(value);
    return text;
}

static json_t *describe(weir_arena *arena, const weir_spec *spec)
{
    json_t *inputs = json_array(), *outputs = json_array(), *parameters = json_array();
    for (size_t i = 0; i < spec->parameters.count; i++)
        json_array_append_new(parameters, weir_json_exact(spec->parameters.items[i]));
    for (size_t i = 0; i < spec->inputs.count; i++) {
        const weir_spec_input *input = &spec->inputs.items[i];
        json_array_append_new(inputs,
                              json_pack("[ob]", weir_json_exact(input->stream), input->large));
        for (size_t u = 0; u < input->uris.count; u++)
            json_array_append_new(inputs, weir_json_exact(input->uris.items[u]));
    }
    for (size_t i = 0; i < spec->outputs.count; i++)
        json_array_append_new(outputs,
                              json_pack("[oo]", weir_json_exact(spec->outputs.items[i].query),
                                        weir_json_exact(spec->outputs.items[i].uri)));
    return json_pack("{si ss ss ss ss sI}", "version", FORMAT_VERSION, "CQL",
                     digest(arena, json_pack("[o]", weir_json_exact(spec->cql.text))), "parameters",
                     digest(arena, parameters), "inputs", digest(arena, inputs), "outputs",
                     digest(arena, outputs), "workers", spec->parallelism);
}

static bool check_same_job(const weir_state_folder *self, const json_t *before, const json_t *now,
                           weir_error *err)
{
    static const char *const parts[] = {"CQL", "parameters", "inputs", "outputs"};
    if (weir_json_number(before, "version") != FORMAT_VERSION)
        return weir_fail(err, "\"%s\" is damaged, or from a later version of weir",
                         inside(self, "job"));
    for (size_t i = 0; i < WEIR_LENGTH(parts); i++) {
        if (weir_json_is(before, parts[i], weir_json_text(now, parts[i])))
            continue;
        weir_fail(err, "the state in \"%s\" is of a run with other %s", self->path, parts[i]);
        return weir_error_hint(err,
                               "run it as it was, or remove that folder to start from nothing");
    }
    int64_t workers = weir_json_number(before, "workers");
    if (workers == weir_json_number(now, "workers"))
        return true;
    weir_fail(err, "the state in \"%s\" is of a run with another number of workers", self->path);
    return workers ? weir_error_hint(err, "give --workers %" PRId64, workers)
                   : weir_error_hint(err, "leave --workers out");
}

static bool write_note(const weir_state_folder *self, weir_error *err)
{
    char *text = json_dumps(self->note, JSON_INDENT(2));
    const char *draft = inside(self, "job.new");
    weir_file *file = weir_disk_open(draft, WEIR_DISK_PRIVATE, err);
    weir_text bytes = weir_text_of(text);
    bool ok = file && weir_disk_truncate(file, 0, err) &&
              weir_file_write_at(file, 0, bytes.bytes, bytes.size, err) &&
              weir_disk_sync(file, err) && weir_disk_rename(draft, inside(self, "job"), err) &&
              weir_disk_sync_folder(self->path, err);
    weir_file_destroy(&file);
    free(text);
    return ok;
}

static bool count_run(weir_state_folder *self, const weir_spec *spec, weir_error *err)
{
    bool used =
        weir_disk_look(inside(self, "job")).exists || weir_disk_look(inside(self, "store")).exists;
    json_t *before = json_load_file(inside(self, "job"), 0, NULL);
    self->run = weir_json_number(before, "runs") + 1;
    self->note = describe(self->arena, spec);
    json_object_update_new(self->note, json_pack("{sI sb}", "runs", self->run, "finished",
                                                 weir_json_flag(before, "finished")));
    bool ok = (!used || check_same_job(self, before, self->note, err)) && write_note(self, err);
    json_decref(before);
    return ok;
}

static bool lock(weir_state_folder *self, weir_error *err)
{
    bool taken = false;
    self->lock = weir_disk_open(inside(self, "lock"), WEIR_DISK_PRIVATE, err);
    return self->lock && weir_disk_lock(self->lock, &taken, err) &&
           (taken || weir_fail(err, "another run is using the state in \"%s\"", self->path));
}

weir_state_folder *weir_state_folder_open(const char *path, const weir_group *group,
                                          weir_error *err)
{
    weir_state_folder *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->path = path;
    if (!weir_folder_make(path, err) || !lock(self, err) || !count_run(self, group->spec, err))
        weir_state_folder_destroy(&self);
    return self;
}

bool weir_state_folder_check_idle(const char *path, weir_error *err)
{
    weir_state_folder self = {.arena = weir_arena_new(), .path = path};
    bool idle = !weir_disk_look(inside(&self, "lock")).exists || lock(&self, err);
    weir_file_destroy(&self.lock);
    weir_arena_destroy(&self.arena);
    return idle;
}

void weir_state_folder_destroy(weir_state_folder **self_p)
{
    weir_state_folder *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_store_destroy(&self->store);
    weir_transport_destroy(&self->transport);
    weir_file_destroy(&self->lock);
    json_decref(self->note);
    weir_arena_destroy(&self->arena);
    free(self);
}

int64_t weir_state_folder_run(const weir_state_folder *self)
{
    return self->run;
}

bool weir_state_folder_is_finished(const weir_state_folder *self)
{
    return weir_json_flag(self->note, "finished");
}

/* The checkpoints are what say that it has finished, so nothing is lost if this fails. */
void weir_state_folder_finish(weir_state_folder *self)
{
    json_object_set_new(self->note, "finished", json_true());
    write_note(self, &(weir_error){0});
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    const weir_state_folder *self = (weir_state_folder *)pump;
    *moved |= weir_transport_poll(self->transport, weir_steady_time());
    return weir_store_move(self->store, moved, err);
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    const weir_state_folder *self = (weir_state_folder *)pump;
    weir_wait_for(wait, weir_store_fd(self->store), POLLIN);
    weir_wait_until(wait, weir_store_deadline(self->store));
    weir_wait_for(wait, weir_transport_fd(self->transport), POLLIN);
    weir_wait_until(wait, weir_transport_deadline_ns(self->transport));
}

weir_transport *weir_state_folder_serve(weir_state_folder *self, const char *cluster,
                                        weir_loop *loop, weir_error *err)
{
    static const weir_pump_type type = {.move = move, .wait = prepare_wait};
    weir_transport_options options = {
        .cluster = cluster ? cluster : "run", .listen = "127.0.0.1:0", .local = !cluster};
    if (!(self->transport = weir_transport_new(&options, err)) ||
        !(self->store = weir_store_open(
              self->transport, &(weir_store_options){.folder = inside(self, "store")}, err)))
        return NULL;
    self->pump.type = &type;
    weir_loop_add(loop, &self->pump);
    return self->transport;
}
