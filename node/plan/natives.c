#include "node/plan/natives.h"

#include <math.h>
#include <string.h>

#include "core/exact.h"
#include "core/key.h"

static const void *keep(weir_graph *graph, const void *data, size_t size)
{
    return memcpy(weir_arena_take(graph->arena, size), data, size);
}

/* Zeroes the results, and makes NULL those that have a NULL argument. */
static void start_strict(const weir_expr *call, const weir_column *args, size_t count,
                         weir_column *out)
{
    memset(out->values, 0, count * weir_storage_width(out->storage));
    for (size_t a = 0; a < call->args.count; a++)
        for (size_t row = 0; args[a].nulls && row < count; row++)
            out->nulls[row] |= args[a].nulls[row];
}

static size_t window_start(const weir_expr *call, const weir_column *args, size_t count,
                           weir_column *out, weir_arena *arena)
{
    (void)arena;
    const weir_time *times = args[0].ints;
    for (size_t row = 0; row < count; row++)
        out->ints[row] = row > 0 && times[row] == times[row - 1]
                             ? out->ints[row - 1]
                             : weir_window_start(call->data, times[row]);
    return 0;
}

const weir_expr *weir_native_window_start(weir_graph *graph, weir_window window,
                                          const weir_expr *time)
{
    static const weir_native native = {"window_start", window_start, NULL};
    return weir_expr_native(graph->exprs, &native, keep(graph, &window, sizeof window),
                            WEIR_TYPE(TIMESTAMP), &time, 1, graph->span);
}

static size_t window_end(const weir_expr *call, const weir_column *args, size_t count,
                         weir_column *out, weir_arena *arena)
{
    (void)call, (void)arena;
    for (size_t row = 0; row < count; row++)
        out->ints[row] = args[0].ints[row] + 1;
    return 0;
}

const weir_expr *weir_native_window_end(weir_graph *graph, const weir_expr *time)
{
    static const weir_native native = {"window_end", window_end, NULL};
    return weir_expr_native(graph->exprs, &native, NULL, WEIR_TYPE(TIMESTAMP), &time, 1,
                            graph->span);
}

/* The quotient, rounded once. */
static double wide_ratio(weir_int128 sum, int64_t divisor)
{
    const int64_t exact = INT64_C(1) << 53;
    if (sum >= -exact && sum <= exact && divisor <= exact)
        return (double)(int64_t)sum / (double)divisor;
    /* Shifted up, the quotient has bits to spare, and the lowest can stand for the remainder. */
    weir_uint128 size = sum < 0 ? -(weir_uint128)sum : (weir_uint128)sum;
    int shift = 0;
    for (; size && !(size >> 127); shift++)
        size <<= 1;
    weir_uint128 quotient = size / (uint64_t)divisor | (size % (uint64_t)divisor != 0);
    return ldexp(sum < 0 ? -(double)quotient : (double)quotient, -shift);
}

/* Fails if the result does not fit. */
static bool total_of(const weir_expr *call, const weir_column *sum, int64_t divisor, size_t row,
                     weir_column *out)
{
    if (out->storage == WEIR_STORE_WIDE) {
        unsigned places = call->type.scale - *(const unsigned *)call->data;
        return weir_exact_quotient(sum->texts[row], places, divisor, &out->wides[row]);
    }
    weir_int128 value = sum->wides[row];
    if (out->storage == WEIR_STORE_DOUBLE) {
        out->doubles[row] = wide_ratio(value, divisor);
        return true;
    }
    if (divisor > 1)
        value /= divisor;
    out->ints[row] = (int64_t)value;
    return value == out->ints[row];
}

/* The commonest case: a sum of integers, every one of which fits. */
static bool narrow_all(const weir_int128 *sums, size_t count, int64_t *out)
{
    bool fit = true;
    for (size_t row = 0; row < count; row++) {
        out[row] = (int64_t)sums[row];
        fit &= sums[row] == (int64_t)sums[row];
    }
    return fit;
}

static size_t total(const weir_expr *call, const weir_column *args, size_t count, weir_column *out,
                    weir_arena *arena)
{
    (void)arena;
    size_t faults = 0;
    start_strict(call, args, count, out);
    if (call->args.count == 1 && out->storage == WEIR_STORE_INT &&
        narrow_all(args[0].wides, count, out->ints))
        return 0;
    for (size_t row = 0; row < count; row++) {
        int64_t divisor = call->args.count > 1 ? args[1].ints[row] : 1;
        out->nulls[row] |= divisor <= 0;
        if (!out->nulls[row] && !total_of(call, &args[0], divisor, row, out)) {
            out->nulls[row] = 1;
            faults++;
        }
    }
    return faults;
}

const weir_expr *weir_native_total(weir_graph *graph, const weir_expr *sum, unsigned scale,
                                   const weir_expr *count, weir_type type, weir_span span)
{
    static const weir_native whole = {"total", total, "overflow"},
                             mean = {"mean", total, "overflow"};
    const void *data = type.kind == WEIR_TYPE_DECIMAL ? keep(graph, &scale, sizeof scale) : NULL;
    return weir_expr_native(graph->exprs, count ? &mean : &whole, data, type,
                            (const weir_expr *[]){sum, count}, count ? 2 : 1, span);
}

