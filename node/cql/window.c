/* Durations, the windows of streams, and the windows of OVER. */
#include <string.h>

#include "core/text.h"
#include "core/time.h"
#include "node/cql/grammar.h"
#include "node/cql/scan.h"

enum { MOST_DURATION_PARTS = 16, MOST_NAMED_WINDOWS = 256 };

static bool sees_unit(const weir_parser *parser)
{
    return (parser->at->kind == WEIR_TOKEN_WORD || parser->at->bare) &&
           weir_is_interval_unit(parser->at->text);
}

static void append(weir_parser *parser, weir_ast_name *words)
{
    const weir_token *token = weir_parser_take(parser);
    /* 1d is a day here, though a DECIMAL in an expression. */
    words->text = weir_arena_format(parser->arena, "%s%s%s%s", words->text,
                                    *words->text && strcmp(words->text, "-") != 0 ? " " : "",
                                    token->text, token->suffix == 'D' ? "d" : "");
    words->span.size = token->span.offset + token->span.size - words->span.offset;
}

weir_ast_name weir_parse_duration_text(weir_parser *parser)
{
    weir_parser_accept(parser, "INTERVAL");
    weir_ast_name words = {"", parser->at->span};
    if (weir_parser_sees(parser, "-"))
        append(parser, &words);
    if (parser->at->kind < WEIR_TOKEN_STRING)
        weir_parser_expected(parser, "a duration such as 10 SECONDS");
    for (int parts = 0; parts < MOST_DURATION_PARTS; parts++) {
        const char *text = parser->at->text;
        bool needs_unit = !text[strspn(text, "0123456789+-. ")] && parser->at->suffix != 'D';
        append(parser, &words);
        if (needs_unit && !sees_unit(parser))
            break;
        if (needs_unit)
            append(parser, &words);
        /* 1 HOUR 30 MINUTES goes on, but no parameter may add to what stands before it. */
        if (parser->at->parameter ||
            (parser->at->kind != WEIR_TOKEN_NUMBER && parser->at->kind != WEIR_TOKEN_DURATION))
            break;
    }
    return words;
}

/* A word after a bare number, if it is nothing else, was meant as the unit. */
static bool sees_unknown_unit(const weir_parser *parser)
{
    if (parser->failed || parser->at[-1].kind != WEIR_TOKEN_NUMBER ||
        parser->at->kind != WEIR_TOKEN_WORD || !weir_token_is_alias(parser->at))
        return false;
    return !weir_parser_sees(parser, "SLIDE") && !weir_parser_sees(parser, "PRECEDING") &&
           !weir_parser_sees(parser, "FOLLOWING");
}

int64_t weir_parse_duration(weir_parser *parser, const char *what, bool may_be_zero)
{
    weir_ast_name words = weir_parse_duration_text(parser);
    weir_span span = words.span;
    if (sees_unknown_unit(parser)) {
        span = parser->at->span;
        append(parser, &words);
    }
    int64_t duration_ns = 0;
    weir_error cause;
    if (!weir_duration_parse(weir_text_of(words.text), &duration_ns, &cause))
        weir_error_hint(weir_parser_fail(parser, span, "%s: %s", what, cause.message), "%s",
                        cause.hint);
    else if (duration_ns < 0 || (duration_ns == 0 && !may_be_zero))
        weir_parser_fail(parser, span, "%s must be %s, not \"%s\"", what,
                         may_be_zero ? "0 or more" : "more than 0", words.text);
    return duration_ns;
}

static void refuse_here(weir_parser *parser, const char *message, const char *hint)
{
    weir_error_hint(weir_parser_fail(parser, parser->at->span, "%s", message), "%s", hint);
}

static void parse_range(weir_parser *parser, weir_ast_window *window)
{
    window->kind = WEIR_AST_RANGE;
    window->range_ns = weir_parse_duration(parser, "RANGE", false);
    if (!weir_parser_accept(parser, "SLIDE"))
        return;
    window->kind = WEIR_AST_SLIDE;
    window->slide_ns = weir_parse_duration(parser, "SLIDE", false);
    if (weir_parser_accept(parser, "AT TIME ZONE"))
        window->zone = weir_parser_text(parser, "a time zone");
}

