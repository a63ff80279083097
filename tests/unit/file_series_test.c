/* An output's files, on a real disk. The simulator and tests/outputs.t crash them. */
#include "node/adapters/file/file_series.h"

#include <stdlib.h>

#include "core/text.h"
#include "tests/lib/rig.h"

/* A checkpoint names where the file ends, so it must not count while a crash could cut that. */
static void what_is_appended_to_is_synced_too(void **state)
{
    (void)state;
    char *folder = rig_folder(), *path = weir_format("%s/out.csv", folder);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("n\n1\n2", file);
    assert_int_equal(fclose(file), 0);

    weir_error err;
    weir_series_setup setup = {.path = path,
                               .header = weir_text_of("n\n"),
                               .lines = true,
                               .mode = WEIR_SERIES_APPEND,
                               .lasting = true};
    weir_file_series *series = weir_file_series_open(&setup, &err);
    assert_non_null(series);
    weir_series_mark mark = weir_file_series_mark(series);
    assert_int_equal(mark.file.at.offset, 4);
    assert_true(weir_file_series_secure(series, mark.total));
    assert_true(weir_file_series_move(series, false, &(bool){false}, &err));
    assert_false(weir_file_series_secure(series, mark.total));
    RIG_UNTIL (weir_file_series_secure(series, mark.total))
        assert_true(weir_file_series_move(series, false, &(bool){false}, &err));

    weir_file_series_destroy(&series);
    free(path);
    rig_remove(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_appended_to_is_synced_too)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
