/* coordination/host/events.h: how a host's events reach its log and its `on_event` command. The
 * manager sends them down a pipe to the keeper, so that none is lost with the manager. */
#pragma once
#include "coordination/host/crew.h"

/* The manager's end. */
weir_listener weir_event_sender(const weir_settings *settings);

/* The keeper's end. It belongs to the main thread. */
typedef struct weir_herald weir_herald;

/* The settings and the roster must outlive it. Commands print to `output_fd`. */
weir_herald *weir_herald_new(const weir_settings *settings, weir_roster *roster, int output_fd);
void weir_herald_destroy(weir_herald **self_p);
/* For the keeper's own events. */
weir_listener weir_herald_listener(weir_herald *self);
/* Takes a line that came down the pipe. */
void weir_herald_hear(weir_herald *self, weir_text line);
/* Runs the commands, one at a time and in order. Returns when it should next be called. */
weir_time weir_herald_step(weir_herald *self, weir_time now);
bool weir_herald_idle(const weir_herald *self);