static void parse_rows(weir_parser *parser, weir_ast_window *window)
{
    window->kind = WEIR_AST_ROWS;
    window->rows = weir_parser_count(parser, "ROWS", 1, INT64_MAX);
    if (weir_parser_accept(parser, "RANGE"))
        window->range_ns = weir_parse_duration(parser, "RANGE", false);
}

weir_ast_window weir_parse_window(weir_parser *parser)
{
    weir_ast_window window = {.span = parser->at->span};
    weir_parser_expect(parser, "[");
    weir_parser_enter(parser);
    bool partitioned = weir_parser_accept(parser, "PARTITION BY");
    if (partitioned)
        window.partition = weir_parse_expressions(parser);

    if (!partitioned && weir_parser_accept(parser, "NOW")) {
        window.kind = WEIR_AST_NOW;
    } else if (!partitioned && (weir_parser_accept(parser, "UNBOUNDED") ||
                                weir_parser_accept(parser, "RANGE UNBOUNDED") ||
                                weir_parser_accept(parser, "ROWS UNBOUNDED"))) {
        window.kind = WEIR_AST_WHOLE;
    } else if (weir_parser_accept(parser, "ROWS")) {
        parse_rows(parser, &window);
    } else if (weir_parser_accept(parser, "SESSION")) {
        window.kind = WEIR_AST_SESSION;
        window.range_ns = weir_parse_duration(parser, "SESSION", false);
    } else if (partitioned && weir_parser_sees(parser, "RANGE")) {
        refuse_here(parser, "PARTITION BY needs ROWS or SESSION, not RANGE alone",
                    "a RANGE holds every key's tuples already: leave out PARTITION BY, and use "
                    "GROUP BY");
    } else if (weir_parser_accept(parser, "RANGE")) {
        parse_range(parser, &window);
    } else if (!weir_parser_sees(parser, "SLIDE")) {
        weir_parser_expected(parser, partitioned ? "ROWS or SESSION"
                                                 : "RANGE, ROWS, PARTITION BY, NOW or UNBOUNDED");
    }

    if (weir_parser_sees(parser, "SLIDE"))
        refuse_here(parser, "SLIDE can only follow a RANGE of some length",
                    "write [RANGE 1 MINUTE SLIDE 1 MINUTE], or sample any window with "
                    "RSTREAM[1 MINUTE] (...)");
    weir_parser_leave(parser);
    if (weir_parser_sees(parser, "]"))
        window.span.size = parser->at->span.offset + 1 - window.span.offset;
    weir_parser_expect(parser, "]");
    return window;
}

/* How far back one end of a frame lies. */
static int64_t parse_bound(weir_parser *parser, bool rows)
{
    if (weir_parser_accept(parser, "CURRENT ROW"))
        return 0;
    int64_t back = WEIR_AST_UNBOUNDED;
    if (!weir_parser_accept(parser, "UNBOUNDED"))
        back = rows ? weir_parser_count(parser, "ROWS", 0, WEIR_AST_UNBOUNDED - 1)
                    : weir_parse_duration(parser, "RANGE", true);
    if (weir_parser_sees(parser, "FOLLOWING"))
        refuse_here(parser, "a frame cannot look ahead, as FOLLOWING would",
                    "end it at CURRENT ROW; to wait for what follows, use JOIN ... WITHIN");
    weir_parser_expect(parser, "PRECEDING");
    return back;
}

static bool parse_frame(weir_parser *parser, weir_ast_over *over)
{
    weir_span span = parser->at->span;
    over->rows = weir_parser_accept(parser, "ROWS");
    if (!over->rows && !weir_parser_accept(parser, "RANGE"))
        return false;
    bool between = weir_parser_accept(parser, "BETWEEN");
    over->from = parse_bound(parser, over->rows);
    if (between) {
        weir_parser_expect(parser, "AND");
        over->to = parse_bound(parser, over->rows);
    }
    if (over->to == WEIR_AST_UNBOUNDED)
        weir_parser_fail(parser, span, "a frame cannot end at UNBOUNDED PRECEDING");
    else if (over->from < over->to)
        weir_error_hint(weir_parser_fail(parser, span, "this frame starts after it ends"),
                        "put the earlier end first, as in BETWEEN 5 PRECEDING AND 1 PRECEDING");
    return true;
}

