/* node/adapters/secret.h: options such as a password, which a URI may give by the name of a file or
 * of an environment variable, so that only the process that connects ever has them. */
#pragma once
#include "core/buffer.h"
#include "core/options.h"
#include "core/secret.h"

typedef enum { WEIR_SECRET_LITERAL, WEIR_SECRET_FILE, WEIR_SECRET_ENV } weir_secret_source;

typedef struct {
    const char *name; /* such as "password" */
    weir_secret_source source;
    const char *given; /* the secret, or its file or variable */
} weir_secret;

/* What an option would give, if it were for a secret: `password_env` is the password. */
weir_secret weir_secret_of(weir_arena *arena, const char *option, const char *value);
/* The result lies in the arena. A file's last line end is no part of it. */
const char *weir_secret_read(weir_arena *arena, const weir_secret *secret, weir_error *err);
/* Puts stars over each place where the text has the secret. */
void weir_secret_blot(char *text, const char *secret);
