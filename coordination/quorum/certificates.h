/* coordination/quorum/certificates.h: the files for mutual TLS between a cluster's nodes and its
 * etcd. */
#pragma once
#include "core/error.h"

/* Makes an authority, and the certificate that every node shows as a client, in a folder that
 * exists. It overwrites nothing. */
bool weir_certificates_generate(const char *folder, const char *cluster, weir_error *err);
/* Writes a certificate, for the node's key, that is good for a server at that address. A member of
 * etcd makes its own as it starts, so keys need not change when a host is added. */
bool weir_certificates_issue(const char *folder, const char *address, const char *path,
                             weir_error *err);
