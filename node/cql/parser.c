/* Files and their statements. */
#include "node/cql/parser.h"

#include <stdlib.h>
#include <string.h>

#include "node/cql/grammar.h"

static void check_one_key(weir_parser *parser, const weir_ast_statement *statement, weir_span span)
{
    if (statement->kind != WEIR_AST_REGISTER_TABLE)
        weir_error_hint(weir_parser_fail(parser, span, "only a table can have a PRIMARY KEY"),
                        "write REGISTER TABLE, or keep a stream's last tuple of each key with "
                        "[PARTITION BY key ROWS 1]");
    else if (statement->primary_key.count)
        weir_error_hint(weir_parser_fail(parser, span, "table \"%s\" has a PRIMARY KEY already",
                                         statement->name.text),
                        "list its columns together: PRIMARY KEY (a, b)");
}

static weir_ast_names parse_fields(weir_parser *parser)
{
    weir_ast_names fields = {0};
    bool several = weir_parser_accept(parser, "(");
    do
        WEIR_PUSH(parser->arena, fields, weir_parser_text(parser, "a field's name"));
    while (several && weir_parser_accept(parser, ","));
    if (several)
        weir_parser_expect(parser, ")");
    return fields;
}

static void parse_column(weir_parser *parser, weir_ast_statement *statement)
{
    if (statement->columns.count == WEIR_MOST_COLUMNS)
        weir_parser_fail(parser, parser->at->span, "\"%s\" has more than the limit of %d columns",
                         statement->name.text, WEIR_MOST_COLUMNS);
    weir_ast_column column = {.name = weir_parser_word(parser, "a column's name")};
    column.type = weir_parse_type(parser);
    for (;;) {
        weir_span span = parser->at->span;
        if (!column.fields.count && weir_parser_accept(parser, "FROM")) {
            column.fields = parse_fields(parser);
        } else if (!column.format.text && weir_parser_accept(parser, "FORMAT")) {
            column.format = weir_parser_text(parser, "a time format");
        } else if (weir_parser_accept(parser, "PRIMARY KEY")) {
            check_one_key(parser, statement, span);
            WEIR_PUSH(parser->arena, statement->primary_key, column.name);
        } else if (weir_parser_sees(parser, "NOT NULL") || weir_parser_sees(parser, "DEFAULT")) {
            const char *what = weir_parser_sees(parser, "DEFAULT") ? "DEFAULT" : "NOT NULL";
            weir_error_hint(weir_parser_fail(parser, span, "%s is not supported", what),
                            "any column may be NULL; use IS NOT NULL or COALESCE in a query");
        } else {
            break;
        }
    }
    WEIR_PUSH(parser->arena, statement->columns, column);
}

static void parse_columns(weir_parser *parser, weir_ast_statement *statement)
{
    weir_parser_expect(parser, "(");
    do {
        weir_span span = parser->at->span;
        if (weir_parser_accept(parser, "PRIMARY KEY")) {
            check_one_key(parser, statement, span);
            statement->primary_key = weir_parse_names(parser, "a column's name");
        } else {
            parse_column(parser, statement);
        }
    } while (weir_parser_accept(parser, ","));
    if (!weir_parser_accept(parser, ")"))
        weir_parser_expected(parser, "\",\" or \")\"");
    if (!statement->columns.count)
        weir_parser_fail(parser, statement->name.span, "\"%s\" has no columns",
                         statement->name.text);
}

static weir_ast_name parse_option_value(weir_parser *parser)
{
    const weir_token *token = parser->at;
    if (token->kind == WEIR_TOKEN_NUMBER || token->kind == WEIR_TOKEN_DURATION ||
        weir_parser_sees(parser, "-") ||
        (weir_parser_sees(parser, "INTERVAL") && token[1].kind >= WEIR_TOKEN_STRING))
        return weir_parse_duration_text(parser);
    if (token->kind == WEIR_TOKEN_WORD || token->kind == WEIR_TOKEN_NAME)
        return weir_token_name(weir_parser_take(parser));
    return weir_parser_text(parser, "the option's value");
}

static void parse_options(weir_parser *parser, weir_ast_statement *statement)
{
    if (!weir_parser_accept(parser, "WITH"))
        return;
    weir_parser_expect(parser, "(");
    do {
        weir_ast_option option = {.name = weir_parser_word(parser, "an option's name")};
        weir_parser_expect(parser, "=");
        option.value = parse_option_value(parser);
        WEIR_PUSH(parser->arena, statement->options, option);
    } while (weir_parser_accept(parser, ","));
    if (!weir_parser_accept(parser, ")")) {
        weir_error *err = weir_parser_expected(parser, "\",\" or \")\"");
        weir_error_hint(err, "put a value that is not one word or number in 'single quotes'");
    }
}

static void parse_library(weir_parser *parser, weir_ast_statement *statement)
{
    weir_parser_expect(parser, "FROM");
    statement->library = weir_parser_text(parser, "a library's path");
}

static void parse_stream(weir_parser *parser, weir_ast_statement *statement)
{
    if (weir_parser_sees(parser, "(") || statement->kind == WEIR_AST_REGISTER_TABLE)
        parse_columns(parser, statement);
    parse_options(parser, statement);
}

static void parse_query(weir_parser *parser, weir_ast_statement *statement)
{
    weir_parser_accept(parser, "AS");
    statement->query = weir_parse_query(parser);
    if (weir_parser_sees(parser, "UNION") || weir_parser_sees(parser, "EXCEPT") ||
        weir_parser_sees(parser, "INTERSECT"))
        weir_error_hint(weir_parser_expected(parser, "\";\""),
                        "a set operation joins selects: register each side as a query, and "
                        "select from both");
}

