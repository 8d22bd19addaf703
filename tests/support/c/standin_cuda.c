/* A stand-in for libcuda.so.1. Device memory is host memory, at addresses that need all 64 bits.
   Like the real one, it refuses calls without a context and copies that overrun an allocation.
   Work on the stream is not ready when it is first asked about, and work that has stalled never is.
   Its settings are variables, or lines of /etc/standin.conf. With STANDIN_MBS, a copy takes the time of so many MB/s.
   These name a GPU by the UUID that CUDA_VISIBLE_DEVICES has for it:
     STANDIN_NARROW  Its copies to and from the host take twice as long.
     STANDIN_STUCK   One bit of its ninth allocation always reads as 1.
     STANDIN_GARBLE  Its copies to a peer arrive nowhere. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MARK (1ULL << 62)
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_DEVICE = 101, INVALID_CONTEXT = 201 };
enum { ECC_UNCORRECTABLE = 214, NOT_READY = 600, MOST_GPUS = 8, MOST_BLOCKS = 64 };

static int initialised, count, queued, stalled, broken, contexts[MOST_GPUS], *current;
static struct { uint64_t start; size_t size; } blocks[MOST_BLOCKS];
static double busy_until;

const char *standin_setting(const char *name) {
    static char line[256];
    const char *found = getenv(name);
    size_t length = strlen(name);
    FILE *conf = fopen("/etc/standin.conf", "r");
    while (!found && conf && fgets(line, sizeof line, conf))
        if (!strncmp(line, name, length) && line[length] == '=')
            found = strtok(line + length + 1, "\n");
    if (conf)
        fclose(conf);
    return found ? found : "";
}

static long setting(const char *name, long otherwise) { return *standin_setting(name) ? atol(standin_setting(name)) : otherwise; }

/* Whether the setting names the current GPU. */
int standin_is(const char *name) {
    const char *uuid = getenv("CUDA_VISIBLE_DEVICES"), *wanted = standin_setting(name);
    for (int ordinal = current - contexts; uuid && ordinal; ordinal--)
        uuid = strchr(uuid, ',') + 1;
    return uuid && *wanted && strlen(wanted) == strcspn(uuid, ",") && !strncmp(uuid, wanted, strlen(wanted));
}

void *standin_memory(uint64_t at, size_t size) {
    for (int i = 0; current && i < count; i++)
        if (at >= blocks[i].start && at + size <= blocks[i].start + blocks[i].size)
            return (void *)(at ^ MARK);
    return NULL;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* The GPU has so much more to do. It goes by the clock, so that a busy processor does not make it slow. */
void standin_work(double seconds) { busy_until = (busy_until > now() ? busy_until : now()) + seconds; }
void standin_enqueue(int never_ends) { queued = 1; stalled |= never_ends; }
void standin_break(void) { broken = 1; }

static int drain(void) {
    while (stalled)
        pause();
    for (double left; (left = busy_until - now()) > 0;)
        usleep(left * 1e6);
    queued = 0;
    return broken ? ECC_UNCORRECTABLE : 0;
}

static void travel(size_t size, double times) { standin_work(setting("STANDIN_MBS", 0) ? times * size / 1e6 / setting("STANDIN_MBS", 0) : 0); }

int cuInit(unsigned flags) { initialised = 1; return flags ? INVALID_VALUE : 0; }
int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal + 100;
    return !initialised ? NOT_INITIALIZED : ordinal < setting("STANDIN_GPUS", MOST_GPUS) ? 0 : INVALID_DEVICE;
}
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = 0; return attribute == 18 && device >= 100 ? 0 : INVALID_VALUE; }
int cuDeviceCanAccessPeer(int *can, int device, int peer) { *can = device != peer; return device < 100 || peer < 100 ? INVALID_DEVICE : 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = contexts + device - 100; return device < 100 ? INVALID_DEVICE : 0; }
static int is_context(int *context) { return context >= contexts && context < contexts + MOST_GPUS; }
int cuCtxSetCurrent(int *context) { current = is_context(context) ? context : NULL; return current ? 0 : INVALID_CONTEXT; }
int cuCtxEnablePeerAccess(int *peer, unsigned flags) { return is_context(peer) && peer != current && !flags ? 0 : INVALID_VALUE; }
int cuCtxSynchronize(void) { return current ? drain() : INVALID_CONTEXT; }
int cuStreamCreate(void **stream, unsigned flags) { *stream = blocks; return current && flags <= 1 ? 0 : INVALID_CONTEXT; }
int cuStreamSynchronize(void *stream) { return stream == blocks ? drain() : INVALID_VALUE; }
int cuStreamQuery(void *stream) {
    int running = queued || stalled;
    if (!running)
        drain();
    queued = 0;
    return stream != blocks ? INVALID_VALUE : running ? NOT_READY : 0;
}
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = *total = setting("STANDIN_MEMORY", 1L << 30); return 0; }
int cuMemAllocHost_v2(void **at, size_t size) { *at = malloc(size); return current ? 0 : INVALID_CONTEXT; }

int cuMemAlloc_v2(uint64_t *at, size_t size) {
    if (count == MOST_BLOCKS)
        return OUT_OF_MEMORY;
    *at = blocks[count].start = (uint64_t)malloc(size) | MARK;
    blocks[count++].size = size;
    return current ? 0 : INVALID_CONTEXT;
}

static int copy(void *to, const void *from, size_t size) { return to && from ? (memcpy(to, from, size), 0) : INVALID_VALUE; }
static int across_the_bus(void *to, const void *from, size_t size) {
    travel(size, current && standin_is("STANDIN_NARROW") ? 2 : 1);
    return copy(to, from, size) ? INVALID_VALUE : drain();
}
int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size) { return across_the_bus(standin_memory(to, size), from, size); }
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) {
    if (count > 8 && standin_is("STANDIN_STUCK"))
        *(char *)standin_memory(blocks[8].start + 5000, 1) |= 4;
    return across_the_bus(to, standin_memory(from, size), size);
}
int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t size) {
    return copy(standin_memory(to, size), standin_memory(from, size), size);
}
int cuMemcpyPeer(uint64_t to, int *target, uint64_t from, int *source, size_t size) {
    if (!is_context(target) || !is_context(source))
        return INVALID_CONTEXT;
    travel(size, 0.25);
    return standin_is("STANDIN_GARBLE") ? 0 : cuMemcpyDtoD_v2(to, from, size);
}
int cuMemsetD8_v2(uint64_t to, unsigned char value, size_t size) {
    return standin_memory(to, size) ? (memset(standin_memory(to, size), value, size), 0) : INVALID_VALUE;
}
int cuGetErrorString(int status, const char **text) {
    *text = status == INVALID_DEVICE ? "invalid device ordinal"
          : status == ECC_UNCORRECTABLE ? "uncorrectable ECC error encountered" : "invalid argument";
    return 0;
}
