/* cli/console/page.h: the files of page/, and Chart.js, which console.mk compiles in. */
#pragma once
#include "core/types.h"

typedef struct {
    const char *name, *type; /* the second for Content-Type */
    const unsigned char *bytes;
    size_t size;
} weir_page_file;

/* It ends with one that has no name. */
extern const weir_page_file weir_page_files[];
