/* cli/console/scene.h: what a console shows: a cluster, or one `weir run`. All of these are called
 * on the console's thread. page/types.d.ts gives the shape of the JSON, which is the caller's. */
#pragma once
#include "cli/console/rows.h"
#include "coordination/registry/json.h"

/* The first member of each kind of scene. */
typedef struct weir_scene weir_scene;

typedef struct {
    /* With totals, but no rates. */
    json_t *(*overview)(weir_scene *self);
    /* These two fail if there is no such stream or group. */
    bool (*rows)(weir_scene *self, const char *stream, weir_rows_wish wish, weir_buffer *out,
                 weir_error *err);
    json_t *(*rejects)(weir_scene *self, const char *group, weir_error *err);
    json_t *(*replication)(weir_scene *self);
    /* NULL if all is well. Anyone may ask, so the words give nothing away. */
    const char *(*ailment)(weir_scene *self);
    /* Does its own chores, and sleeps until it has more, either descriptor is readable, or the
     * deadline has come. It is NULL if there are no chores. */
    void (*turn)(weir_scene *self, const int fds[2], weir_time deadline);
} weir_scene_type;

struct weir_scene {
    const weir_scene_type *type;
};
