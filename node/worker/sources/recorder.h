/* node/worker/sources/recorder.h: reads an input's taps into episodes, and keeps its arrival clock.
 * For an input that is timed by arrival that is the wall clock. For one with `idle` it runs only
 * while the taps are being listened to, so that being held up or restarted makes no partition idle.
 * It belongs to one thread. */
#pragma once
#include "node/worker/loop.h"
#include "node/worker/sources/timekeeper.h"

typedef struct weir_recorder weir_recorder;

/* Opens the taps that have not ended, each where the timekeeper says that it stands. What the
 * setups point to, and the timekeeper, must outlive it. Its clock starts past `floor`. */
weir_recorder *weir_recorder_open(const weir_tap_setup *setups, size_t count,
                                  const weir_timekeeper *timekeeper, weir_time floor,
                                  weir_error *err);
void weir_recorder_destroy(weir_recorder **self_p);

/* Gives an episode, or NULL if nothing has happened. It may give one and fail as well. */
bool weir_recorder_listen(weir_recorder *self, weir_episode **out, weir_error *err);
/* After it gave nothing. */
void weir_recorder_wait(const weir_recorder *self, weir_wait *wait);
bool weir_recorder_waiting_for(const weir_recorder *self, weir_buffer *out);
/* Tells the taps that an episode is durable. */
void weir_recorder_release(weir_recorder *self, const weir_episode *episode);

/* When every episode has been played: returns true if time should now move without data, and to
 * where. Later episodes come after that. */
bool weir_recorder_tick(weir_recorder *self, weir_time *time);
