/* node/operators/folds/folder.h: runs the folds of a node (graph.h) over the states of its groups.
 * Each fold goes through all the rows in a loop of its own. */
#pragma once
#include "node/operators/operator.h"
#include "node/state/tracking.h"

typedef struct weir_folder weir_folder;

/* How a value that was added may be taken away again. This picks the state for MIN and MAX. */
typedef enum { WEIR_LEAVE_NEVER, WEIR_LEAVE_IN_ORDER, WEIR_LEAVE_ANY_ORDER } weir_leaving;

/* How the rows of each group do, on an edge whose keys are those of the groups. */
weir_leaving weir_leaving_of(const weir_edge *edge);

/* It lies in the site's pool. A group's payload is `header_size` bytes for the operator, followed
 * by the folds' states, and starts zeroed. */
weir_folder *weir_folder_new(const weir_site *site, size_t header_size, weir_leaving leaving);
size_t weir_folder_payload_size(const weir_folder *self);
/* Makes the groups, and the values that they keep, parts of the site's state. `header` is for the
 * operator's own bytes, or is zeroed if it has none to save. */
void weir_folder_track(weir_folder *self, const weir_site *site, weir_map *groups,
                       weir_payload_codec header);

#define WEIR_NO_SLOT UINT32_MAX

typedef struct {
    size_t count;
    void *const *groups;
    const int64_t *weights;  /* NULL for all ones; a row of weight 0 changes nothing */
    const weir_column *args; /* those of each fold in turn, or NULL if every weight is 0 */
    /* Where in `results` to write the group's results before and after each row, or WEIR_NO_SLOT.
     * Either may be NULL; if both are, each row only gives its group's results, in its own place.
     * The results are the batch's last columns, which are made here. */
    const uint32_t *before, *after;
    weir_batch *results;
} weir_fold_rows;

void weir_folder_apply(weir_folder *self, const weir_fold_rows *rows, weir_arena *scratch);
/* Adds `count` rows of the step's one input, from `from` on, each to its group. With no more than
 * WEIR_FOLD_RUN, every fold finds the groups still in the nearest cache. */
enum { WEIR_FOLD_RUN = 256 };
void weir_folder_add(weir_folder *self, const weir_step *step, size_t from, size_t count,
                     void *const *groups);
/* Makes the step's output, if there are any groups: the key and the results of each. The caller
 * sets its times. */
void weir_folder_give(weir_folder *self, weir_step *step, const weir_map *map, void *const *groups,
                      size_t count);
/* Frees what the states of these groups hold. */
void weir_folder_clear(weir_folder *self, void *const *groups, size_t count);

/* How the payload starts, in a group that lasts as long as it has rows. */
typedef struct {
    int64_t rows;
    bool kept; /* even with none */
} weir_fold_group;

extern const weir_payload_codec weir_fold_group_codec;

/* Removes from the map those of the listed groups that are over, and spoils the list. */
void weir_folder_drop_empty(weir_folder *self, weir_map *map, void **groups, size_t count);