enum { COUNT, X, Y, XY, XX, YY };

static long double comoment(const weir_column *args, size_t row, int x, int y, int xy)
{
    return weir_exact_comoment(args[COUNT].ints[row], args[x].texts[row], args[y].texts[row],
                               args[xy].texts[row]);
}

static size_t statistic_of(const weir_expr *call, const weir_column *args, size_t count,
                           weir_column *out, weir_arena *arena)
{
    (void)arena;
    const weir_statistic *statistic = call->data;
    long double unit = powl(10, statistic->scale);
    start_strict(call, args, count, out);
    for (size_t row = 0; row < count; row++) {
        if (out->nulls[row])
            continue;
        long double n = (long double)args[COUNT].ints[row];
        long double divisor =
            statistic->correlation
                ? sqrtl(comoment(args, row, X, X, XX) * comoment(args, row, Y, Y, YY))
                : n * (statistic->population ? n : n - 1) * unit;
        out->nulls[row] = divisor == 0;
        if (out->nulls[row])
            continue;
        long double value = comoment(args, row, X, Y, XY) / divisor;
        out->doubles[row] = (double)(statistic->root ? sqrtl(value) : value);
    }
    return 0;
}

const weir_expr *weir_native_statistic(weir_graph *graph, weir_statistic statistic,
                                       const weir_expr *const *args, weir_span span)
{
    static const weir_native native = {"statistic", statistic_of, NULL};
    return weir_expr_native(graph->exprs, &native, keep(graph, &statistic, sizeof statistic),
                            WEIR_TYPE(DOUBLE), args, 1 + (statistic.correlation ? YY : XY), span);
}

static size_t make_sort_key(const weir_expr *call, const weir_column *args, size_t count,
                            weir_column *out, weir_arena *arena)
{
    const weir_column *last = &args[call->args.count - 1];
    memcpy(out->texts, weir_key_encode(arena, args, NULL, call->args.count, count),
           count * sizeof(weir_text));
    if (last->nulls)
        memcpy(out->nulls, last->nulls, count);
    return 0;
}

const weir_expr *weir_native_sort_key(weir_graph *graph, weir_exprs values)
{
    static const weir_native native = {"sort_key", make_sort_key, NULL};
    return weir_expr_native(graph->exprs, &native, NULL, WEIR_TYPE(BYTES), values.items,
                            values.count, graph->span);
}

static size_t key_value(const weir_expr *call, const weir_column *args, size_t count,
                        weir_column *out, weir_arena *arena)
{
    const weir_expr *sort_key = call->data;
    weir_text *keys = WEIR_TAKE(arena, weir_text, count);
    const weir_text none = {0};
    for (size_t row = 0; row < count; row++)
        keys[row] = weir_column_is_null(&args[0], row) ? none : args[0].texts[row];
    for (size_t a = 0; a < sort_key->args.count; a++) {
        weir_storage storage = weir_type_storage(sort_key->args.items[a]->type);
        weir_column value = weir_key_decode(arena, storage, false, keys, count);
        if (a + 1 < sort_key->args.count)
            continue;
        memcpy(out->values, value.values, count * weir_storage_width(storage));
        if (value.nulls)
            memcpy(out->nulls, value.nulls, count);
    }
    return 0;
}

const weir_expr *weir_native_key_value(weir_graph *graph, const weir_expr *key,
                                       const weir_expr *sort_key)
{
    static const weir_native native = {"key_value", key_value, NULL};
    weir_type type = sort_key->args.items[sort_key->args.count - 1]->type;
    return weir_expr_native(graph->exprs, &native, sort_key, type, &key, 1, graph->span);
}

static size_t only_row(const weir_expr *call, const weir_column *args, size_t count,
                       weir_column *out, weir_arena *arena)
{
    (void)arena;
    size_t faults = 0;
    start_strict(call, args, count, out);
    memcpy(out->values, args[0].values, count * weir_storage_width(out->storage));
    for (size_t row = 0; row < count; row++) {
        bool several = !weir_column_is_null(&args[1], row) && args[1].ints[row] > 1;
        out->nulls[row] |= several;
        faults += several;
    }
    return faults;
}

const weir_expr *weir_native_only_row(weir_graph *graph, const weir_expr *value,
                                      const weir_expr *count, weir_span span)
{
    static const weir_native native = {"only_row", only_row, "more than one row from a subquery"};
    return weir_expr_native(graph->exprs, &native, NULL, value->type,
                            (const weir_expr *[]){value, count}, 2, span);
}

weir_native_traits weir_native_describe(const weir_expr *call)
{
    if (weir_expr_is_call(call, "window_start"))
        return (weir_native_traits){.window = call->data};
    if (!weir_expr_is_call(call, "statistic") || !call->data)
        return (weir_native_traits){0};
    const weir_statistic *own = call->data;
    return (weir_native_traits){.variant =
                                    own->population + 2U * own->root + 4U * own->correlation};
}
