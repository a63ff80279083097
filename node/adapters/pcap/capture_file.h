/* node/adapters/pcap/capture_file.h: a capture's file or pipe, as the stream that libpcap reads. It
 * unpacks gzip and zstd, and its waits can be interrupted. It belongs to the adapter's thread. */
#pragma once
#include <stdio.h>

#include "weir.h"

/* Opens the call's address. The stream tells the call why it fails,
 * and calls `before_waiting` whenever a pipe has nothing to give. */
FILE *weir_capture_file_open(weir_adapter_call *call, void (*before_waiting)(void *context),
                             void *context);
