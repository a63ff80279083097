/* A scalar function: the distance between two places on the Earth, in kilometres.
 *
 *   cc -shared -fPIC -o distance.so distance.c -lm */
#include <math.h>

#include <weir.h>

static const double EARTH_RADIUS_KM = 6371.0088, DEGREE = 3.14159265358979323846 / 180;

static double haversine(double degrees)
{
    return pow(sin(degrees * DEGREE / 2), 2);
}

static void run(weir_scalar_call *call)
{
    const double *from_lat = call->args[0].reals, *from_lon = call->args[1].reals;
    const double *to_lat = call->args[2].reals, *to_lon = call->args[3].reals;
    for (size_t row = 0; row < call->count; row++) {
        if (call->result.nulls[row])
            continue;
        if (!(fabs(from_lat[row]) <= 90 && fabs(to_lat[row]) <= 90)) {
            call->fault(call, row, "latitude out of range");
            continue;
        }
        double across = cos(from_lat[row] * DEGREE) * cos(to_lat[row] * DEGREE);
        double angle = haversine(to_lat[row] - from_lat[row]) +
                       across * haversine(to_lon[row] - from_lon[row]);
        call->result.reals[row] = 2 * EARTH_RADIUS_KM * asin(sqrt(angle > 1 ? 1 : angle));
    }
}

WEIR_SCALAR_FUNCTION(distance_km) = {
    .abi_version = WEIR_ABI_VERSION,
    .args = {WEIR_KIND_DOUBLE, WEIR_KIND_DOUBLE, WEIR_KIND_DOUBLE, WEIR_KIND_DOUBLE},
    .result = WEIR_KIND_DOUBLE,
    .run = run,
};
