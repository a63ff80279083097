#include "cli/console/libmicrohttpd.h"

#include <dlfcn.h>
#include <pthread.h>

static weir_libmicrohttpd functions;
static weir_error failure;

static void *found(void *address)
{
    if (!address && !failure.message[0]) {
        weir_fail(&failure, "could not load libmicrohttpd, which the console needs: %s", dlerror());
        weir_error_hint(&failure, "on Debian it is the package libmicrohttpd12");
    }
    return address;
}

static void load(void)
{
    void *library = found(dlopen("libmicrohttpd.so.12", RTLD_LAZY));
    if (!library)
        return;
#define X(name) functions.name = found(dlsym(library, "MHD_" #name));
    WEIR_MHD_FUNCTIONS(X)
#undef X
}

const weir_libmicrohttpd *weir_mhd(weir_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!failure.message[0])
        return &functions;
    *err = failure;
    return NULL;
}
