#include "node/formats/json/paths.h"

#include <stdlib.h>
#include <xxhash.h>

#include "core/number.h"
#include "node/formats/cells/names.h"
#include "node/formats/json/parser.h"

/* Records whose keys are data, such as user names, must not make the tree grow for ever. */
enum { BUCKETS = 4096, MOST_TREE_BYTES = 8 << 20, MOST_STEPS = WEIR_JSON_DEEPEST * 8 };

typedef enum { EXACT, OTHER_CASE, LOOSE, UNLIKE } likeness;

/* A key, or an index if it is digits. */
typedef struct {
    weir_text name;
    const char *from, *to; /* where it stands in the path, with any brackets and quotes */
    bool quoted;
} step;

typedef WEIR_LIST(step) steps;

typedef struct {
    weir_json_paths public;
    weir_arena *arena, *tree;
    steps *paths;
    weir_json_node *root, **buckets;
    weir_buffer key, loose_key, loose_name;
} finder;

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'';
}

/* Takes `name`, `"name"`, `[3]` or `['name']`. What is none of them is a name as it stands. */
static step take_step(weir_cursor *cursor)
{
    step out = {.from = cursor->at};
    weir_cursor ahead = *cursor;
    bool bracket = weir_cursor_take(&ahead, '[');
    char quote = weir_cursor_peek(&ahead);
    const char *close = is_quote(quote) ? strchr(ahead.at + 1, quote) : NULL;
    out.quoted = close != NULL;
    out.name = close ? (weir_text){ahead.at + 1, (size_t)(close - ahead.at - 1)}
                     : weir_cursor_run(&ahead, weir_is_digit);
    ahead.at = close ? close + 1 : ahead.at;
    bool whole =
        bracket ? (close || out.name.size) && weir_cursor_take(&ahead, ']') : close != NULL;
    if (!whole || !strchr(".[", weir_cursor_peek(&ahead))) {
        out.name = (weir_text){out.from, bracket + strcspn(out.from + bracket, ".[")};
        out.quoted = false;
        ahead.at = out.from + out.name.size;
    }
    out.to = cursor->at = ahead.at;
    return out;
}

static steps parse_path(weir_arena *arena, const char *path)
{
    steps out = {0};
    weir_cursor cursor = weir_cursor_on(weir_text_of(path));
    bool more = true;
    if (path[0] == '$' && strchr(".[", path[1])) {
        cursor.at++;
        more = weir_cursor_take(&cursor, '.') || !weir_cursor_done(&cursor);
    }
    for (; more && out.count < MOST_STEPS;
         more = weir_cursor_take(&cursor, '.') || !weir_cursor_done(&cursor)) {
        step next = take_step(&cursor);
        WEIR_PUSH(arena, out, next);
    }
    return out;
}

/* The index that a step names, or SIZE_MAX. */
static size_t index_of(step it)
{
    weir_cursor cursor = weir_cursor_on(it.name);
    int index;
    return !it.quoted && weir_cursor_number(&cursor, 1, 9, &index) && weir_cursor_done(&cursor)
               ? (size_t)index
               : SIZE_MAX;
}

typedef WEIR_LIST(weir_json_progress) progresses;

static weir_json_node *new_node(finder *self, progresses arrived)
{
    weir_json_node *node = WEIR_NEW(self->tree, weir_json_node, 1);
    progresses endings = {0}, ongoing = {0};
    for (size_t i = 0; i < arrived.count; i++) {
        weir_json_progress it = arrived.items[i];
        const steps *path = &self->paths[it.path];
        if (it.step == path->count) {
            WEIR_PUSH(self->tree, endings, it);
            continue;
        }
        WEIR_PUSH(self->tree, ongoing, it);
        node->element_limit = WEIR_MAX(node->element_limit, index_of(path->items[it.step]) + 1);
    }
    node->endings = endings.items;
    node->ending_count = endings.count;
    node->ongoing = ongoing.items;
    node->ongoing_count = ongoing.count;
    node->leads_on = ongoing.count > 0;
    return node;
}

static void plant(finder *self)
{
    weir_arena_destroy(&self->tree);
    self->tree = weir_arena_new();
    self->buckets = WEIR_NEW(self->tree, weir_json_node *, BUCKETS);
    progresses all = {0};
    for (size_t i = 0; i < self->public.count; i++)
        if (self->public.names[i])
            WEIR_PUSH(self->tree, all, (weir_json_progress){.path = (uint32_t)i});
    self->root = new_node(self, all);
}

weir_json_paths *weir_json_paths_new(const char *const *names, size_t count)
{
    finder *self = weir_alloc(sizeof *self);
    self->public = (weir_json_paths){count, names};
    self->arena = weir_arena_new();
    self->paths = WEIR_NEW(self->arena, steps, count);
    for (size_t i = 0; i < count; i++)
        if (names[i])
            self->paths[i] = parse_path(self->arena, names[i]);
    return &self->public;
}

void weir_json_paths_destroy(weir_json_paths **self_p)
{
    finder *self = (finder *)*self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_buffer_free(&self->key);
    weir_buffer_free(&self->loose_key);
    weir_buffer_free(&self->loose_name);
    weir_arena_destroy(&self->tree);
    weir_arena_destroy(&self->arena);
    free(self);
}

static bool is_full(const finder *self)
{
    return weir_arena_size(self->tree) > MOST_TREE_BYTES;
}

