/* cli/deploy/bundle_files.h: the files of a cluster's groups: which host has each, and whether they
 * are fit for use.
 *
 *     bundle_files.c   from each port's URIs to its files
 *     bundle_pins.c    from those to the hosts of instances
 *     bundle_checks.c  what is wrong with them */
#pragma once
#include "cli/deploy/bundle.h"
#include "node/adapters/adapter.h"

const char *weir_port_noun(weir_port_kind kind);
/* Whether it is one thing, whichever host reaches it. */
bool weir_endpoint_is_remote(const weir_endpoint *endpoint);
bool weir_bundle_file_resolve(weir_arena *arena, const weir_bundle_file *file, weir_endpoint *out,
                              weir_error *err);
bool weir_bundle_file_is_here(const weir_bundle_file *file);
const weir_input *weir_bundle_file_input(const weir_bundle *self, const weir_bundle_file *file);

/* Adds one of a port's URIs for each of its hosts, and each file that it matches, to the bundle's
 * files and to `uris`. `id` is the plan's input, or the job's next output. A table that no host is
 * named for goes into the record. */
bool weir_bundle_add_files(weir_bundle *self, const weir_port_config *port, weir_port_kind kind,
                           size_t id, const char *uri, weir_strings *uris, weir_error *err);
/* Lists each file of an output apart. Only a staged group knows how many it has. */
bool weir_bundle_divide_outputs(weir_bundle *self, weir_error *err);

/* If its files tie it to more than one host, marks those in the spec that need stages of their own,
 * and returns true. */
bool weir_bundle_set_apart(weir_bundle *self);
/* Ties each instance in the staged group's record to the host that has its files. */
bool weir_bundle_pin(weir_bundle *self, weir_error *err);

/* Fails if a file is written twice, or is both written and read. */
bool weir_bundles_check_clashes(const weir_bundles *bundles, weir_error *err);
/* Of the files that are on this machine: that inputs can be what was declared, and that outputs
 * can be written. */
bool weir_bundle_check_files(const weir_bundle *self, weir_error *err);
/* Says which inputs and outputs promise less than the group asks for. */
void weir_bundle_print_guarantees(const weir_bundle *self);
