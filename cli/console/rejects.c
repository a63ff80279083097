#include "cli/console/rejects.h"

#include <stdlib.h>

#include "cli/cluster/fetch.h"
#include "core/json_text.h"
#include "core/text.h"

enum { END_BYTES = 256 << 10, MOST_RECORD_BYTES = 1000 };

static void cut_short(json_t *reject)
{
    const json_t *text = json_object_get(reject, "text");
    weir_buffer brief = {0};
    weir_json_put_brief(&brief, (weir_text){json_string_value(text), json_string_length(text)},
                        MOST_RECORD_BYTES);
    json_object_set_new(
        reject, "text",
        json_loadb(brief.bytes, brief.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
    json_object_del(reject, "hex");
    weir_buffer_free(&brief);
}

void weir_rejects_add(json_t *list, weir_text line)
{
    json_t *reject = json_loadb(line.bytes, line.size, JSON_ALLOW_NUL, NULL);
    bool fresh = json_is_string(json_object_get(reject, "text"));
    if (fresh)
        cut_short(reject);
    WEIR_JSON_EACH (other, list)
        fresh = fresh && !json_equal(other, reject);
    if (fresh)
        json_array_append(list, reject);
    if (json_array_size(list) > WEIR_REJECTS_SHOWN)
        json_array_remove(list, 0);
    json_decref(reject);
}

typedef struct {
    const char *host, *name;
    const char *broker; /* NULL if the host is down */
} rejects_file;

typedef struct {
    weir_arena *arena;
    weir_fetcher fetcher;
    WEIR_LIST(rejects_file) files;
} errand;

/* Only the last lines can be shown, so the others are not parsed. */
static json_t *read_end(weir_text end)
{
    size_t from = end.size;
    for (int ends = 0; from > 0; from--)
        if (end.bytes[from - 1] == '\n' && ends++ == WEIR_REJECTS_SHOWN)
            break;
    json_t *list = json_array();
    for (const char *past; (past = memchr(end.bytes + from, '\n', end.size - from));) {
        weir_text line = {end.bytes + from, (size_t)(past - end.bytes) + 1 - from};
        weir_rejects_add(list, line);
        from += line.size;
    }
    return list;
}

static json_t *fetch_end(errand *self, const rejects_file *file, weir_error *err)
{
    weir_buffer end = {0};
    json_t *list = NULL;
    if (!file->broker)
        weir_fail(err, "host \"%s\" is down", file->host);
    else if (weir_fetch_piece(&self->fetcher, file->broker,
                              (weir_piece){file->name, .offset = -END_BYTES}, &end, &(bool){false},
                              err))
        list = read_end(weir_buffer_text(&end));
    else
        weir_error_prefix(err, "could not ask host \"%s\"", file->host);
    weir_buffer_free(&end);
    return list;
}

static void add_once(json_t *list, json_t *item)
{
    WEIR_JSON_EACH (other, list)
        if (json_equal(other, item))
            return;
    json_array_append(list, item);
}

/* Rejects carry no time, so each file gives its share, the last of them last. An instance that has
 * moved may have found some on both workers. */
static json_t *interleave(const json_t *lists)
{
    json_t *newest_first = json_array(), *all = json_array();
    for (size_t back = 1; back <= WEIR_REJECTS_SHOWN; back++)
        WEIR_JSON_EACH (list, lists)
            if (back <= json_array_size(list) && json_array_size(newest_first) < WEIR_REJECTS_SHOWN)
                add_once(newest_first, json_array_get(list, json_array_size(list) - back));
    WEIR_JSON_EACH (reject, newest_first)
        json_array_insert(all, 0, reject);
    json_decref(newest_first);
    return all;
}

static json_t *ask(void *context)
{
    errand *self = context;
    json_t *lists = json_array(), *errors = json_array();
    for (size_t i = 0; i < self->files.count; i++) {
        weir_error err;
        if (json_array_append_new(lists, fetch_end(self, &self->files.items[i], &err)) == 0)
            continue;
        json_t *error = weir_json_string(err.message);
        add_once(errors, error);
        json_decref(error);
    }
    json_t *answer = json_pack("{so so}", "rejects", interleave(lists), "errors", errors);
    json_decref(lists);
    return answer;
}

static void finish(void *context)
{
    errand *self = context;
    weir_fetcher_close(&self->fetcher);
    weir_arena_destroy(&self->arena);
    free(self);
}

weir_question weir_rejects_question(const weir_settings *settings, const weir_registry *registry,
                                    const weir_deployment *group)
{
    errand *self = weir_alloc(sizeof *self);
    weir_arena *arena = self->arena = weir_arena_new();
    self->fetcher =
        (weir_fetcher){.cluster = weir_arena_string(arena, settings->etcd.cluster),
                       .keys_folder = weir_arena_string(arena, settings->etcd.keys_folder)};
    weir_rejects_places files = weir_rejects_places_of(arena, group);
    for (size_t i = 0; i < files.count; i++) {
        const char *host = files.items[i].host;
        const json_t *wanted = json_object_get(weir_cluster_hosts(registry), host);
        bool up = weir_registry_find(registry, WEIR_KEY_HOSTS, host).value != NULL;
        const char *broker = up ? weir_arena_string(arena, weir_json_text(wanted, "broker")) : NULL;
        WEIR_PUSH(arena, self->files, (rejects_file){host, files.items[i].name, broker});
    }
    return (weir_question){ask, finish, self};
}
