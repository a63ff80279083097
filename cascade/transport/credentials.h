/* cascade/transport/credentials.h: the CURVE keys of a cluster, as `weir keygen` leaves them in a
 * folder:
 *
 *   node.public, node.secret       the pair that every node listens and dials with
 *   client.public, client.secret   a pair for clients, which need node.public too
 *
 * A node lets in the holder of any key that is in a file NAME.public of its folder. With any but
 * its own, a peer is a client: it can look up, ask, publish and subscribe, and no more. */
#pragma once
#include "core/error.h"

enum { WEIR_CURVE_KEY_BYTES = 32 };

typedef struct {
    uint8_t bytes[WEIR_CURVE_KEY_BYTES];
} weir_curve_key;

typedef struct {
    weir_curve_key node_public, own_public, own_secret;
    weir_curve_key *allowed; /* nodes only */
    size_t allowed_count;
} weir_credentials;

/* Writes new keys into a folder that exists. It overwrites nothing. */
bool weir_credentials_generate(const char *folder, weir_error *err);
/* A client uses client.secret, or node.secret if that is all there is. */
weir_credentials *weir_credentials_load(const char *folder, bool is_node, weir_error *err);
void weir_credentials_destroy(weir_credentials **self_p);