/* name, or ( [name] [PARTITION BY ...] [ORDER BY ...] [frame] ). The name is of a window that it
 * builds on. */
static weir_named_over parse_definition(weir_parser *parser)
{
    weir_named_over made = {.over = WEIR_NEW(parser->arena, weir_ast_over, 1)};
    *made.over = (weir_ast_over){.span = parser->at->span, .from = WEIR_AST_UNBOUNDED};
    if (!weir_parser_accept(parser, "(")) {
        made.name = weir_parser_name(parser, "\"(\" or a window's name");
        return made;
    }
    if (weir_token_is_alias(parser->at) && !weir_token_after(parser->at + 1, "BY") &&
        !weir_parser_sees(parser, "GROUPS"))
        made.name = weir_token_name(weir_parser_take(parser));
    if (!made.name.text && weir_parser_accept(parser, "PARTITION BY"))
        made.over->partition = weir_parse_expressions(parser);
    if (weir_parser_accept(parser, "ORDER BY"))
        made.over->order = weir_parse_orders(parser);
    made.framed = parse_frame(parser, made.over);
    weir_parser_expect(parser, ")");
    return made;
}

weir_ast_over *weir_parse_over(weir_parser *parser)
{
    weir_named_over made = parse_definition(parser);
    if (made.name.text)
        WEIR_PUSH(parser->arena, parser->overs, made);
    return made.over;
}

static const weir_named_over *find_window(const weir_named_overs *windows, const char *name)
{
    for (size_t i = 0; i < windows->count; i++)
        if (!strcasecmp(windows->items[i].name.text, name))
            return &windows->items[i];
    return NULL;
}

/* Gives `user` whatever the window that it names has. */
static void inherit(weir_parser *parser, weir_named_over *user, weir_named_overs windows)
{
    weir_ast_name name = user->name;
    const weir_named_over *base = find_window(&windows, name.text);
    if (!base) {
        weir_error_hint(weir_parser_fail(parser, name.span, "there is no window \"%s\"", name.text),
                        "define it at the end of the select: WINDOW %s AS (ORDER BY _time)",
                        name.text);
        return;
    }
    if ((user->framed && base->framed) || (user->over->order.count && base->over->order.count))
        weir_parser_fail(parser, name.span, "window \"%s\" has %s already", name.text,
                         user->framed && base->framed ? "a frame" : "an ORDER BY");
    user->over->partition = base->over->partition;
    if (!user->over->order.count)
        user->over->order = base->over->order;
    if (!user->framed) {
        user->framed = base->framed;
        user->over->rows = base->over->rows;
        user->over->from = base->over->from;
        user->over->to = base->over->to;
    }
    weir_parser_spend(parser, base->cost, name.span);
}

weir_named_overs weir_parse_window_clause(weir_parser *parser)
{
    weir_named_overs windows = {0};
    if (!weir_parser_accept(parser, "WINDOW"))
        return windows;
    do {
        weir_ast_name name = weir_parser_name(parser, "a window's name");
        if (find_window(&windows, name.text))
            weir_parser_fail(parser, name.span, "window \"%s\" is defined twice", name.text);
        if (windows.count == MOST_NAMED_WINDOWS)
            weir_parser_fail(parser, name.span, "this select has more than the limit of %d windows",
                             MOST_NAMED_WINDOWS);
        weir_parser_expect(parser, "AS");
        weir_cost before = parser->cost;
        size_t uses = parser->overs.count;
        weir_named_over window = parse_definition(parser);
        if (window.name.text)
            inherit(parser, &window, windows);
        window.name = name;
        window.cost = weir_parser_spent_since(parser, before);
        /* The first could hide any height under an OVER, and the second could make a cycle. */
        if (window.cost.selects || parser->overs.count > uses)
            weir_parser_fail(parser, name.span, "window \"%s\" cannot hold a subquery or an OVER",
                             name.text);
        WEIR_PUSH(parser->arena, windows, window);
    } while (weir_parser_accept(parser, ","));
    return windows;
}

void weir_resolve_overs(weir_parser *parser, weir_named_overs windows)
{
    for (size_t i = 0; i < parser->overs.count && !parser->failed; i++)
        inherit(parser, &parser->overs.items[i], windows);
}