weir_json_node *weir_json_paths_root(weir_json_paths *paths)
{
    finder *self = (finder *)paths;
    if (!self->root || is_full(self))
        plant(self);
    return self->root;
}

static weir_text loosened(weir_text name, weir_buffer *buffer)
{
    return weir_names_key(name, weir_buffer_reserve(buffer, name.size + 1));
}

/* As in a header, a field that starts with an underscore is never loose, or _op would take `op`. */
static likeness likeness_of(finder *self, weir_text name, weir_text key, weir_text loose_key)
{
    if (weir_text_compare(name, key) == 0)
        return EXACT;
    if (name.size == key.size && strncasecmp(name.bytes, key.bytes, key.size) == 0)
        return OTHER_CASE;
    return loose_key.size && !weir_text_is(name, "_op") &&
                   weir_text_compare(loosened(name, &self->loose_name), loose_key) == 0
               ? LOOSE
               : UNLIKE;
}

/* A key may stand for several steps, since it may hold dots and brackets itself. */
static likeness follow(finder *self, weir_json_progress *it, weir_text key, weir_text loose_key)
{
    const steps *path = &self->paths[it->path];
    const step *first = &path->items[it->step], *end = path->items + path->count;
    likeness best = likeness_of(self, first->name, key, loose_key);
    it->step++;
    for (const step *last = first; !first->quoted && last < end; last++) {
        weir_text span = {first->from, (size_t)(last->to - first->from)};
        likeness like = likeness_of(self, span, key, loose_key);
        if (like < best) {
            best = like;
            it->step = (uint16_t)(last + 1 - path->items);
        }
    }
    return best;
}

static progresses follow_key(finder *self, const weir_json_node *parent, weir_text quoted)
{
    progresses arrived = {0};
    weir_text key = {quoted.bytes + 1, quoted.size - 2};
    weir_error ignored; /* A key that holds no characters is no field's. */
    if (!weir_json_unescape((weir_json_value){.text = key, .kind = WEIR_JSON_ESCAPED_STRING},
                            &self->key, &key, &ignored))
        return arrived;
    weir_text loose_key = loosened(key, &self->loose_key);
    /* `price %` is missing, not another spelling of a `price` that is wanted too. */
    for (likeness worst = OTHER_CASE; worst <= LOOSE && !arrived.count; worst++) {
        for (size_t i = 0; i < parent->ongoing_count; i++) {
            weir_json_progress it = parent->ongoing[i];
            likeness like = follow(self, &it, key, loose_key);
            it.looseness += like;
            if (like <= worst)
                WEIR_PUSH(self->tree, arrived, it);
        }
    }
    return arrived;
}

static progresses follow_index(finder *self, const weir_json_node *parent, size_t index)
{
    progresses arrived = {0};
    for (size_t i = 0; i < parent->ongoing_count; i++) {
        weir_json_progress it = parent->ongoing[i];
        if (index_of(self->paths[it.path].items[it.step++]) == index)
            WEIR_PUSH(self->tree, arrived, it);
    }
    return arrived;
}

/* An element is kept under its index, which no key is taken for since keys have quotes. */
static weir_json_node *child(finder *self, const weir_json_node *parent, weir_text key,
                             const size_t *index)
{
    weir_json_node **bucket =
        &self->buckets[XXH3_64bits_withSeed(key.bytes, key.size, (uintptr_t)parent) % BUCKETS];
    for (weir_json_node *node = *bucket; node; node = node->same_bucket)
        if (node->parent == parent && weir_text_compare(node->key, key) == 0)
            return node;
    progresses arrived = index ? follow_index(self, parent, *index) : follow_key(self, parent, key);
    if (!arrived.count && is_full(self))
        return NULL;
    weir_json_node *node = new_node(self, arrived);
    node->key = (weir_text){weir_arena_text(self->tree, key.bytes, key.size), key.size};
    node->parent = parent;
    node->same_bucket = *bucket;
    return *bucket = node;
}

weir_json_node *weir_json_paths_member(weir_json_paths *self, weir_json_node *parent, weir_text key)
{
    return child((finder *)self, parent, key, NULL);
}

weir_json_node *weir_json_paths_element(weir_json_paths *self, weir_json_node *parent, size_t index)
{
    if (index >= parent->element_limit)
        return NULL;
    char digits[WEIR_NUMBER_TEXT_SIZE];
    weir_text key = {digits, (size_t)(weir_integer_write(digits, (int64_t)index) - digits)};
    return child((finder *)self, parent, key, &index);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static const char *path_to(const weir_json_node *node, weir_arena *arena)
{
    const char *before = node->parent->parent ? path_to(node->parent, arena) : "";
    if (node->key.bytes[0] != '"')
        return weir_arena_format(arena, "%s[%s]", before, node->key.bytes);
    return weir_arena_format(arena, "%s%s%.*s", before, *before ? "." : "",
                             (int)WEIR_MIN(node->key.size - 2, 256U), node->key.bytes + 1);
}

void weir_json_paths_offer(const weir_json_paths *paths, weir_arena *arena, weir_guess *guess)
{
    const finder *self = (const finder *)paths;
    for (size_t i = 0; self->root && i < BUCKETS; i++)
        for (const weir_json_node *node = self->buckets[i]; node; node = node->same_bucket)
            if (!node->ending_count)
                weir_guess_offer(guess, path_to(node, arena));
}
