/* node/worker/sources/episode.h: what an input's taps gave at one moment, and its bytes in a diary.
 * All that depends on the wall clock or on the order of arrival is decided here, before any of it
 * is used. It belongs to one thread. */
#pragma once
#include "node/taps/tap.h"

/* The numbers are stored. */
typedef enum {
    WEIR_SCENE_JOIN,
    WEIR_SCENE_RECORDS,
    WEIR_SCENE_HEARTBEAT,
    WEIR_SCENE_LEAVE,
    WEIR_SCENE_BEGIN,
    WEIR_SCENE_COMMIT,
    WEIR_SCENE_END,
    WEIR_SCENE_OPENED,   /* the tap was opened: those of its partitions that live will join again */
    WEIR_SCENE_BEGUN,    /* and they have */
    WEIR_SCENE_RESTED,   /* it was not read, so its partitions' silence says nothing */
    WEIR_SCENE_POSITION, /* `text` would resume it here */
} weir_scene_kind;

typedef struct {
    weir_scene_kind kind;
    uint32_t tap, partition;
    weir_time time;
    weir_text text; /* a partition's name, with a NUL after it, or a position */
    weir_records records;
} weir_scene;

typedef struct weir_episode weir_episode;
struct weir_episode {
    weir_episode *next; /* for its owner */
    int64_t number;     /* of its entry in the diary */
    weir_arena *arena;
    /* By the input's arrival clock, which may then run on to the ceiling with nothing written. */
    weir_time at, ceiling;
    WEIR_LIST(weir_scene) scenes;
    size_t bytes; /* roughly */
};

weir_episode *weir_episode_new(void);
void weir_episode_destroy(weir_episode **self_p);
/* Copies its text, and takes its records. */
void weir_episode_add(weir_episode *self, weir_scene scene);
void weir_episode_add_event(weir_episode *self, uint32_t tap, const weir_tap_event *event);

void weir_episode_encode(const weir_episode *self, weir_buffer *out);
/* The records must have that schema, and come from fewer taps than `tap_count`. */
weir_episode *weir_episode_decode(weir_text bytes, const weir_schema *schema, size_t tap_count,
                                  weir_error *err);
