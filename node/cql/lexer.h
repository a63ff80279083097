/* node/cql/lexer.h: cuts a text into tokens, and fills in its parameters. For node/cql only. */
#pragma once
#include "core/arena.h"
#include "node/cql/parameters.h"

/* From STRING on, they are values. */
typedef enum {
    WEIR_TOKEN_END,
    WEIR_TOKEN_SYMBOL,
    WEIR_TOKEN_WORD, /* a keyword or a name: its place decides */
    WEIR_TOKEN_NAME, /* in double quotes, or a parameter's word: never a keyword */
    WEIR_TOKEN_STRING,
    WEIR_TOKEN_NUMBER,
    WEIR_TOKEN_DURATION, /* 5ms, or a parameter's `5 seconds` */
    WEIR_TOKEN_LOOSE,    /* a parameter's unquoted text, such as `web-01` or `Europe/Berlin` */
} weir_token_kind;

typedef struct {
    weir_token_kind kind;
    bool bare;             /* NAME: a parameter's word, which may have been meant as text */
    char suffix;           /* NUMBER: 'L', 'D' or none. It is not part of the text. */
    uint32_t closer;       /* ( and [: the index of the token that closes it, or 0 */
    const char *text;      /* without quotes */
    const char *parameter; /* the one that it came from, if any */
    weir_span span;
} weir_token;

/* Checks the size and encoding, and makes a copy that has no byte-order mark and ends in its only
 * NUL. */
const weir_source_text *weir_lexer_prepare(weir_arena *arena, const weir_source_text *source,
                                           weir_error *err);

/* So many more ENDs follow the first, so that the parser can look ahead from any token. */
enum { WEIR_LEXER_LOOKAHEAD = 2 };

/* Takes a prepared text. The tokens lie in `scratch`; what they point to lies in `arena`. */
const weir_token *weir_lexer_run(weir_arena *arena, weir_arena *scratch,
                                 const weir_source_text *source, weir_parameters *parameters,
                                 weir_error *err);