static void parse_function(weir_parser *parser, weir_ast_statement *statement)
{
    weir_parser_expect(parser, "(");
    if (!weir_parser_accept(parser, ")")) {
        do
            WEIR_PUSH(parser->arena, statement->arg_types, weir_parse_type(parser));
        while (weir_parser_accept(parser, ","));
        weir_parser_expect(parser, ")");
    }
    weir_parser_expect(parser, "RETURNS");
    statement->result_type = weir_parse_type(parser);
    parse_library(parser, statement);
}

static void parse_stream_function(weir_parser *parser, weir_ast_statement *statement)
{
    weir_parser_expect(parser, "RETURNS");
    parse_columns(parser, statement);
    parse_library(parser, statement);
}

/* Its settings ask for approximate results, so they are skipped. */
static void parse_attribute(weir_parser *parser, weir_ast_statement *statement)
{
    (void)statement;
    while (parser->at->kind != WEIR_TOKEN_END && !weir_parser_sees(parser, ";") &&
           !weir_parser_sees(parser, "REGISTER"))
        weir_parser_take(parser);
}

/* Indexed by weir_ast_statement_kind. */
static const struct {
    const char *phrase;
    void (*parse)(weir_parser *parser, weir_ast_statement *statement);
} statements[] = {
    [WEIR_AST_REGISTER_STREAM] = {"STREAM", parse_stream},
    [WEIR_AST_REGISTER_TABLE] = {"TABLE", parse_stream},
    [WEIR_AST_REGISTER_QUERY] = {"QUERY", parse_query},
    [WEIR_AST_REGISTER_FUNCTION] = {"FUNCTION", parse_function},
    [WEIR_AST_REGISTER_STREAM_FUNCTION] = {"STREAM FUNCTION", parse_stream_function},
    [WEIR_AST_REGISTER_ATTRIBUTE] = {"QUERY_ATTRIBUTE", parse_attribute},
};

static weir_ast_statement_kind parse_kind(weir_parser *parser)
{
    if (weir_parser_sees(parser, "SELECT"))
        weir_error_hint(weir_parser_expected(parser, "REGISTER"),
                        "give the select a name: REGISTER QUERY name SELECT ...");
    if (weir_parser_sees(parser, "CREATE"))
        weir_error_hint(weir_parser_expected(parser, "REGISTER"),
                        "write REGISTER STREAM, REGISTER TABLE or REGISTER QUERY");
    weir_parser_expect(parser, "REGISTER");
    /* Backwards, so that STREAM FUNCTION is tried before STREAM. */
    for (size_t kind = WEIR_LENGTH(statements); kind-- > 0;)
        if (weir_parser_accept(parser, statements[kind].phrase))
            return (weir_ast_statement_kind)kind;
    weir_parser_expected(parser, "STREAM, TABLE, QUERY or FUNCTION");
    return WEIR_AST_REGISTER_STREAM;
}

static weir_ast_statement parse_statement(weir_parser *parser)
{
    parser->cost.selects = parser->cost.from_items = 0;
    weir_ast_statement statement = {.kind = parse_kind(parser)};
    if (weir_parser_sees(parser, "SELECT") || weir_parser_sees(parser, "AS"))
        weir_error_hint(weir_parser_expected(parser, "a name"),
                        "write REGISTER QUERY name SELECT ...");
    statement.name = weir_parser_name(parser, "a name");
    statements[statement.kind].parse(parser, &statement);
    if (parser->at->kind != WEIR_TOKEN_END)
        weir_parser_expect(parser, ";");
    return statement;
}

static bool parse_statements(weir_parser *parser, weir_ast *ast)
{
    while (parser->at->kind != WEIR_TOKEN_END) {
        if (weir_parser_accept(parser, ";"))
            continue;
        if (ast->statements.count == WEIR_CQL_MOST_STATEMENTS)
            weir_parser_fail(parser, parser->at->span,
                             "the file has more than the limit of %d statements",
                             WEIR_CQL_MOST_STATEMENTS);
        WEIR_PUSH(parser->arena, ast->statements, parse_statement(parser));
    }
    return !parser->failed;
}

const weir_ast *weir_cql_parse(weir_arena *arena, const weir_source_text *source,
                               weir_parameters *parameters, weir_error *err)
{
    weir_ast *ast = WEIR_NEW(arena, weir_ast, 1);
    if (!(ast->source = weir_lexer_prepare(arena, source, err)))
        return NULL;
    weir_arena *scratch = weir_arena_new();
    weir_parser parser = {.arena = arena, .err = err};
    parser.at = parser.tokens = weir_lexer_run(arena, scratch, ast->source, parameters, err);
    bool parsed = parser.tokens && parse_statements(&parser, ast);
    weir_arena_destroy(&scratch);
    return parsed ? ast : NULL;
}

const weir_source_text *weir_cql_read(weir_arena *arena, const char *path, weir_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        weir_fail_errno(err, "could not open \"%s\"", path);
        return NULL;
    }
    /* One byte past the limit is enough for the parser to refuse it. */
    char *bytes = weir_realloc(NULL, WEIR_CQL_MOST_BYTES + 1);
    size_t size = fread(bytes, 1, WEIR_CQL_MOST_BYTES + 1, file);
    weir_source_text *source = NULL;
    if (ferror(file)) {
        weir_fail_errno(err, "could not read \"%s\"", path);
    } else {
        source = WEIR_NEW(arena, weir_source_text, 1);
        *source = (weir_source_text){weir_arena_string(arena, path),
                                     weir_arena_text(arena, bytes, size), size};
    }
    free(bytes);
    fclose(file);
    return source;
}
