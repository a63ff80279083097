/* cascade/client/publication.h: a client's partition of one stream. It numbers its deeds, and keeps
 * them until the store says that they are durable. It never blocks, and moves in weir_client_turn.
 */
#pragma once
#include "cascade/client/client.h"

typedef struct weir_publication weir_publication;

/* Its first deed is to join. The name is NULL, or has passed weir_name_check. */
weir_publication *weir_publication_new(weir_client *client, const char *stream, const char *name);
void weir_publication_destroy(weir_publication **self_p);
const weir_tether *weir_publication_tether(const weir_publication *self);

/* Whether every deed so far is durable. Nothing may be added before it first is, and only then are
 * the next two known. */
bool weir_publication_settled(const weir_publication *self);
const weir_schema *weir_publication_schema(const weir_publication *self);
/* The stream's REGISTER statement. */
const char *weir_publication_declaration(const weir_publication *self);
int64_t weir_publication_durable_records(const weir_publication *self);

/* All the tuples that have been added. Only with a name does it have a checksum. */
weir_tally weir_publication_tally(const weir_publication *self);

/* A named one must first be given the tuples that the name has published before. It checks those,
 * and sends only what follows. This is how many are still to come. */
uint64_t weir_publication_to_repeat(const weir_publication *self);
/* Fails unless that is none. */
bool weir_publication_check_repeated(const weir_publication *self, weir_error *err);
/* Before any is added, takes the tally of an earlier process in place of its first tuples. */
bool weir_publication_skip(weir_publication *self, weir_tally earlier, weir_error *err);

/* Add only when there is room, so that memory is bounded. */
bool weir_publication_has_room(const weir_publication *self);
/* Holds the batch, whose times do not matter. It fails, adding nothing, if a row is too large or
 * what is repeated proves to differ. */
bool weir_publication_add_records(weir_publication *self, weir_batch *batch, weir_error *err);
/* Any other deed. The time is a heartbeat's. */
void weir_publication_add(weir_publication *self, weir_deed kind, weir_time time);
