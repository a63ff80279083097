/* The names of types. */
#include "node/cql/grammar.h"

/* A record holds no more. */
enum { LONGEST_TEXT = 16 << 20 };

static const struct {
    const char *word;
    weir_type type;
} types[] = {
    {"BOOLEAN", {.kind = WEIR_TYPE_BOOLEAN}},
    {"BOOL", {.kind = WEIR_TYPE_BOOLEAN}},
    {"TINYINT", {.kind = WEIR_TYPE_TINYINT}},
    {"SMALLINT", {.kind = WEIR_TYPE_SMALLINT}},
    {"INT", {.kind = WEIR_TYPE_INT}},
    {"INTEGER", {.kind = WEIR_TYPE_INT}},
    {"BIGINT", {.kind = WEIR_TYPE_BIGINT}},
    {"INT2", {.kind = WEIR_TYPE_SMALLINT}},
    {"INT4", {.kind = WEIR_TYPE_INT}},
    {"INT8", {.kind = WEIR_TYPE_BIGINT}},
    {"REAL", {.kind = WEIR_TYPE_DOUBLE}},
    {"FLOAT", {.kind = WEIR_TYPE_DOUBLE}},
    {"DOUBLE", {.kind = WEIR_TYPE_DOUBLE}},
    {"FLOAT4", {.kind = WEIR_TYPE_DOUBLE}},
    {"FLOAT8", {.kind = WEIR_TYPE_DOUBLE}},
    {"DECIMAL", {.kind = WEIR_TYPE_DECIMAL}},
    {"DEC", {.kind = WEIR_TYPE_DECIMAL}},
    {"NUMERIC", {.kind = WEIR_TYPE_DECIMAL}},
    {"CHAR", {.kind = WEIR_TYPE_TEXT, .length = 1}},
    {"CHARACTER", {.kind = WEIR_TYPE_TEXT, .length = 1}},
    {"VARCHAR", {.kind = WEIR_TYPE_TEXT}},
    {"TEXT", {.kind = WEIR_TYPE_TEXT}},
    {"DATE", {.kind = WEIR_TYPE_DATE}},
    {"TIME", {.kind = WEIR_TYPE_TIME}},
    {"TIMESTAMP", {.kind = WEIR_TYPE_TIMESTAMP}},
    {"TIMESTAMPTZ", {.kind = WEIR_TYPE_TIMESTAMP}},
    {"INTERVAL", {.kind = WEIR_TYPE_INTERVAL}},
};

/* The types of other systems, and what holds their values here. */
static const struct {
    const char *word, *instead;
} foreign_types[] = {
    {"STRING", "VARCHAR"}, {"UUID", "VARCHAR"},  {"JSON", "VARCHAR"},       {"JSONB", "VARCHAR"},
    {"INET", "VARCHAR"},   {"LONG", "BIGINT"},   {"SERIAL", "INT"},         {"BIGSERIAL", "BIGINT"},
    {"NUMBER", "DECIMAL"}, {"MONEY", "DECIMAL"}, {"DATETIME", "TIMESTAMP"},
};

weir_type weir_token_type(const weir_token *token)
{
    for (size_t i = 0; i < WEIR_LENGTH(types); i++)
        if (weir_token_after(token, types[i].word))
            return types[i].type;
    return WEIR_TYPE(NULL);
}

static void refuse(weir_parser *parser)
{
    const weir_token *token = parser->at;
    if (token->kind != WEIR_TOKEN_WORD) {
        weir_parser_expected(parser, "a type");
        return;
    }
    weir_guess guess = {.typed = token->text};
    for (size_t i = 0; i < WEIR_LENGTH(types); i++)
        weir_guess_offer(&guess, types[i].word);
    for (size_t i = 0; i < WEIR_LENGTH(foreign_types); i++)
        if (weir_token_after(token, foreign_types[i].word))
            guess.best = foreign_types[i].instead;
    weir_error *err = weir_parser_fail(parser, token->span, "there is no type \"%s\"", token->text);
    if (!weir_error_suggest(err, &guess))
        weir_error_hint(err, "the types are BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, DOUBLE, "
                             "DECIMAL, VARCHAR, DATE, TIME and TIMESTAMP");
}

/* With no scale there are nine places, beside the digits that were asked for. */
static void parse_digits(weir_parser *parser, weir_type *type)
{
    int64_t precision = WEIR_DECIMAL_DIGITS, scale = WEIR_DECIMAL_DEFAULT_SCALE;
    if (weir_parser_accept(parser, "(")) {
        precision = weir_parser_count(parser, "the precision", 1, WEIR_DECIMAL_DIGITS);
        if (weir_parser_accept(parser, ","))
            scale = weir_parser_count(parser, "the scale", 0, precision);
        else
            precision = WEIR_MIN(precision + scale, WEIR_DECIMAL_DIGITS);
        weir_parser_expect(parser, ")");
    }
    type->precision = (uint8_t)precision;
    type->scale = (uint8_t)scale;
}

/* (n), or `otherwise` if there is none. */
static int64_t parse_size(weir_parser *parser, const char *what, int64_t least, int64_t most,
                          int64_t otherwise)
{
    if (!weir_parser_accept(parser, "("))
        return otherwise;
    int64_t size = weir_parser_count(parser, what, least, most);
    weir_parser_expect(parser, ")");
    return size;
}

weir_type weir_parse_type(weir_parser *parser)
{
    weir_type type = weir_token_type(parser->at);
    if (type.kind == WEIR_TYPE_NULL)
        refuse(parser);
    weir_parser_take(parser);
    switch (type.kind) {
    case WEIR_TYPE_DECIMAL:
        parse_digits(parser, &type);
        break;
    case WEIR_TYPE_TEXT:
        if (weir_parser_accept(parser, "VARYING"))
            type.length = 0;
        type.length = (uint32_t)parse_size(parser, "the length", 1, LONGEST_TEXT, type.length);
        break;
    /* These have one precision each, which holds any that may be asked for. */
    case WEIR_TYPE_DOUBLE:
        if (!weir_parser_accept(parser, "PRECISION"))
            parse_size(parser, "the precision", 1, 53, 0);
        break;
    case WEIR_TYPE_TIME:
    case WEIR_TYPE_TIMESTAMP:
        parse_size(parser, "the precision", 0, 9, 0);
        if (!weir_parser_accept(parser, "WITHOUT TIME ZONE") && type.kind == WEIR_TYPE_TIMESTAMP)
            weir_parser_accept(parser, "WITH TIME ZONE");
        break;
    default:
        break;
    }
    return type;
}
