/* node/cql/tokens.h: how the rules of the grammar take tokens and report errors. For node/cql only.
 *
 * The first error is kept, and skips to the end, where nothing matches. So every loop
 * stops and every rule returns some tree, and no rule needs to check those that it calls. */
#pragma once
#include "node/cql/ast.h"
#include "node/cql/lexer.h"

/* What a tree will cost the planner, counting a shared subtree each time that it is used. */
typedef struct {
    size_t nodes, selects, from_items;
} weir_cost;

/* OVER name, which waits for the WINDOW clause of its select. */
typedef struct {
    weir_ast_name name;
    weir_ast_over *over;
    bool framed;
    weir_cost cost;
} weir_named_over;
typedef WEIR_LIST(weir_named_over) weir_named_overs;

typedef struct {
    weir_arena *arena;
    const weir_token *tokens, *at;
    weir_error *err, later_err;
    bool failed;

    const char *tried[64]; /* the phrases that did not match at this token, for hints */
    size_t tried_count;
    const weir_token *alias; /* the last one without AS, which may be a misspelt keyword */

    unsigned nesting;
    unsigned tallest;       /* the greatest height of an expression in this subquery */
    weir_cost cost;         /* its nodes are the file's, and the rest this statement's */
    weir_named_overs overs; /* of this select */
} weir_parser;

/* A phrase is keywords and symbols with one space between them, such as "GROUP BY" or "NOT IN (".
 * weir_token_after returns the token that follows the phrase, or NULL if it does not match. */
const weir_token *weir_token_after(const weir_token *token, const char *phrase);
/* Whether it can be a name wherever the syntax has no other use for it. */
bool weir_token_is_name(const weir_token *token);
/* Whether it can be a name that follows an operand or a stream, where keywords abound. */
bool weir_token_is_alias(const weir_token *token);
weir_ast_name weir_token_name(const weir_token *token);

const weir_token *weir_parser_take(weir_parser *self);
bool weir_parser_sees(const weir_parser *self, const char *phrase);
bool weir_parser_accept(weir_parser *self, const char *phrase);
void weir_parser_expect(weir_parser *self, const char *phrase);
/* Takes the comma that continues a list of `count` columns or keys, and fails if that is full. */
bool weir_parser_more(weir_parser *self, size_t count);
/* Any word at all, for places where only a name can stand. `what` is for the error. */
weir_ast_name weir_parser_word(weir_parser *self, const char *what);
/* One that weir_token_is_name allows. */
weir_ast_name weir_parser_name(weir_parser *self, const char *what);
/* Text in single quotes, or from a parameter. */
weir_ast_name weir_parser_text(weir_parser *self, const char *what);
/* A whole number in a range. */
int64_t weir_parser_count(weir_parser *self, const char *what, int64_t least, int64_t most);

/* errors.c. These return the error, so that the caller can add a hint. */
weir_error *weir_parser_fail(weir_parser *self, weir_span span, const char *format, ...)
    WEIR_PRINTF(3, 4);
weir_error *weir_parser_expected(weir_parser *self, const char *what);
/* Fails if what comes next is SQL that the language lacks. weir_parser_expected does so too. */
void weir_parser_refuse_lacking(weir_parser *self);

/* Call these around every rule that can come to call itself. */
void weir_parser_enter(weir_parser *self);
void weir_parser_leave(weir_parser *self);
/* Adds to the cost, and fails past a limit. */
void weir_parser_spend(weir_parser *self, weir_cost cost, weir_span span);
weir_cost weir_parser_spent_since(const weir_parser *self, weir_cost before);
