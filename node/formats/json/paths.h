/* node/formats/json/paths.h: the paths that are wanted of JSON records, such as `a.b[0]`. Keys
 * match as the names of a header do, and may hold dots. That is slow to work out, so it is done
 * once for each key that is met, and kept in a tree. It belongs to one thread. */
#pragma once
#include "core/arena.h"
#include "core/cursor.h"
#include "core/error.h"

/* How far a path has been followed. */
typedef struct {
    uint32_t path;
    uint16_t step;
    uint16_t looseness; /* 0 if every key was spelled exactly */
} weir_json_progress;

/* A place in a record. */
typedef struct weir_json_node weir_json_node;
struct weir_json_node {
    weir_text key; /* as it was written, with its quotes */
    const weir_json_progress *endings;
    size_t ending_count;
    bool leads_on;
    /* The parser's guesses: this object's first key, and the key after this one. */
    weir_json_node *first_member, *follower;

    const weir_json_progress *ongoing;
    size_t ongoing_count;
    const weir_json_node *parent;
    weir_json_node *same_bucket;
    size_t element_limit; /* no later element is wanted */
};

typedef struct {
    size_t count;
    const char *const *names;
} weir_json_paths;

/* A path that is NULL is never found. The names must outlive the result. */
weir_json_paths *weir_json_paths_new(const char *const *names, size_t count);
void weir_json_paths_destroy(weir_json_paths **self_p);

/* Starts a record. Nodes last until the next. */
weir_json_node *weir_json_paths_root(weir_json_paths *paths);
/* The node of a key, given with its quotes, or of an element. NULL leads nowhere. */
weir_json_node *weir_json_paths_member(weir_json_paths *self, weir_json_node *parent,
                                       weir_text key);
weir_json_node *weir_json_paths_element(weir_json_paths *self, weir_json_node *parent,
                                        size_t index);
/* Offers a guess the keys that have been met. They lie in `arena`. */
void weir_json_paths_offer(const weir_json_paths *paths, weir_arena *arena, weir_guess *guess);
