#include "coordination/etcd/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base.h"

static weir_libcurl functions;

static void *found(void *address)
{
    if (!address) {
        fprintf(stderr, "weir: could not load libcurl, which a cluster needs: %s\n", dlerror());
        _exit(1);
    }
    return address;
}

static void load(void)
{
    void *library = found(dlopen("libcurl.so.4", RTLD_LAZY));
#define X(name) functions.name = found(dlsym(library, "curl_" #name));
    WEIR_CURL_FUNCTIONS(X)
#undef X
    CURLcode result = functions.global_init(CURL_GLOBAL_DEFAULT);
    WEIR_ASSERT(result == CURLE_OK);
}

const weir_libcurl *weir_curl(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &functions;
}
