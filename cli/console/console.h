/* cli/console/console.h: a console's port, and the thread that serves it. These belong to the
 * thread that opened it. */
#pragma once
#include "cli/console/gate.h"
#include "cli/console/scene.h"

typedef struct weir_console weir_console;

/* What it points to must outlive the console. */
typedef struct {
    const char *host;    /* the name that /health gives */
    const char *address; /* to listen on */
    int64_t port;        /* or 0 for any that is free */
    weir_gate gate;
} weir_console_setup;

/* It listens, but answers nothing until it is started. */
weir_console *weir_console_open(const weir_console_setup *setup, weir_error *err);
/* The scene must outlive the console. */
void weir_console_start(weir_console *self, weir_scene *scene);
void weir_console_destroy(weir_console **self_p);
int64_t weir_console_port(const weir_console *self);

/* What a browser should open, in the arena. The token may be NULL. It goes in the fragment, which
 * is never sent, and so is in no proxy's log. */
const char *weir_console_link(weir_arena *arena, const char *address, int64_t port,
                              const char *token);
