#include "tests/sim/chance.h"

static uint64_t state;

void sim_chance_start(uint64_t seed)
{
    state = seed;
    state = sim_draw(); /* or one seed's numbers could be another's, a few places on */
}

/* SplitMix64. */
uint64_t sim_draw(void)
{
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int64_t sim_between(int64_t least, int64_t most)
{
    WEIR_ASSERT(least <= most);
    return least + (int64_t)(sim_draw() % (uint64_t)(most - least + 1));
}

size_t sim_below(size_t count)
{
    return (size_t)sim_between(0, (int64_t)count - 1);
}

bool sim_one_in(int64_t count)
{
    return sim_between(1, count) == 1;
}

int64_t sim_spread(int64_t least, int64_t most)
{
    int doublings = 0;
    while (least << (doublings + 1) < most)
        doublings++;
    int64_t from = least << sim_between(0, doublings);
    return sim_between(from, WEIR_MIN(2 * from, most));
}
