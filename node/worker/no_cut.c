/* node/worker/no_cut.c: until the engine can make a cut, every change of plan is a loss. */
#include "node/engine/snapshot.h"

#define FALLBACK __attribute__((weak))

FALLBACK void weir_instance_stretch(weir_instance *self, bool on)
{
    (void)self, (void)on;
}

FALLBACK bool weir_instance_is_still(const weir_instance *self)
{
    return weir_instance_finished(self);
}

FALLBACK bool weir_instance_descends(const weir_instance *self, const weir_plan *earlier,
                                     size_t stage, size_t index)
{
    (void)self, (void)earlier, (void)stage, (void)index;
    return false;
}

FALLBACK bool weir_instance_inherit(weir_instance *self, const weir_plan *earlier,
                                    const weir_chain *chains, size_t count, weir_error *err)
{
    (void)self, (void)earlier, (void)chains, (void)count;
    return weir_fail(err, "keeping state through a change is not built yet");
}

FALLBACK weir_strings weir_plan_losses(const weir_plan *earlier, const weir_plan *later,
                                       weir_arena *arena)
{
    (void)earlier, (void)later;
    weir_strings losses = {0};
    WEIR_PUSH(arena, losses, "all of its state");
    return losses;
}
