/* coordination/host/broker.h: what a host answers on its one known port: where a stream is, from
 * the registry, and pieces of its logs. It belongs to the manager's thread. */
#pragma once
#include "cascade/transport/transport.h"
#include "coordination/config/settings.h"
#include "coordination/registry/registry.h"

typedef struct weir_broker weir_broker;

/* The settings and the registry must outlive it. Without etcd it answers from what it last knew. */
weir_broker *weir_broker_new(const weir_settings *settings, const weir_registry *registry,
                             weir_error *err);
void weir_broker_destroy(weir_broker **self_p);
/* Polling this does all its work. */
weir_transport *weir_broker_transport(weir_broker *self);

/* The two ends of a WEIR_ROLE_ASK for weir_logbook_read. The question is the caller's to free. */
char *weir_broker_question(const char *name, int64_t age, int64_t offset);
bool weir_broker_read_answer(const char *text, weir_buffer *out, bool *found, weir_error *err);
