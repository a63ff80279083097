/* The name that a user probably meant: see weir_guess in error.h. */
#include <string.h>

#include "core/error.h"

enum { LONGEST_GUESS = 64 };

/* How many letters must be added, dropped, changed or swapped to turn one name into the other. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    uint8_t cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = WEIR_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            int changed = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
            best = WEIR_MIN(best, changed);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = WEIR_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_size][b_size];
}

void weir_guess_offer(weir_guess *guess, const char *candidate)
{
    size_t typed_size = strlen(guess->typed), size = strlen(candidate);
    if (typed_size > LONGEST_GUESS || size > LONGEST_GUESS)
        return;
    size_t distance = edit_distance(guess->typed, typed_size, candidate, size);
    bool close = distance <= (WEIR_MAX(typed_size, size) + 1) / 3;
    if (close && (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}

bool weir_error_suggest(weir_error *err, const weir_guess *guess)
{
    if (guess->best)
        weir_error_hint(err, "try \"%s\"", guess->best);
    return guess->best != NULL;
}
