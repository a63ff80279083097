/* coordination/host/logbook.h: a host's log files, which rotate. NAME is the newest, then NAME.1
 * and so on. Only the keeper writes them. These block. */
#pragma once
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"

/* In a host's folder. */
#define WEIR_LOGBOOK_FOLDER "logs"
#define WEIR_LOGBOOK_OWN WEIR_LOGBOOK_FOLDER "/weir.log"
#define WEIR_LOGBOOK_ETCD WEIR_LOGBOOK_FOLDER "/etcd.log"
/* With the names of a group and a worker. It does not rotate. */
#define WEIR_LOGBOOK_REJECTS_FOLDER "rejects"
#define WEIR_LOGBOOK_REJECTS WEIR_LOGBOOK_REJECTS_FOLDER "/%s.%s.jsonl"

/* Appends whole lines. A file that they would take past `most_bytes` is rotated first. */
bool weir_logbook_append(const char *path, weir_text lines, int64_t most_bytes, int64_t kept_files,
                         weir_error *err);

/* Appends a bounded piece of one file, from an offset, which counts back from the end if it is
 * negative; at its end, nothing. `age` counts rotations. Sets *found to whether the file exists.
 * `name` comes from a peer, and must be one of the above.
 */
bool weir_logbook_read(const char *folder, const char *name, int64_t age, int64_t offset,
                       weir_buffer *out, bool *found, weir_error *err);
