/* Any bytes, as an input. The first byte chooses the stream, and the second how the rest is cut
 * into reads, which must change nothing. */
#include "tests/lib/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const statements[] = {
    "REGISTER STREAM s (a VARCHAR, b DOUBLE, c TIMESTAMP) WITH (time = c);",
    "REGISTER STREAM s (a VARCHAR(3), b VARCHAR FROM ('b', 'c'));",
    "REGISTER TABLE t (a TINYINT, b DECIMAL(38, 9), c BOOLEAN) WITH (null = '-');",
    "REGISTER STREAM s (a DATE, b TIME, c TIMESTAMP FROM ('a', 'b')) "
    "WITH (time = a, timezone = 'America/New_York');",
    "REGISTER STREAM s (a TIMESTAMP FORMAT 'epoch_ms', b BIGINT, c INTERVAL) "
    "WITH (header = false, decimal = comma);",
    "REGISTER STREAM s (a TIMESTAMP FORMAT '%a %e %b %y %I:%M:%S.%f %p %z %Z', "
    "b DATE FORMAT '%Y%j', c TIMESTAMP FORMAT '%s') WITH (header = true, quote = none);",
    "REGISTER STREAM s (a TIMESTAMP) WITH (delimiter = '|');",
    "REGISTER STREAM s (a VARCHAR, b DECIMAL(4, 2)) WITH (encoding = 'shift_jis', delimiter = "
    "space);",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static weir_arena *arena;
    static weir_reader_setup setups[WEIR_LENGTH(statements)];
    if (!arena) {
        arena = weir_arena_new();
        for (size_t i = 0; i < WEIR_LENGTH(statements); i++)
            setups[i] = records_setup(arena, statements[i]);
    }
    if (size < 2)
        return 0;
    const weir_reader_setup *setup = &setups[data[0] % WEIR_LENGTH(setups)];
    weir_text bytes = {(const char *)data + 2, size - 2};
    records_check_chunks(setup, bytes, 1 + data[1]);
    return 0;
}
