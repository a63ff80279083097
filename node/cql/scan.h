/* node/cql/scan.h: how each kind of token is spelled. Pure functions of a string that ends in a
 * NUL, which report no errors. For node/cql only. */
#pragma once
#include "node/cql/lexer.h"

#define WEIR_CQL_SPACES " \t\r\n\f\v"

/* How many of the first bytes may stand inside a name. */
size_t weir_scan_letters(const char *text);
/* The bytes of the unquoted name that starts `text`, or 0. */
size_t weir_scan_name(const char *text);
bool weir_opens_quote(const char *text);
/* Whether a word is a unit of an INTERVAL: those of a duration, and months and years. */
bool weir_is_interval_unit(const char *word);
/* What to type in place of the character that starts `text`, or NULL. */
const char *weir_lookalike_hint(const char *text);

/* Each of these fills the token that starts `text` and returns its size, or returns 0. */

/* 'text', "name", or E'text' with backslash escapes. A doubled quote stands for itself. */
size_t weir_scan_quoted(weir_arena *arena, const char *text, weir_token *token);
/* Any of those, a number or a word. */
size_t weir_scan_value(weir_arena *arena, const char *text, weir_token *token);
size_t weir_scan_symbol(const char *text, weir_token *token);
/* The first token of the one literal that has two, as in DATE '2030-01-31', and the spaces after.
 */
size_t weir_scan_literal_type(weir_arena *arena, const char *value, weir_token *token);

/* ${name} or ${name:-fallback}. */
typedef struct {
    const char *name, *fallback;
    size_t size;
} weir_cql_reference;

/* `text` starts with "${". The size is 0 if it is no reference after all. */
weir_cql_reference weir_scan_reference(weir_arena *arena, const char *text);
/* Reads a parameter's value as one token, which is never a symbol, nor any keyword but a literal.
 * That is why it cannot add syntax. */
bool weir_scan_parameter(weir_arena *arena, const char *value, weir_token *token);
