#include "tests/sim/knobs.h"

#include "cascade/link/inlet.h"
#include "cascade/store/store.h"
#include "node/formats/reader.h"
#include "node/worker/group.h"
#include "tests/sim/chance.h"
#include "tests/sim/fake.h"
#include "tests/sim/trace.h"

/* Each is 0 for the real size. */
static struct {
    size_t read_bytes, batch_rows, frame_rows, credit_bytes, segment_bytes;
} knobs;

static size_t draw(int64_t least, int64_t most)
{
    return sim_one_in(4) ? 0 : (size_t)sim_spread(least, most);
}

void sim_knobs_turn(void)
{
    knobs.read_bytes = (size_t)sim_spread(64, 256);
    knobs.batch_rows = draw(2, 32);
    knobs.frame_rows = draw(1, 4);
    knobs.credit_bytes = draw(100, 8000);
    knobs.segment_bytes = draw(1000, 32000);
    SIM_NOTE("reads of %zu bytes, batches of %zu, frames of %zu, credit of %zu, segments of %zu",
             knobs.read_bytes, knobs.batch_rows, knobs.frame_rows, knobs.credit_bytes,
             knobs.segment_bytes);
}

void sim_knobs_reset(void)
{
    knobs = (__typeof__(knobs)){0};
}

static size_t limit(size_t size, size_t knob)
{
    return knob ? WEIR_MIN(size, knob) : size;
}

SIM_FAKE(char *, weir_reader_space, weir_reader *self, size_t *size)
{
    char *space = SIM_REAL(weir_reader_space)(self, size);
    *size = limit(*size, knobs.read_bytes);
    return space;
}

SIM_FAKE(weir_group *, weir_group_new, const weir_spec *spec, weir_error *err)
{
    ((weir_spec *)spec)->batch_rows = (int64_t)knobs.batch_rows;
    return SIM_REAL(weir_group_new)(spec, err);
}

SIM_FAKE(bool, weir_frame_measure, const weir_batch *batch, size_t from, size_t *count,
         weir_error *err)
{
    bool fits = SIM_REAL(weir_frame_measure)(batch, from, count, err);
    *count = limit(*count, knobs.frame_rows);
    return fits;
}

SIM_FAKE(weir_inlet *, weir_inlet_new, const weir_greeting *greeting)
{
    weir_greeting own = *greeting;
    own.credit_bytes = limit(own.credit_bytes, knobs.credit_bytes);
    return SIM_REAL(weir_inlet_new)(&own);
}

SIM_FAKE(weir_store *, weir_store_open, weir_transport *transport,
         const weir_store_options *options, weir_error *err)
{
    weir_store_options own = *options;
    own.segment_bytes = knobs.segment_bytes ? knobs.segment_bytes : own.segment_bytes;
    return SIM_REAL(weir_store_open)(transport, &own, err);
}
